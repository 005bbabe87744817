"""The radio's answers: tickets as players and operators see them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from firstspin.events import Source
from firstspin.listen_log import NO_TRACK, How, Log
from firstspin.radio.mix import Slot
from firstspin.radio.rotation import reports
from firstspin.radio.tickets import Label, Rule, Ticket
from firstspin.serving.lists import Serving

Kind = Literal["liked", "recommended", "local"]
Outcome = Literal["played", "skipped", "open", "lapsed"]

KINDS: dict[Slot, Kind] = {
    "familiar": "liked",
    "new": "recommended",
    "long-tail": "recommended",
    "local": "local",
}


class QueuedTrack(msgspec.Struct):
    """`track` is null when none of the artist's tracks is known: the player then picks one."""

    artist: str
    artist_id: str | None
    track: str | None
    track_id: str | None
    kind: Kind
    slot: Slot
    reason: str
    relaxed: tuple[Rule, ...]
    uri: str | UnsetType = UNSET
    ticket: str | UnsetType = UNSET


class Queue(msgspec.Struct):
    user: str
    source: Source
    control: bool
    unfilled: list[Slot]
    items: list[QueuedTrack]


class ServedTrack(QueuedTrack, kw_only=True):
    at: datetime
    outcome: Outcome
    source: Source
    control: bool


class Served(msgspec.Struct):
    user: str
    items: list[ServedTrack]


async def queued(
    serving: Serving, tickets: Sequence[Ticket], with_tickets: bool = True
) -> list[QueuedTrack]:
    tracks = [ticket.track for ticket in tickets if ticket.track != NO_TRACK]
    names = await serving.listeners.artist_names.of(ticket.artist for ticket in tickets)
    titles = await serving.catalogs.tracks.of(tracks)
    details = await serving.catalogs.tracks.details(tracks)
    items = []
    for ticket in tickets:
        title, track_id = titles.get(ticket.track) or (None, None)
        uri = details[ticket.track].uri if ticket.track in details else None
        items.append(
            QueuedTrack(
                *names[ticket.artist],
                track=title or None,
                track_id=track_id or None,
                kind=KINDS[ticket.slot],
                slot=ticket.slot,
                reason=ticket.reason,
                relaxed=ticket.relaxed,
                uri=uri or UNSET,
                ticket=ticket.text if with_tickets else UNSET,
            )
        )
    return items


async def with_outcomes(
    serving: Serving, tickets: Sequence[Ticket], log: Log, now: float
) -> list[ServedTrack]:
    served, items = [], await queued(serving, tickets)
    for ticket, item, row in zip(tickets, items, reports(tickets, log), strict=True):
        outcome: Outcome = "open" if ticket.lapses_at > now else "lapsed"
        if row is not None:
            outcome = "skipped" if log["how"][row] & How.SKIPPED else "played"
        label = Label.of(ticket.text)
        assert label
        served.append(
            ServedTrack(
                **msgspec.structs.asdict(item),
                at=datetime.fromtimestamp(ticket.at, UTC),
                outcome=outcome,
                source=label.source,
                control=label.control,
            )
        )
    return served
