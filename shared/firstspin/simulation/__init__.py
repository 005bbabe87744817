"""Invented listeners, for the demo, tests and load. They back no claim about accuracy."""

from firstspin.simulation.avatars import simulated_codes
from firstspin.simulation.community import SimulatedCommunity
from firstspin.simulation.sessions import simulated_sessions

__all__ = ["SimulatedCommunity", "simulated_codes", "simulated_sessions"]
