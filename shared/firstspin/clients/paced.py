"""Plays a log through the gateway as if it were happening, so that the monitor scores lists."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from firstspin.clients import backfill
from firstspin.clients.gateway import Client
from firstspin.errors import InputError
from firstspin.evaluation.live.windows import DAY
from firstspin.evaluation.replay.log import Step

VISITS_A_REQUEST = 100
LONGEST_SILENCE = 30 * DAY  # more is cut short: one listen dated 1970 must not stall a replay


class Replay:
    """Sends one log. Each call returns once it has been applied, which keeps the log's order."""

    def __init__(
        self, client: Client, name: str, avatars: Mapping[str, Path] | None = None
    ) -> None:
        self.unsent_avatars = dict(avatars or {})
        self.sender = backfill.Sender(client)
        self.lists = 0
        self._client = client
        self._name = name

    def play(
        self, steps: Iterable[Step], end: float, speed: float, advance: Callable[[int], object]
    ) -> None:
        """Send `speed` seconds of the log in each real second, if the system keeps up."""
        due, previous = time.monotonic(), None
        for step in steps:
            due += min(step.end - (previous or step).end, LONGEST_SILENCE) / speed
            time.sleep(max(0, due - time.monotonic()))
            self.take(step, clock=min(step.start, end))
            advance(len(step.listens))
            previous = step
        self.serve([], clock=end)

    def take(self, step: Step, clock: float) -> None:
        if step.refit:
            with suppress(InputError):  # nobody likes anything yet
                self._client.call("POST", "/v1/models")
        unsent = self.unsent_avatars
        if files := {user: unsent.pop(user) for user, _ in step.visits if user in unsent}:
            self.sender.send_avatars(files, lambda _: None)
        for start in range(0, len(step.visits), VISITS_A_REQUEST):
            self.serve(step.visits[start : start + VISITS_A_REQUEST], clock)
        listens = step.listens.with_columns(key=pl.lit(self._name), skipped=False)
        if "ms_played" not in listens:
            listens = listens.with_columns(ms_played=None)
        for request in backfill.requests_for(listens):
            self.sender.post(request, backfill=False)

    def serve(self, visits: Sequence[tuple[str, float]], clock: float) -> None:
        """Serve a list at each visit, and let the monitor close the windows that end by `clock`.

        Every listen from before `clock` must have been applied.
        """
        body = {
            "replay": self._name,
            "clock": clock,
            "visits": [{"user": user, "at": at} for user, at in visits],
        }
        self._client.apply("POST", "/v1/replay/lists", json=body)
        self.lists += len(visits)
