"""Sends recorded history through the gateway."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import polars as pl

from firstspin.clients.gateway import Client, segment
from firstspin.errors import InputError, TooLargeError
from firstspin.readers import History

ROWS_A_REQUEST = 1_000  # the gateway serves nobody else while it checks them
ROWS_QUEUED = 20_000
ROWS_SORTED = 1_000_000
PICTURES_AT_ONCE = 4

Advance = Callable[[int], object]


def send_history(client: Client, history: History, advance: Advance) -> None:
    """Only a few requests are queued at a time, which leaves room for live traffic."""
    for batch in _gathered(history.batches()):
        for path, rows in requests_for(_by_user(batch), history.digest):
            for stretch in rows.iter_slices(ROWS_QUEUED):
                *first, last = stretch.iter_slices(ROWS_A_REQUEST)
                for part in first:
                    send_rows(client, path, part, history.digest, backfill=True, wait=False)
                # An import is applied in order, so this waits for them all.
                send_rows(client, path, last, history.digest, backfill=True)
                advance(len(stretch))


def _gathered(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """In a longer stretch of a log, each user has more rows to send together."""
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
    """Much of the cost of counting is for each user, so their rows go together.

    No row passes another of its user, or the first of an artist, which settles the spelling.
    """
    is_first = pl.struct("artist", "artist_id").is_first_distinct()
    marked = batch.with_columns(is_first=is_first, user_row=pl.col("row").min().over("user"))
    last_to_stay = pl.when("is_first").then("row").otherwise(-1).max().over("user_row")
    place = pl.when(pl.col("row") > last_to_stay).then("user_row").otherwise(-1)
    return marked.sort(place, maintain_order=True)


def requests_for(batch: pl.DataFrame, digest: str) -> Iterator[tuple[str, pl.DataFrame]]:
    """A reader's batch as (route, rows). A bare row is known by its place in the file."""
    place = pl.format(f"{digest[:16]}:{{}}", "row")
    listens = batch.filter(pl.col("plays").is_null()).select(
        *("user", "artist", "artist_id", "track", "track_id"),
        listened_at="time",
        id=pl.col("id").fill_null(pl.when(pl.col("time").is_null()).then(place)),
    )
    totals = batch.filter(pl.col("plays").is_not_null()).select(
        "user", "artist", "artist_id", "plays", as_of="time", id=pl.format("r{}", "row")
    )
    for path, rows in (("/v1/listens", listens), ("/v1/playcounts", totals)):
        if len(rows):
            yield path, rows.select(column for column in rows if column.count())


def send_rows(
    client: Client, path: str, rows: pl.DataFrame, digest: str, backfill: bool, wait: bool = True
) -> None:
    try:
        client.apply(
            "POST",
            path,
            wait,
            content=rows.write_json(),
            params={"backfill": backfill},
            headers={"Idempotency-Key": digest, "Content-Type": "application/json"},
        )
    except TooLargeError:
        if len(rows) == 1:
            raise
        for half in rows.iter_slices(-(-len(rows) // 2)):
            send_rows(client, path, half, digest, backfill, wait)


def send_avatars(client: Client, files: Mapping[str, Path], advance: Advance) -> dict[Path, str]:
    """Returns the files that were refused, each with the reason."""

    def send(user: str) -> str | None:
        try:
            path = f"/v1/users/{segment(user)}/avatar"
            client.apply("PUT", path, content=files[user].read_bytes(), params={"backfill": True})
        except InputError as error:
            return str(error)
        return None

    refused = {}
    pool = ThreadPoolExecutor(PICTURES_AT_ONCE)
    try:
        for file, reason in zip(files.values(), pool.map(send, files), strict=True):
            advance(1)
            if reason:
                refused[file] = reason
    finally:
        pool.shutdown(cancel_futures=True)
    return refused


def send_in_parts(client: Client, method: str, path: str, rows: Sequence[object]) -> None:
    """For the routes that apply a JSON array at once, and so should get short ones."""
    for start in range(0, len(rows), ROWS_A_REQUEST):
        part = rows[start : start + ROWS_A_REQUEST]
        client.call(method, path, content=msgspec.json.encode(part))
