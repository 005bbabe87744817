"""The listening service: listens and totals in, playcounts and likes out."""

from firstspin.bus import Batch, Record, Subscription
from firstspin.errors import InputError
from firstspin.events import LISTENING_EVENTS, Played, Submission
from firstspin.listens import Total, check_reports
from firstspin.service import Context, Service
from firstspin.store.ledger import Entries, Ledger, Outcome
from firstspin.store.positions import Position

ROWS_A_CALL = 2_000  # Redis serves nobody else while it applies them


class Listening:
    def __init__(self, context: Context) -> None:
        self._ledger = Ledger(context.database)
        self._clock = context.clock
        self._max_name_length = context.settings.max_name_length
        self._outcomes = [
            context.metrics.counter("reports", "Listens and totals received.", outcome=outcome)
            for outcome in Outcome._fields
        ]

    async def count(self, batch: Batch[Played | Submission]) -> None:
        now = self._clock()
        entries = Entries()
        for event, record in zip(batch.events, batch.records, strict=True):
            if len(entries.rows) >= ROWS_A_CALL:
                await self._apply(entries, None)
                entries = Entries()
            if isinstance(event, Submission):
                self._add_submission(entries, event, now)
            else:
                self._add_played(entries, event, record, now)
        await self._apply(entries, batch.position)

    def _add_submission(self, entries: Entries, submission: Submission, now: float) -> None:
        if not 0 <= submission.received_at < 2**32:
            raise InputError("A record holds one event, as a JSON object.")
        # The gateway has checked them, but anyone may write to this topic.
        check_reports(submission.listens or submission.totals, now, self._max_name_length)
        source = (
            submission.origin,
            submission.offset,
            submission.received_at,
            not submission.backfill,
        )
        entries.add_listens(submission.listens, *source)
        entries.add_totals(submission.totals, *source)
        if submission.reply_to:
            entries.replies.append(submission.reply_to)

    def _add_played(self, entries: Entries, played: Played, record: Record, now: float) -> None:
        source = (record.place, 0, min(record.at, now), True)
        if played.plays is None:
            check_reports([played], now, self._max_name_length)
            entries.add_listens([played], *source)
        else:
            total = Total(played.user, played.artist, played.plays, played.artist_id, played.as_of)
            check_reports([total], now, self._max_name_length)
            entries.add_totals([total], *source)

    async def _apply(self, entries: Entries, position: Position | None) -> None:
        outcome = await self._ledger.apply(entries, position)
        for counter, count in zip(self._outcomes, outcome, strict=True):
            counter.inc(count)


async def build(context: Context) -> Service:
    return Service([Subscription(LISTENING_EVENTS, Listening(context).count)])
