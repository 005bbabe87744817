"""From chosen tracks to tickets, and back to the same tickets when a request is retried."""

from collections.abc import Sequence

from firstspin.arrays import numbers
from firstspin.events import Source
from firstspin.listen_log import NO_TRACK, ticket_origin
from firstspin.radio.pools import Pools
from firstspin.radio.rotation import Rules
from firstspin.radio.scheduler import Choice
from firstspin.radio.steering import is_newcomer
from firstspin.radio.tickets import Label, Ticket

TRACK_SECONDS = 240  # of one whose duration is not known


def retried(tickets: list[Ticket], request: int, pools: Pools) -> tuple[list[Ticket], list[Ticket]]:
    """What this request was given before, and the tickets that still stand.

    If any of those tracks may no longer play, all are taken back, to be chosen afresh.
    """
    given = [t for t in tickets if request and t.request == request and t.lapses_at > pools.now]
    if not given:
        return [], tickets
    artists = numbers([ticket.artist for ticket in given])
    tracks = numbers([ticket.track for ticket in given if ticket.track != NO_TRACK])
    if pools.allowed[artists].all() and pools.may_play(tracks).all():
        return given, tickets
    return [], [ticket for ticket in tickets if ticket.request != request]


def issue(
    choices: Sequence[Choice],
    reasons: Sequence[str],
    pools: Pools,
    rules: Rules,
    *,
    after: Sequence[Ticket],
    source: Source,
    control: bool,
    request: int,
) -> list[Ticket]:
    """Each lapses one window after its turn would come, so a long queue keeps its last tracks."""
    at = turn = max(pools.now, after[-1].at if after else 0)  # gateways' clocks may differ
    newcomer, seconds = is_newcomer(pools.evidence), pools.repertoire.facts["seconds"]
    tickets = []
    for (artist, track, slot, relaxed), reason in zip(choices, reasons, strict=True):
        text = Label(slot, source, control, newcomer).new_ticket()
        lapses_at = turn + rules.window
        tickets.append(
            Ticket(
                text,
                ticket_origin(text),
                at,
                lapses_at,
                artist,
                track,
                slot,
                relaxed,
                reason,
                request,
            )
        )
        turn += (track != NO_TRACK and int(seconds[track])) or TRACK_SECONDS
    return tickets
