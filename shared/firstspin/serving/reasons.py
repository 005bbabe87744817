"""Why an artist or a track is on a list, in words for the listener."""

from collections.abc import Mapping, Sequence

from firstspin.models.evidence import Evidence
from firstspin.preferences import fold
from firstspin.store.catalog.numbering import Shown

FAVOURITE = "One of your favourites"
PLAYED_BEFORE = "You have played it before"
THUMBED_UP = "You gave it a thumbs up"


def verbs_of(evidence: Evidence) -> dict[int, str]:
    """What a listener does with an artist of theirs, unless it is only to play them."""
    picked = dict.fromkeys(evidence.picked.tolist(), "picked")
    return picked | dict.fromkeys(evidence.liked.tolist(), "like")


def by_artists(own: Sequence[int], verbs: Mapping[int, str], names: Mapping[int, Shown]) -> str:
    """For one of the listener's artists, or two.

    >>> names = {1: Shown("Air", None), 2: Shown("Moby", None)}
    >>> by_artists([1, 2], {1: "like", 2: "like"}, names)
    'Because you like Air and Moby'
    >>> by_artists([1, 2], {1: "like"}, names)
    'Because you like Air and play Moby'
    """
    first, last = own[0], own[-1]
    verb, last_verb = verbs.get(first, "play"), verbs.get(last, "play")
    if first == last:
        return f"Because you {verb} {names[first].name}"
    if verb == last_verb:
        return f"Because you {verb} {names[first].name} and {names[last].name}"
    return f"Because you {verb} {names[first].name} and {last_verb} {names[last].name}"


def by_track(title: str) -> str:
    """For a track that others play with one of the listener's, which may have no title."""
    return f"Others play it with {f'“{title}”' if title else 'a track that you play'}"


def by_place(city: str, home: str | None) -> str:
    """The opening of a reason, for an artist who is from this city or has a show in it.

    >>> by_place("oslo", home="Oslo"), by_place("Oslo", home="Bergen")
    ('From Oslo. ', 'Playing in Oslo. ')
    """
    return f"From {home}. " if home and fold(home) == fold(city) else f"Playing in {city}. "


def by_picture(votes: int, neighbors: int) -> str:
    return f"Liked by {votes} of {_listeners(neighbors)} with a similar picture"


def by_chart(fans: int) -> str:
    return f"Liked by {_listeners(fans)}" if fans else "Waiting for a first fan"


def _listeners(count: int) -> str:
    return f"{count:,} listener{'' if count == 1 else 's'}"
