"""A city's upcoming shows, ranked for one listener."""

from datetime import datetime

import msgspec

from firstspin.arrays import numbers
from firstspin.catalog import Show
from firstspin.serving.lists import Listing, Scoring, Serving
from firstspin.serving.reasons import FAVOURITE


class RankedShow(msgspec.Struct):
    artist: str
    artist_id: str | None
    time: datetime
    local_time: str | None  # the day, and the time if there is one, by the city's own clock
    venue: str | None
    reason: str


async def ranked_shows(
    serving: Serving, scoring: Scoring, city: str, now: float, n: int
) -> list[RankedShow]:
    """The listener's own favourites first, then by score, then the sooner."""
    favourites = set(scoring.favourites.tolist())
    welcome = scoring.welcome

    def rank(playing: tuple[int, Show]) -> tuple[bool, float, datetime, int, str]:
        artist, show = playing
        is_new = artist not in favourites
        return is_new, -scoring.scores[artist], show.start, artist, show.venue or ""

    upcoming = scoring.catalog.upcoming(city, now)
    shows = sorted(((a, show) for a, show in upcoming if a < len(welcome) and welcome[a]), key=rank)
    shows = shows[:n]
    artists = numbers([artist for artist, _ in shows])
    explained = await serving.explain(None, Listing(scoring, artists, welcome))
    return [
        RankedShow(
            item.artist,
            item.artist_id,
            show.start,
            show.local_time,
            show.venue or None,
            FAVOURITE if artist in favourites else item.reason,
        )
        for item, (artist, show) in zip(explained.items, shows, strict=True)
    ]
