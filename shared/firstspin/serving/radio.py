"""The next tracks to play: liked, recommended and local artists in turn."""

import random
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from firstspin.arrays import numbers
from firstspin.serving.lists import Listing, Options, Scoring, Serving
from firstspin.serving.reasons import FAVOURITE
from firstspin.tracks import TrackFlag


class Track(NamedTuple):
    number: int
    title: str
    operator_id: str | None


class TrackLists(NamedTuple):
    recent: list[tuple[int, int]]  # a user's latest (artist, track), newest first
    of_artist: dict[int, list[Track]]


Kind = Literal["liked", "recommended", "local"]
Slot = tuple[Kind, int, Track | None]

ROTATION: tuple[Kind, ...] = ("liked", "recommended", "local", "liked", "recommended")
SPARE_ARTISTS = 10  # of each kind, for those whose tracks have all just been heard


class QueuedTrack(msgspec.Struct):
    """`track` is null when none of the artist's tracks is known: the radio then picks one."""

    artist: str
    artist_id: str | None
    track: str | None
    track_id: str | None
    kind: Kind
    reason: str


async def next_tracks(
    serving: Serving, scoring: Scoring, n: int, city: str | None
) -> list[QueuedTrack]:
    recommended = serving.choose(scoring, Options(n + SPARE_ARTISTS))
    listings: dict[Kind, Listing] = {"recommended": recommended}
    if city:
        listings["local"] = serving.choose(scoring, Options(n + SPARE_ARTISTS, city=city))
    pools: dict[Kind, list[int]] = {kind: [] for kind in ROTATION}
    pools["liked"] = _favourites(scoring)[: n + SPARE_ARTISTS]
    pools |= {kind: listing.artists.tolist() for kind, listing in listings.items()}
    candidates = list({artist for pool in pools.values() for artist in pool})
    tracks = await _known_tracks(serving, scoring, candidates)
    slots = fill_queue(pools, tracks, n)

    reasons: dict[tuple[Kind, int], str] = {}
    for kind, listing in listings.items():
        chosen = [artist for slot_kind, artist, _ in slots if slot_kind == kind]
        explained = await serving.explain(None, replace(listing, artists=numbers(chosen)))
        reasons |= {(kind, a): item.reason for a, item in zip(chosen, explained.items, strict=True)}
    names = await serving.listeners.artist_names.of([artist for _, artist, _ in slots])
    return [
        QueuedTrack(
            *names[artist],
            track=track.title or None if track else None,
            track_id=track.operator_id or None if track else None,
            kind=kind,
            reason=reasons.get((kind, artist), FAVOURITE),
        )
        for kind, artist, track in slots
    ]


async def _known_tracks(serving: Serving, scoring: Scoring, artists: list[int]) -> TrackLists:
    facts, log = await serving.catalogs.tracks.facts(), scoring.evidence.log
    is_offered = facts["flags"] & (TrackFlag.LISTED | TrackFlag.PUBLIC) > 0
    is_offered[log["track"][log["track"] >= 0]] = True
    offered = np.flatnonzero(is_offered & np.isin(facts["artist"], artists)).tolist()
    titles = await serving.catalogs.tracks.of(offered)
    of_artist: dict[int, list[Track]] = {artist: [] for artist in artists}
    for track in offered:
        of_artist[int(facts["artist"][track])].append(Track(track, *titles[track]))
    return TrackLists(log[["artist", "track"]][:-51:-1].tolist(), of_artist)


def _favourites(scoring: Scoring) -> list[int]:
    """Liked and picked artists, in an order that changes with every listen."""
    favourites: list[int] = scoring.favourites.tolist()
    random.Random(int(scoring.evidence.plays.sum())).shuffle(favourites)
    return favourites


def fill_queue(pools: dict[Kind, list[int]], tracks: TrackLists, n: int) -> list[Slot]:
    """No recent track, no track twice, and never the same artist twice running."""
    recent = set(tracks.recent)
    just_heard = {artist for artist, _ in tracks.recent[: len(ROTATION)]}
    unheard: dict[int, Iterator[Track | None]] = {
        artist: iter(
            [track for track in known if (artist, track.number) not in recent] if known else [None]
        )
        for artist, known in tracks.of_artist.items()
    }
    slots: list[Slot] = []
    previous = tracks.recent[0][0] if tracks.recent else None

    def take(kind: Kind, waiting: deque[int]) -> bool:
        nonlocal previous
        for _ in range(len(waiting)):
            artist = waiting.popleft()
            if artist == previous:
                waiting.append(artist)
                continue
            for track in unheard[artist]:
                slots.append((kind, artist, track))
                waiting.append(artist)
                previous = artist
                return True
        return False

    for with_tracks in (True, False):  # artists with no known track only fill what is left
        queues = {
            kind: deque(
                sorted(
                    (artist for artist in pool if bool(tracks.of_artist[artist]) == with_tracks),
                    key=just_heard.__contains__,
                )
            )
            for kind, pool in pools.items()
        }
        misses, turns = 0, cycle(ROTATION)
        while len(slots) < n and misses < len(ROTATION):
            kind = next(turns)
            misses = 0 if take(kind, queues[kind]) else misses + 1
    return slots
