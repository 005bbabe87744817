"""Rewrites listeners' records once the catalogue has joined two artists, or two tracks.

No index says who has heard whom, so every record is read. The joins stay queued until that is
done, and any gateway takes them up after a crash.
"""

import asyncio
from contextlib import suppress
from functools import partial

import numpy as np

from firstspin.arrays import Numbers, numbers
from firstspin.listen_log import How, Log
from firstspin.store import Database, keys
from firstspin.store.catalog.joins import Moves
from firstspin.store.catalog.tracks import Tracks
from firstspin.store.listeners import chunks, counts, repeats
from firstspin.store.listeners.editing import ChangedError, Edit, Records
from firstspin.store.listeners.joining import names_in
from firstspin.store.listeners.records import (
    CHUNKS,
    COUNTS,
    OPINION,
    OPINIONS,
    RECOUNTS,
    TAIL,
    THUMB,
    THUMBS,
    TOTALS,
    Record,
)
from firstspin.store.transactions import Transaction
from firstspin.store.transport.leases import Lease

USERS_A_PAGE = 25  # their whole logs are unpacked, while the process serves nobody else
MOST_JOINS = 10_000  # in one pass
LEASE_SECONDS = 10
WAITING_SECONDS = 0.1

_FIELDS = (COUNTS, RECOUNTS, TOTALS, TAIL, CHUNKS, OPINIONS, THUMBS)


class Renumbering:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._records, self._tracks = Records(database), Tracks(database)
        self._turn = asyncio.Lock()

    async def finish_all(self) -> None:
        """Return once no join is queued, whichever process has made them."""
        queue, state = keys.JOINS.key(), keys.CATALOG_STATE.key()
        while await self._database.command("EXISTS", queue):
            async with self._turn, Lease(self._database, "renumbering", LEASE_SECONDS) as lease:
                if not await lease.hold():
                    await asyncio.sleep(WAITING_SECONDS)
                    continue
                made, joins = await self._database.read(
                    ("HGET", state, "joined"), ("LRANGE", queue, 0, MOST_JOINS - 1)
                )
                moves = Moves.of(joins)
                await self._make(moves, lease)
                done = Transaction(
                    ("LTRIM", queue, moves.count, -1), ("HINCRBY", state, "joined", moves.count)
                )
                await self._database.commit(done.only_if(made or "", "HGET", state, "joined"))

    async def _make(self, moves: Moves, lease: Lease) -> None:
        # An edit that had its numbers before the join is made again.
        await self._database.write(
            *(Transaction(("HINCRBY", bucket, "edition", 1)) for bucket in keys.BUCKET.each())
        )
        # Twice, as a merge of users can carry an old number to someone whom a pass has left behind.
        for _ in range(2 if moves.count else 0):
            async for users in self._records.everyone(USERS_A_PAGE):
                await lease.hold()
                for user in await self._concerned(users, moves):
                    await self._renumber(user, moves)

    async def _concerned(self, users: list[str], moves: Moves) -> list[str]:
        while True:
            with suppress(ChangedError):
                records = await self._records.read(users, _FIELDS)
                await self._records.read_logs(records)
                break
        old_artists, old_tracks = numbers(list(moves.artists)), numbers(list(moves.tracks))
        named = [names_in(record) for record in records]
        artist_of = (await self._tracks.facts())["artist"]
        return [
            record.name
            for record, (artists, tracks) in zip(records, named, strict=True)
            if np.isin(np.append(artists, artist_of[tracks]), old_artists).any()
            or np.isin(tracks, old_tracks).any()
        ]

    async def _renumber(self, user: str, moves: Moves) -> None:
        change = partial(self._change, moves)
        tracks, number = await self._records.edit_one(user, _FIELDS, change, is_answered=False)
        if len(tracks):
            await self._tracks.witness(tracks, np.full_like(tracks, number))

    async def _change(self, moves: Moves, edit: Edit) -> tuple[Numbers, int]:
        """Returns the tracks that the user has now reported, and the user's number."""
        record, like_after = edit.record, self._database.settings.like_after
        if record.account is None:
            return numbers(), 0
        await self._records.read_logs([record])
        tracks = await self._new_tracks(names_in(record)[1], moves)
        before = counts.liked_in(counts.counts_of(record), like_after)
        moved = renumber(record, moves.artists, tracks)
        liked, news = counts.liked_in(counts.counts_of(record), like_after), edit.news(record)
        gained, lost = np.setdiff1d(liked, before).tolist(), np.setdiff1d(before, liked).tolist()
        news.likes_changed(record, liked, gained, lost)
        news.reported()
        return np.unique(moved["track"][moved["track"] >= 0]), record.own.number

    async def _new_tracks(self, tracks: Numbers, moves: Moves) -> dict[int, int]:
        """A track of an artist who has moved becomes the new artist's of that title or id."""
        artist_of = (await self._tracks.facts())["artist"]
        new = {old: moves.tracks.get(old, old) for old in tracks.tolist()}
        homeless = {old: track for old, track in new.items() if artist_of[track] in moves.artists}
        shown = await self._tracks.of(homeless.values())
        titles = [(moves.artists[artist_of[track]], *shown[track]) for track in homeless.values()]
        return new | dict(zip(homeless, await self._tracks.number_titles(titles), strict=True))


def renumber(record: Record, artists: dict[int, int], tracks: dict[int, int]) -> Log:
    """Plays add up, but a listen that both names had counts once. Returns the rows that moved."""
    moved, repeated = _renumber_log(record, artists, tracks)
    totals = np.frombuffer(record[TOTALS], counts.TOTAL)
    held = {
        artist: [plays, by_radio] for artist, plays, by_radio in counts.counts_of(record).tolist()
    }
    covered_until = dict(totals[["artist", "until"]].tolist())
    for time, artist, how in repeated[["time", "artist", "how"]].tolist():
        if artist in held and not how & How.SKIPPED and time >= covered_until.get(artist, -1) + 1:
            held[artist][0] -= 1
    for old in artists.keys() & held.keys():
        plays, by_radio = np.add(held.pop(old), held.get(artists[old], 0))
        held[artists[old]] = [min(plays, counts.MOST_PLAYS), min(by_radio, 0xFFFF)]
    counts.set_counts(record, np.array([(a, *held[a]) for a in sorted(held)], counts.COUNT))

    opinions = np.frombuffer(record[OPINIONS], OPINION)
    thumbs = np.frombuffer(record[THUMBS], THUMB)
    # Of two rows that become one, the later total or thumb stands, and a dislike over a pick.
    record[TOTALS] = _last_of_each(np.sort(totals, order="until"), "artist", artists)
    record[THUMBS] = _last_of_each(np.sort(thumbs, order="time"), "track", tracks)
    if artists.keys() & set(opinions["artist"].tolist()):
        record[OPINIONS] = _last_of_each(
            np.sort(opinions, order="verdict")[::-1], "artist", artists
        )
    return moved


def _renumber_log(
    record: Record, artists: dict[int, int], tracks: dict[int, int]
) -> tuple[Log, Log]:
    """The rows that moved, as they now are, and those dropped as repeats, as they were."""
    old = chunks.whole_log(record)
    log = old.copy()
    log["artist"], log["track"] = _mapped(old["artist"], artists), _mapped(old["track"], tracks)
    has_moved = (log["artist"] != old["artist"]) | (log["track"] != old["track"])
    if not has_moved.any():
        return log[:0], log[:0]
    stayed, is_new = log[~has_moved], np.ones(has_moved.sum(), np.bool_)
    stayed.flags.writeable = False  # as in the ledger, so that one compiled kernel serves
    added = repeats.find_repeats(stayed, log[has_moved], is_new)
    fields = chunks.fields_of(chunks.chunks_of(record))
    chunks.replace(record, fields, chunks.joined([stayed, added]))
    return added, old[has_moved][~is_new]


def _mapped(old: Numbers, new_of: dict[int, int]) -> Numbers:
    return numbers([new_of.get(number, number) for number in old.tolist()])


def _last_of_each(rows: Log, field: str, new_of: dict[int, int]) -> bytes:
    rows = rows[::-1].copy()
    rows[field] = _mapped(rows[field], new_of)
    return rows[np.unique(rows[field], return_index=True)[1]].tobytes()
