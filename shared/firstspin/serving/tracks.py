"""One listener's list of tracks, each with its reason."""

from dataclasses import replace

import msgspec

from firstspin.arrays import numbers
from firstspin.events import Source
from firstspin.models.evidence import Evidence
from firstspin.models.tracks import Ranked, Wanted, Why
from firstspin.serving import reasons
from firstspin.serving.lists import Listing, Scoring, Serving


class TrackItem(msgspec.Struct):
    """`track` is null for a track that is known only by its id."""

    artist: str
    artist_id: str | None
    track: str | None
    track_id: str | None
    score: float
    reason: str


class TrackList(msgspec.Struct):
    user: str
    source: Source
    items: list[TrackItem]
    model_version: int | None


async def track_list(
    serving: Serving, user: str, now: float, n: int, unheard: bool = False, explicit: bool = True
) -> TrackList:
    scoring = await serving.score(user, await serving.listener(user, for_tracks=True))
    evidence = scoring.evidence
    wanted = Wanted(n, scoring.welcome, unheard=unheard, explicit=explicit)
    if not scoring.scorer.uses_taste(evidence):
        # The chart leaves out what the listener does not want, and learns nothing else from them.
        without = evidence.log["track"][unheard | (evidence.log["time"] > now - wanted.rest)]
        wanted = replace(wanted, without=without)
        is_personal = scoring.model == "hybrid"
        thumbs_up = evidence.thumbs_up if is_personal else numbers()
        evidence = Evidence(thumbs_up=thumbs_up, thumbs_down=evidence.thumbs_down)
    repertoire = await serving.repertoire(scoring)
    heard = serving.listeners.logs.heard(scoring.listener.name, evidence.log)
    ranked = scoring.ranker.rank(evidence, scoring.scores, repertoire, now, wanted, heard)[:n]

    why = await track_reasons(serving, scoring, ranked)
    artists = await serving.listeners.artist_names.of(ranked.artists.tolist())
    titles = await serving.catalogs.tracks.of(ranked.tracks.tolist())
    scores = ranked.scores.astype(float).round(6).tolist()
    items = [
        TrackItem(
            *artists[artist], titles[track].name or None, titles[track].operator_id, score, reason
        )
        for artist, track, score, reason in zip(
            ranked.artists.tolist(), ranked.tracks.tolist(), scores, why, strict=True
        )
    ]
    return TrackList(user, scoring.source, items, scoring.model_version)


async def track_reasons(serving: Serving, scoring: Scoring, ranked: Ranked) -> list[str]:
    """For the few tracks that are served."""
    whys, artists, sources = ranked.why.tolist(), ranked.artists.tolist(), ranked.because.tolist()
    titles = await serving.catalogs.tracks.of(track for track in sources if track >= 0)
    names = await serving.listeners.artist_names.of(artists)
    verbs = reasons.verbs_of(scoring.evidence) if Why.OWN_ARTIST in whys else {}
    by_model = dict[int, str]()
    if new := [a for a, why in zip(artists, whys, strict=True) if why == Why.ARTIST_MODEL]:
        listed = await serving.explain(None, Listing(scoring, numbers(new), scoring.welcome))
        by_model = {artist: item.reason for artist, item in zip(new, listed.items, strict=True)}

    def reason(why: int, artist: int, because: int) -> str:
        match why:
            case Why.THUMBED_UP:
                return reasons.THUMBED_UP
            case Why.OWN_TRACK:
                return reasons.PLAYED_BEFORE
            case Why.OWN_ARTIST:
                return reasons.by_artists([artist], verbs, names)
            case Why.FOLLOWS:
                return reasons.by_track(titles[because].name)
        return by_model[artist]

    return list(map(reason, whys, artists, sources))
