"""A city's upcoming shows, ranked for one listener."""

from datetime import UTC, datetime

import msgspec

from firstspin.arrays import numbers
from firstspin.serving.lists import Listing, Scoring, Serving
from firstspin.serving.reasons import FAVOURITE


class RankedShow(msgspec.Struct):
    artist: str
    artist_id: str | None
    time: datetime
    venue: str | None
    reason: str


async def ranked_shows(
    serving: Serving, scoring: Scoring, city: str, now: float, n: int
) -> list[RankedShow]:
    """The listener's own favourites first, then by score, then the sooner."""
    favourites = set(scoring.favourites.tolist())
    welcome = scoring.welcome
    shows = sorted(
        (
            (
                artist not in favourites,
                -scoring.scores[artist],
                float(show.time),
                artist,
                show.venue or "",
            )
            for artist, show in scoring.catalog.upcoming(city, now)
            if artist < len(welcome) and welcome[artist]
        ),
    )[:n]
    artists = numbers([artist for *_, artist, _ in shows])
    explained = await serving.explain(None, Listing(scoring, artists, welcome))
    return [
        RankedShow(
            item.artist,
            item.artist_id,
            datetime.fromtimestamp(time, UTC),
            venue or None,
            item.reason if is_new else FAVOURITE,
        )
        for item, (is_new, _, time, _, venue) in zip(explained.items, shows, strict=True)
    ]
