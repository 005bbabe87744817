"""Sends recorded history through the gateway."""

import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec
import polars as pl

from firstspin.clients.gateway import PATIENCE_SECONDS, Client, repeat, segment
from firstspin.clients.imports.plans import ImportPlan, imports_of
from firstspin.clients.retries import NOT_APPLIED, LaterError, Pauses, reaching
from firstspin.errors import ConflictError, InputError, TooLargeError
from firstspin.readers import History

ROWS_A_REQUEST = 10_000
REQUESTS_AHEAD = 2
ROWS_APPLIED_AT_ONCE = 1_000  # by the routes that queue nothing
ROWS_SORTED = 1_000_000
PICTURES_AT_ONCE = 4

_HEADERS = {"Content-Type": "application/json", "Prefer": "early-status"}

Advance = Callable[[int], object]


@dataclass
class SendSummary:
    """What became of what was sent."""

    applied: Counter[str] = field(default_factory=Counter)  # listens, skips, totals, avatars...
    erased: Counter[str] = field(default_factory=Counter)  # the same kinds, of erased users
    repeated: int = 0  # rows that had been counted already
    expired: int = 0
    no_artist: int = 0
    bad_pictures: dict[Path, str] = field(default_factory=dict)  # each with the reason


@dataclass(frozen=True)
class RowsRequest:
    kind: str  # listens, skips or totals
    key: str
    rows: pl.DataFrame


class _Queued(NamedTuple):
    request: RowsRequest
    response: httpx.Response  # its body comes once the rows are applied
    send_again: Callable[[], httpx.Response]


class Sender:
    """Waits until each request is applied, and adds up the answers."""

    def __init__(self, client: Client) -> None:
        self.client, self.outcome = client, SendSummary()

    def send(self, batches: Iterable[pl.DataFrame], advance: Advance) -> None:
        """Send batches as a backfill. Some requests are queued ahead, so no service waits."""
        queued = deque[_Queued]()
        for batch in _gathered(batches):
            for request in requests_for(_by_user(batch)):
                queued += self._queue(request, backfill=True)
                while len(queued) > REQUESTS_AHEAD:
                    advance(self._collect(queued.popleft()))
        for each in queued:
            advance(self._collect(each))

    def post(self, request: RowsRequest, backfill: bool) -> None:
        for each in self._queue(request, backfill):
            self._collect(each)

    def _queue(self, request: RowsRequest, backfill: bool) -> list[_Queued]:
        """Returns once the rows are safely queued, so that later ones cannot overtake them."""
        begin = partial(
            self.client.begin,
            "POST",
            "/v1/playcounts" if request.kind == "totals" else "/v1/listens",
            content=request.rows.write_json(),
            params={"backfill": backfill, "wait": True},
            headers={"Idempotency-Key": request.key, **_HEADERS},
        )
        send = partial(repeat, begin, (LaterError,), PATIENCE_SECONDS)
        try:
            return [_Queued(request, send(), send)]
        except TooLargeError:
            if len(request.rows) == 1:
                raise
        halves = request.rows.iter_slices(-(-len(request.rows) // 2))
        return [q for half in halves for q in self._queue(replace(request, rows=half), backfill)]

    def _collect(self, queued: _Queued) -> int:
        """Wait until the rows are applied, and return how many they are."""
        (request, response, send_again), pauses = queued, Pauses(PATIENCE_SECONDS)
        with reaching(self.client.url):
            while "counted" not in (receipt := msgspec.json.decode(response.read())):
                if "detail" in receipt:
                    raise ConflictError(receipt["detail"])
                time.sleep(pauses.after(LaterError(NOT_APPLIED)))
                response = send_again()
        outcome = self.outcome
        outcome.applied[request.kind] += receipt["counted"]
        outcome.erased[request.kind] += receipt["erased"]
        outcome.repeated += receipt["repeated"]
        outcome.expired += receipt["expired"]
        outcome.no_artist += receipt["no_artist"]
        return len(request.rows)

    def send_groups(self, groups: Mapping[str, str]) -> None:
        rows = [{"user": user, "group": group} for user, group in groups.items()]
        for part in _parts(rows):
            answer = self.client.apply("PATCH", "/v1/users", json=part, params={"backfill": True})
            erased = int(answer.headers.get("Passed-Over", 0))
            self.outcome.erased["groups"] += erased
            self.outcome.applied["groups"] += len(part) - erased

    def send_avatars(self, files: Mapping[str, Path], advance: Advance) -> None:
        def send(user: str) -> InputError | None:
            try:
                path, picture = f"/v1/users/{segment(user)}/avatar", files[user].read_bytes()
                self.client.apply("PUT", path, content=picture, params={"backfill": True})
            except InputError as error:
                return error
            return None

        pool = ThreadPoolExecutor(PICTURES_AT_ONCE)
        try:
            for file, refusal in zip(files.values(), pool.map(send, files), strict=True):
                advance(1)
                if refusal is None:
                    self.outcome.applied["avatars"] += 1
                elif isinstance(refusal, ConflictError):
                    self.outcome.erased["avatars"] += 1
                else:
                    self.outcome.bad_pictures[file] = str(refusal)
        finally:
            pool.shutdown(cancel_futures=True)


def send_history(client: Client, history: History, advance: Advance) -> SendSummary:
    """Send those of the history's rows that the system has not had yet."""
    sender, plan = Sender(client), ImportPlan(client, history, imports_of(client), as_new=False)
    with plan.recorded():
        sender.send(plan.batches(), advance)
    sender.outcome.repeated += plan.known
    return sender.outcome


def _gathered(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Joins small batches into large ones, so that more of each user's rows go together."""
    waiting: list[pl.DataFrame] = []
    rows = 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if rows >= ROWS_SORTED:
            yield pl.concat(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pl.concat(waiting)


def _by_user(batch: pl.DataFrame) -> pl.DataFrame:
    """Brings each user's rows together, since much of the cost of counting is per user.

    A user's rows keep their order. Also, no row moves ahead of the first row of its artist,
    because that one settles how the name is spelled.
    """
    is_first = pl.struct("artist", "artist_id").is_first_distinct()
    marked = batch.with_columns(at=pl.int_range(pl.len()), is_first=is_first)
    marked = marked.with_columns(user_at=pl.col("at").min().over("user"))
    last_to_stay = pl.when("is_first").then("at").otherwise(-1).max().over("user_at")
    place = pl.when(pl.col("at") > last_to_stay).then("user_at").otherwise(-1)
    return marked.sort(place, maintain_order=True)


def requests_for(batch: pl.DataFrame) -> Iterator[RowsRequest]:
    """A plan's batch, in the fields that the gateway takes."""
    for (key,), rows in batch.partition_by("key", as_dict=True).items():
        is_total, names = pl.col("plays").is_not_null(), ("user", "artist", "artist_id", "id")
        listen = (*names, "track", "track_id", pl.col("time").alias("listened_at"), "ms_played")
        for kind, some in {
            "listens": rows.filter(~is_total & ~pl.col("skipped")).select(listen),
            "skips": rows.filter("skipped").select(*listen, "skipped"),
            "totals": rows.filter(is_total).select(*names, "plays", as_of="time"),
        }.items():
            filled = some.select(column for column in some if column.count())
            for part in filled.iter_slices(ROWS_A_REQUEST):
                yield RowsRequest(kind, str(key), part)


def send_in_parts(client: Client, method: str, path: str, rows: Sequence[object]) -> None:
    """For the routes that apply a JSON array at once, and so should get short ones."""
    for part in _parts(rows):
        client.call(method, path, content=msgspec.json.encode(part))


def _parts(rows: Sequence[object]) -> Iterator[Sequence[object]]:
    size = ROWS_APPLIED_AT_ONCE
    return (rows[start : start + size] for start in range(0, len(rows), size))
