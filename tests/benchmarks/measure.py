"""Timing, and the row that every benchmark reports."""

import statistics
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Ours beside a peer or a floor, measured in one run."""

    feature: str
    interface: str  # library, command, HTTP, Streams or Kafka
    size: str
    ours: str
    other: str  # the peer or floor, with its figure
    figure: float  # the ratio, or the recall, that the target is about
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self):
        return (self.at_least is None or self.figure >= self.at_least) and (
            self.at_most is None or self.figure <= self.at_most
        )


def side_by_side(*functions, rounds=7, clock=time.process_time):
    """Each function's median seconds. They take turns, so a busy spell slows all alike."""
    for function in functions:
        function()
    seconds = [[] for _ in functions]
    for _ in range(rounds):
        for function, taken in zip(functions, seconds, strict=True):
            start = clock()
            function()
            taken.append(clock() - start)
    return [statistics.median(taken) for taken in seconds]
