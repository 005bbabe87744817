"""Why the radio chose each track, in words for the listener."""

from collections.abc import Sequence

import numpy as np

from firstspin.arrays import numbers
from firstspin.models.tracks import Ranked, Why
from firstspin.radio.pools import Pools
from firstspin.radio.scheduler import Choice
from firstspin.serving import reasons
from firstspin.serving.lists import Listing, Scoring, Serving
from firstspin.serving.tracks import track_reasons

SEED = "One of this station's own artists"
ABOUT_THE_TRACK = (Why.FOLLOWS, Why.OWN_TRACK, Why.THUMBED_UP)


async def reasons_for(
    serving: Serving,
    scoring: Scoring,
    pools: Pools,
    choices: Sequence[Choice],
    ranked: Ranked | None,
) -> list[str]:
    by_track = {}
    if ranked and pools.is_personal:
        is_chosen = np.equal.outer([choice.track for choice in choices], ranked.tracks).any(axis=0)
        chosen = np.flatnonzero(is_chosen).tolist()
        if places := [place for place in chosen if int(ranked.why[place]) in ABOUT_THE_TRACK]:
            own = ranked[numbers(places)]
            why = await track_reasons(serving, scoring, own)
            by_track = dict(zip(own.tracks.tolist(), why, strict=True))
    artists = list({choice.artist for choice in choices if choice.track not in by_track})
    if len(pools.station.seeds):
        by_artist = await _by_seeds(serving, scoring, pools, artists)
    else:
        by_artist = await _by_taste(serving, scoring, pools, artists)
    city = pools.station.city or ""
    return [
        (reasons.by_place(city, pools.catalog.city.get(artist)) if slot == "local" else "")
        + (by_track.get(track) or by_artist[artist])
        for artist, track, slot, _ in choices
    ]


async def _by_seeds(
    serving: Serving, scoring: Scoring, pools: Pools, artists: list[int]
) -> dict[int, str]:
    seeds = pools.station.seeds.tolist()
    names = await serving.listeners.artist_names.of(seeds)
    behind = scoring.hybrid.reasons(scoring.evidence, numbers(artists))
    found = {}
    for artist, own in zip(artists, behind, strict=True):
        similar = "Similar to " + " and ".join(names[seed].name for seed in own)
        found[artist] = similar if own and pools.hybrid else reasons.by_chart(pools.fans[artist])
    return found | dict.fromkeys(seeds, SEED)


async def _by_taste(
    serving: Serving, scoring: Scoring, pools: Pools, artists: list[int]
) -> dict[int, str]:
    found, own = {}, pools.evidence
    if new := [artist for artist in artists if not pools.familiar[artist]]:
        listed = await serving.explain(None, Listing(scoring, numbers(new), pools.allowed))
        found = {artist: item.reason for artist, item in zip(new, listed.items, strict=True)}
    names = await serving.listeners.artist_names.of(artists)
    for artist in set(artists).difference(new):
        is_favourite = artist in own.liked or artist in own.picked
        found[artist] = (
            reasons.FAVOURITE if is_favourite else reasons.by_artists([artist], {}, names)
        )
    return found
