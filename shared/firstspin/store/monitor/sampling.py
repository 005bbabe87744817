"""Chooses the lists to score: each user's first of a period and source, up to a limit.

A full period keeps the users with the lowest draws, so neither coming early nor asking often wins
a place.
"""

from collections.abc import Sequence
from typing import NamedTuple

from firstspin.store import Database, keys
from firstspin.store.listeners.editing import Records
from firstspin.store.listeners.records import Record
from firstspin.store.monitor.lists import LISTS_A_CALL, ListId, OpenLists, open_key
from firstspin.store.monitor.state import in_edition


class Candidate(NamedTuple):
    id: ListId
    number: int | None  # None for a user who was not known
    at: float
    draw: int  # random, and the same for a user throughout a period
    list: bytes


class Sample:
    def __init__(self, database: Database, period_seconds: int, most_a_period: int) -> None:
        self._database = database
        self._records = Records(database)
        self._lists = OpenLists(database)
        self._period_seconds = period_seconds
        self._most = most_a_period

    async def offer(self, candidates: Sequence[Candidate], now: float) -> None:
        """Open the lists that win a place. They are all on one clock. A repeat changes nothing."""
        firsts: dict[ListId, Candidate] = {}
        for candidate in candidates:
            firsts.setdefault(candidate.id, candidate)
        distinct = list(firsts.values())
        for start in range(0, len(distinct), LISTS_A_CALL):
            while not await self._try_to_open(distinct[start : start + LISTS_A_CALL], now):
                pass

    async def _try_to_open(self, candidates: list[Candidate], now: float) -> bool:
        database, most = self._database, self._most
        samples = list({each.id.sample_key for each in candidates})
        (edition, clock_time), *ends = await database.read(
            ("HMGET", keys.MONITOR_STATE.key(), "edition", candidates[0].id.clock),
            *(("ZRANGE", key, most - 1, most, "WITHSCORES") for key in samples),
        )
        last_draws = {key: float(end[1]) for key, end in zip(samples, ends, strict=True) if end}
        # The windows of an earlier period may have closed, and its lists would count twice.
        earliest_period = float(clock_time or 0) // self._period_seconds
        winners = await self._not_yet_open(
            [
                each
                for each in candidates
                if each.id.period >= earliest_period
                and each.draw < last_draws.get(each.id.sample_key, each.draw + 1)
            ]
        )
        opening = in_edition(edition)
        for winner, record in zip(winners, await self._records_of(winners), strict=True):
            if not _is_erased(winner, record, now):
                member, discovery = str(winner.id), open_key(winner.id.clock, "discovery")
                opening.only_if(0, *winner.id.reading("HEXISTS"))
                opening.add(
                    "HSET", keys.MONITOR_LISTS.key(record.name), winner.id.field, winner.list
                )
                opening.add("ZADD", winner.id.sample_key, winner.draw, member)
                opening.add("ZADD", discovery, int(winner.at), member)
                if record.account:
                    opening.add("PERSIST", keys.MONITOR_OUTCOMES.key(record.account.number))
        if opening.commands and not all(await database.write(opening)):
            return False
        for key, end in zip(samples, ends, strict=True):
            if opening.commands or len(end) > 2:  # a crash may have left it too full
                await self._lists.drop_ranks(key, most)
        return True

    async def _not_yet_open(self, candidates: list[Candidate]) -> list[Candidate]:
        if not candidates:
            return []
        are_open = await self._database.read(*(each.id.reading("HEXISTS") for each in candidates))
        return [each for each, is_open in zip(candidates, are_open, strict=True) if not is_open]

    async def _records_of(self, candidates: list[Candidate]) -> list[Record]:
        """With the trace of an erasure, for a user who has no account."""
        records = await self._records.read([each.id.user for each in candidates], ())
        strangers = [record for record in records if not record.account]
        tombstones = await self._database.ask(
            *(("HGET", keys.ERASURES.key_in(each.bucket), each.digest) for each in strangers)
        )
        for record, tombstone in zip(strangers, tombstones, strict=True):
            record.tombstone = tombstone
        return records


def _is_erased(candidate: Candidate, record: Record, now: float) -> bool:
    if candidate.number is None:
        erased_at = record.erased_before(now)
        return bool(erased_at) and candidate.at <= erased_at
    return not record.account or record.account.number != candidate.number
