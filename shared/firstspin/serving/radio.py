"""The radio on the store: read a listener, schedule their next tracks, and remember the tickets."""

import asyncio
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

import msgspec

from firstspin.arrays import numbers
from firstspin.errors import UnavailableError
from firstspin.preferences import mark
from firstspin.radio import tickets
from firstspin.radio.handing_out import issue, retried
from firstspin.radio.pools import Pools
from firstspin.radio.rotation import DAY
from firstspin.radio.scheduler import Scheduler
from firstspin.radio.tickets import Ticket
from firstspin.service import Context
from firstspin.serving.lists import Scoring, Serving
from firstspin.serving.queues import Queue, Served, queued, with_outcomes
from firstspin.serving.radio_reasons import reasons_for
from firstspin.serving.stations import StationQuery, check_effect, station_of
from firstspin.settings.radio import RadioSettings
from firstspin.store.listeners.tickets import StoredTickets

MOST_ATTEMPTS = 20


@dataclass(frozen=True, slots=True)
class Plan:
    scoring: Scoring
    scheduler: Scheduler
    given: list[Ticket]
    earlier: list[Ticket] | None  # None if `given` is stored already, as for a retry


class Radio:
    def __init__(self, context: Context, serving: Serving) -> None:
        settings = RadioSettings.read()
        self._rules, self._shares = settings.rules, settings.shares
        self._serving, self._clock = serving, context.clock
        self._tickets = StoredTickets(serving.listeners.records)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()

    async def hand_out(self, user: str, query: StationQuery, key: str | None) -> Queue:
        request = mark(f"{key} {msgspec.json.encode(query).hex()}") if key else 0
        # One listener's requests take turns here, so only those at other gateways can race.
        async with self._turns.setdefault(user, asyncio.Lock()):
            for _ in range(MOST_ATTEMPTS):
                plan = await self._plan(user, query, request, is_preview=False)
                # The answer is put together while the disk is waited for.
                is_remembered, queue = await asyncio.gather(
                    self._remember(user, plan), self._queue(user, plan, with_tickets=True)
                )
                if is_remembered:
                    return queue
        raise UnavailableError("Too many players are asking for one listener's tracks at once.")

    async def preview(self, user: str, query: StationQuery) -> Queue:
        plan = await self._plan(user, query, request=0, is_preview=True)
        return await self._queue(user, plan, with_tickets=False)

    async def served(self, user: str, n: int) -> Served:
        listener = await self._serving.listeners.read(user, for_tracks=True)
        latest, log = tickets.decode(listener.tickets)[-n:], listener.evidence.log
        return Served(user, (await with_outcomes(self._serving, latest, log, self._clock()))[::-1])

    async def _plan(self, user: str, query: StationQuery, request: int, is_preview: bool) -> Plan:
        scoring, pools = await self._pools(user, query)
        check_effect(query, pools, is_preview)
        given, earlier = retried(tickets.decode(scoring.listener.tickets), request, pools)
        scheduler = Scheduler(pools, self._rules, earlier, mark(f"{pools.now // DAY} {user}"))
        if given:
            return Plan(scoring, scheduler, given, None)

        ranked = None
        if scheduler.needs_ranker:
            known = pools.evidence, pools.scores, pools.repertoire, pools.now
            heard = self._serving.listeners.logs.heard(scoring.listener.name, pools.evidence.log)
            ranked = scoring.ranker.rank(*known, scheduler.wanted(query.n), heard)
        choices = scheduler.choose(ranked.tracks if ranked else numbers(), query.n)
        given = issue(
            choices,
            await reasons_for(self._serving, scoring, pools, choices, ranked),
            pools,
            self._rules,
            after=earlier,
            source=scoring.source,
            control=scoring.control,
            request=request,
        )
        return Plan(scoring, scheduler, given, earlier)

    async def _pools(self, user: str, query: StationQuery) -> tuple[Scoring, Pools]:
        serving = self._serving
        # Before the listener is read, so that the chart then read covers the seeds.
        station = await station_of(query, serving.listeners.artist_names, self._shares)
        listener = await serving.listener(user, for_tracks=True)
        station = replace(station, city=station.city or listener.city)
        evidence = listener.evidence
        if len(station.seeds):
            seeded = replace(listener, evidence=station.taste_of(evidence))
            scoring = await serving.score(user, seeded, "hybrid")
        else:
            scoring = await serving.score(user, listener)
            evidence = scoring.evidence
        return scoring, Pools(
            station=station,
            evidence=evidence,
            model_scores=scoring.scores,
            hybrid=scoring.hybrid if scoring.model == "hybrid" else None,
            community=listener.situation.community,
            welcome=scoring.welcome,
            catalog=scoring.catalog,
            repertoire=await serving.repertoire(scoring),
            now=self._clock(),
        )

    async def _remember(self, user: str, plan: Plan) -> bool:
        """False if another gateway has handed out a track since the plan was made."""
        if plan.earlier is None or not plan.given:
            return True
        now, listener = self._clock(), plan.scoring.listener
        after = tickets.encode(plan.earlier + plan.given, now)
        return await self._tickets.replace(user, listener, after, now)

    async def _queue(self, user: str, plan: Plan, with_tickets: bool) -> Queue:
        items = await queued(self._serving, plan.given, with_tickets)
        return Queue(
            user, plan.scoring.source, plan.scoring.control, plan.scheduler.unfilled, items
        )
