"""From a request's options to a station. An option that cannot take effect is refused."""

from dataclasses import replace
from typing import Annotated

import msgspec

from firstspin.arrays import numbers
from firstspin.errors import InputError
from firstspin.radio.mix import Shares
from firstspin.radio.pools import Pools
from firstspin.radio.station import Station
from firstspin.store.catalog.artists import Artists

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Few = Annotated[list[str], msgspec.Meta(max_length=50)]
Many = Annotated[list[str], msgspec.Meta(max_length=1000)]
TrackCount = Annotated[int, msgspec.Meta(ge=1, le=200)]


class StationQuery(msgspec.Struct):
    n: TrackCount = 1
    artist: Few = []
    artist_id: Few = []
    tag: Few = []
    city: str | None = None
    local_share: Share | None = None
    discovery: Share | None = None
    exclude: Many = []
    exclude_id: Many = []
    explicit: bool = True
    listed: bool = False


async def station_of(query: StationQuery, artists: Artists, shares: Shares) -> Station:
    """Its seeds are in the order of the query's names and ids."""
    seeds = []
    for names, ids in [([name], []) for name in query.artist] + [
        ([], [i]) for i in query.artist_id
    ]:
        if not (found := await artists.known(names, ids)):
            raise InputError(f"There is no artist {(names or ids)[0]!r} to seed a station with.")
        seeds += found
    excluded = await artists.known(query.exclude, query.exclude_id)

    local, long_tail = query.local_share, query.discovery
    if (local or 0) + (long_tail or 0) > 1 + 1e-9:
        raise InputError("`local_share` and `discovery` add up to more than 1.")
    if long_tail is not None:
        shares = replace(shares, long_tail=long_tail, local=min(shares.local, 1 - long_tail))
    if local is not None:
        shares = replace(shares, local=local)
    return Station(
        seeds=numbers(seeds),
        tags=query.tag,
        city=query.city,
        excluded=numbers(excluded),
        explicit=query.explicit,
        listed=query.listed,
        shares=shares,
    )


def check_effect(query: StationQuery, pools: Pools, is_preview: bool) -> None:
    station, catalog = pools.station, pools.catalog
    for name, seed in zip(query.artist + query.artist_id, station.seeds.tolist(), strict=True):
        if not pools.welcome[seed] or seed in station.excluded:
            raise InputError(f"The seed {name!r} is excluded, disliked, withdrawn or unplayable.")
    for tag in query.tag:
        if not catalog.tagged(len(pools.fans), [tag]).any():
            raise InputError(f"No artist has the tag {tag!r}.")
    if query.local_share and not station.city:
        raise InputError("`local_share` needs a `city`, and this user has none.")
    # A page may preview the radio with any listener's town, and then shows what is unfilled.
    if query.city and not is_preview and not pools.local.any():
        raise InputError(f"No artist who may play is local to {query.city!r}.")
