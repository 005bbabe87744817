"""Gives the monitor simulated listening to score, and then lets tastes shift."""

import time
from typing import Any

import polars as pl

from firstspin.clients.gateway import Client
from firstspin.clients.paced import Replay
from firstspin.errors import UnavailableError
from firstspin.evaluation.live.windows import DAY
from firstspin.evaluation.replay.log import Step
from firstspin.readers import SCHEMA
from firstspin.settings.monitor import MonitorSettings
from firstspin.simulation import SimulatedCommunity
from firstspin.simulation.streams import SimulatedListening
from firstspin_services.cli.output import note

STEADY_LISTS = 1_200  # the fewest on which the drift detector gives a verdict
LISTS_A_DAY = 200
WATCHED_DAY_SECONDS = 15  # Grafana draws a point this often
STEADY_DAYS = STEADY_LISTS // LISTS_A_DAY
SHIFTED_DAYS = 9  # at the most
DAYS = STEADY_DAYS + SHIFTED_DAYS
SHIFTED = 0.4  # of listeners
PATIENCE_SECONDS = 120


class SimulatedPast:
    """A replay of days long enough ago for their windows to close. Each listener comes once."""

    def __init__(self, client: Client, community: SimulatedCommunity) -> None:
        self._client = client
        self._replay = Replay(client, "demo")
        self._listening = SimulatedListening(community)
        self._waiting = list(range(len(community.groups)))[: DAYS * LISTS_A_DAY]
        self._pause = DAY + max(MonitorSettings.read().windows.values())
        self._now = max(DAY, (time.time() - DAYS * self._pause) // DAY * DAY)

    def listen_as_usual(self) -> None:
        self._live_a_day(STEADY_LISTS, shifted=0)

    def show_drift(self, is_watched: bool = False) -> None:
        """If someone may be watching a dashboard, each day lasts long enough to show on it."""
        seconds_a_day = WATCHED_DAY_SECONDS if is_watched else 0
        if is_watched:
            note(f"A simulated day takes {seconds_a_day} seconds, so that a dashboard can follow.")
        print("Simulated listening: the share of listed artists that get a first play.\n")
        print(f"{'Lists':>7} {'Served':>8} {'Chart':>8} {'Hits of expected':>18}  Drift")
        for _ in range(STEADY_DAYS):
            quality = self._show_a_day(0, seconds_a_day)
        print(f"\n{SHIFTED:.0%} of listeners turn to other music. They listen as much as before.\n")
        before = self._replay.lists
        while self._waiting and quality["drift"] != "drifting":
            quality = self._show_a_day(SHIFTED, seconds_a_day)
        outcome = "fired" if quality["drift"] == "drifting" else "has not fired"
        print(
            f"\nThe alarm {outcome} {self._replay.lists - before:,} lists after the shift. "
            "The remedies are `firstspin train`, `model rollback` and `mode`.\n",
            flush=True,
        )

    def _show_a_day(self, shifted: float, seconds: float) -> Any:
        self._live_a_day(LISTS_A_DAY, shifted)
        quality = self._report()
        if quality["drift"] != "drifting":
            time.sleep(seconds)
        return quality

    def _live_a_day(self, listeners: int, shifted: float) -> None:
        users, self._waiting = self._waiting[:listeners], self._waiting[listeners:]
        listens = self._listening.day(users, self._now, shifted)
        visits = listens.unique("user", keep="first", maintain_order=True).select("user", "time")
        rows = pl.concat([pl.DataFrame(schema=SCHEMA), listens], how="diagonal")
        self._replay.take(Step(False, visits.rows(), rows), self._now)
        self._now += self._pause
        self._replay.serve([], self._now)

    def _report(self) -> Any:
        """Print the figures, once the monitor has scored every list."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._is_all_scored(quality := self._client.call("GET", "/v1/quality")):
            if time.monotonic() > deadline:
                raise UnavailableError("The monitor has not scored the simulated lists in time.")
            time.sleep(0.1)
        discovery = quality["discovery"]
        ratio = discovery["drift"]["hit_ratio"]
        print(
            f"{discovery['lists']:>7,} {discovery['served']:>8.4f} {discovery['popular']:>8.4f} "
            f"{'n/a' if ratio is None else f'{ratio:.0%}':>18}  {quality['drift']}",
            flush=True,
        )
        return quality

    def _is_all_scored(self, quality: Any) -> bool:
        discovery = quality["discovery"]
        return bool(
            discovery["overall"]["lists"] + discovery["control"]["lists"] >= self._replay.lists
        )
