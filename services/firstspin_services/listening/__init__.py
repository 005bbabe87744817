"""The listening service: listens, totals and thumbs in, playcounts and likes out."""

import asyncio
from functools import partial
from itertools import groupby

import msgspec

from firstspin.bus import Batch, Record, Subscription
from firstspin.errors import InputError
from firstspin.events import (
    LISTENING_EVENTS,
    PREFERENCES_CHANGED,
    Played,
    PreferencesChanged,
    Submission,
)
from firstspin.listens import Thumb, Total, check_reports
from firstspin.retry import PASSING_FAULTS, every
from firstspin.service import Context, Service
from firstspin.store.listeners.expiry import expire_listens
from firstspin.store.listeners.ledger import Ledger
from firstspin.store.listeners.posting import warm_up
from firstspin.store.listeners.reports import Arrival, Outcome, Reports
from firstspin.store.transport.topics import Outgoing

EXPIRE_EVERY_SECONDS = 3_600


def _announce(changed: PreferencesChanged) -> Outgoing:
    first_user = next(iter(changed.active or changed.likes_changed), "")
    return Outgoing(PREFERENCES_CHANGED, first_user, changed)


class Listening:
    def __init__(self, context: Context) -> None:
        self._ledger = Ledger(context.database, _announce)
        self._clock = context.clock
        self._mailbox = context.mailbox
        self._max_name_length = context.settings.max_name_length
        self._outcomes = [
            context.metrics.counter("reports", "Listens and totals received.", outcome=outcome)
            for outcome in Outcome.__struct_fields__
        ]

    async def count(self, batch: Batch[Played | Submission]) -> None:
        """Whoever waits for a submission gets its Outcome, or else why it was not applied."""
        try:
            await self._count(batch)
        except PASSING_FAULTS:
            raise
        except Exception as error:
            # A batch that fails is halved. An event that fails alone goes to dead letters.
            match batch.events:
                case [Submission(reply_to=str(reply_to))]:
                    await self._mailbox.reply(reply_to, msgspec.msgpack.encode(str(error)))
            raise

    async def _count(self, batch: Batch[Played | Submission]) -> None:
        now, reports = self._clock(), Reports()
        awaited: list[tuple[str, slice]] = []
        start = 0
        for is_listen, run in groupby(map(_is_listen, batch.events)):
            span = slice(start, start := start + len(list(run)))
            if is_listen:
                self._add_listens(reports, batch.events[span], batch.records[span], now)  # type: ignore[arg-type]
                continue
            for event, record in zip(batch.events[span], batch.records[span], strict=True):
                submission = _as_submission(event, record, now)
                places = self._add_submission(reports, submission, now)
                if submission.reply_to:
                    awaited.append((submission.reply_to, places))

        verdicts = await self._ledger.apply(reports, now)
        counts = msgspec.structs.astuple(Outcome.of(verdicts))
        for counter, count in zip(self._outcomes, counts, strict=True):
            counter.inc(count)
        for reply_to, places in awaited:
            await self._mailbox.reply(
                reply_to, msgspec.msgpack.encode(Outcome.of(verdicts[places]))
            )

    def _add_listens(
        self, reports: Reports, listens: list[Played], records: list[Record], now: float
    ) -> None:
        """A run of outside producers' listens: one at a time would cost twice as much."""
        check_reports(listens, now, self._max_name_length)
        received_at = [record.at if record.at < now else now for record in records]
        reports.add_from_topic(listens, [record.place for record in records], received_at)

    def _add_submission(self, reports: Reports, submission: Submission, now: float) -> slice:
        if not 0 <= submission.received_at < 2**32:
            raise InputError("The record's time is out of range.")
        start, is_live = len(reports), not submission.backfill
        arrival = Arrival(submission.origin, submission.offset, submission.received_at, is_live)
        for own in submission.listens, submission.totals, submission.thumbs:
            # Checked even if the gateway has, since anyone may write to this topic.
            check_reports(own, now, self._max_name_length)
            reports.add(own, arrival)
        return slice(start, len(reports))


def _is_listen(event: Played | Submission) -> bool:
    return type(event) is Played and event.plays is None and event.thumb is None


def _as_submission(event: Played | Submission, record: Record, now: float) -> Submission:
    if isinstance(event, Submission):
        return event
    submission = Submission(1, record.place, 0, min(record.at, now), False, None, [], [])
    user, artist, artist_id = event.user, event.artist, event.artist_id
    if event.thumb:
        track = (event.track, event.track_id)
        submission.thumbs = [Thumb(user, artist, event.thumb, artist_id, *track, event.listened_at)]
    else:
        submission.totals = [Total(user, artist, event.plays or 0, artist_id, event.as_of)]
    return submission


async def build(context: Context) -> Service:
    listening, days = Listening(context), context.settings.keep_listens_days
    await asyncio.to_thread(warm_up)

    async def expire() -> None:
        if days:
            await expire_listens(context.database, days, context.clock())

    return Service(
        subscriptions=[Subscription(LISTENING_EVENTS, listening.count)],
        gives=[PREFERENCES_CHANGED],
        tasks=[partial(every, EXPIRE_EVERY_SECONDS, expire)],
    )
