"""The listening service: listens and totals in, playcounts and likes out."""

from firstspin.bus import Batch, Subscription
from firstspin.errors import InputError
from firstspin.events import LISTENING_EVENTS, Played, Submission
from firstspin.listens import Listen, Total, check_reports
from firstspin.service import Context, Service
from firstspin.store.listeners.ledger import Entries, Ledger, Outcome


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
        now, entries = self._clock(), Entries()
        listens: list[tuple[Listen, str, int, float]] = []
        for event, record in zip(batch.events, batch.records, strict=True):
            if isinstance(event, Played) and event.plays is None:
                listens.append((event, record.place, 0, record.at if record.at < now else now))
                continue
            self._add_listens(entries, listens, now)
            if isinstance(event, Played):
                total = Total(
                    event.user, event.artist, event.plays or 0, event.artist_id, event.as_of
                )
                event = Submission(
                    1, record.place, 0, min(record.at, now), False, None, [], [total]
                )
            self._add_submission(entries, event, now)
        self._add_listens(entries, listens, now)

        outcome = await self._ledger.apply(entries, batch.position)
        for counter, count in zip(self._outcomes, outcome, strict=True):
            counter.inc(count)

    def _add_listens(
        self, entries: Entries, listens: list[tuple[Listen, str, int, float]], now: float
    ) -> None:
        """Take over a run of outside producers' listens: one at a time would cost twice as much."""
        check_reports([each[0] for each in listens], now, self._max_name_length)
        entries.add_each(listens, live=True)
        listens.clear()

    def _add_submission(self, entries: Entries, submission: Submission, now: float) -> None:
        if not 0 <= submission.received_at < 2**32:
            raise InputError("The record's time is out of range.")
        # Checked even if the gateway has, since anyone may write to this topic.
        check_reports(submission.listens, now, self._max_name_length)
        check_reports(submission.totals, now, self._max_name_length)
        source = (
            submission.origin,
            submission.offset,
            submission.received_at,
            not submission.backfill,
        )
        entries.add(submission.listens, *source)
        entries.add(submission.totals, *source)
        if submission.reply_to:
            entries.replies.append(submission.reply_to)


async def build(context: Context) -> Service:
    return Service([Subscription(LISTENING_EVENTS, Listening(context).count)])
