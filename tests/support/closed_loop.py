"""Simulated listeners with real people's likes, who play a running system's radio."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from firstspin.preferences import is_liked
from firstspin.readers import playcounts, read
from tests.support.radio import broken_rules

FOLDS, FOLD = 5, 1  # the radio's constants were chosen on fold 0
LEAST_LIKES = 20
TRACKS, ALBUM_SIZE = 8, 4  # invented, for every artist


def hold_out(system, file, folder, avatars=None):
    """Loads all but one fold of a file of totals, and fits. Gives that fold's likes, by user."""
    totals = playcounts(read(file)).select("user", "artist", "plays")
    is_held_out = pl.col("user").cast(pl.String).str.extract(r"(\d+)").cast(int) % FOLDS == FOLD
    known = totals.filter(~is_held_out)
    known.write_parquet(folder / "known.parquet")
    pictures = []
    if avatars:
        pictures = ["--avatars", folder / "avatars"]
        pictures[1].mkdir()
        for user in known["user"].unique():
            (pictures[1] / f"{user}.jpg").write_bytes((avatars / f"{user}.jpg").read_bytes())
    system.command("replay", folder / "known.parquet", *pictures)
    tracks = [{"title": f"Song {n}", "album": f"LP {n // ALBUM_SIZE}"} for n in range(TRACKS)]
    for artists in known.select(pl.col("artist").unique(maintain_order=True)).iter_slices(1_000):
        entries = [{"artist": artist, "tracks": tracks} for artist in artists["artist"]]
        assert system.http.post("/v1/catalog", json=entries).is_success
    system.command("train")
    likes = totals.filter(is_held_out, is_liked(pl.col("plays"))).group_by("user").agg("artist")
    return {user: set(own) for user, own in sorted(likes.rows()) if len(own) >= LEAST_LIKES}


def listen_of(user, item, is_played):
    named = {key: item[key] for key in ("artist", "track", "ticket")}
    return {"user": user, **named, "ms_played": 200_000 if is_played else 8_000}


@dataclass
class Outcome:
    played: np.ndarray  # (listeners, tracks) whether each was played through
    heard: list  # each listener's items

    @property
    def artists(self):
        return np.array([len({item["artist"] for item in own}) for own in self.heard])

    @property
    def broken(self):
        """How many tracks broke a rule, a repeat included."""
        count = 0
        for own in self.heard:
            albums = [(each["artist"], int(each["track"][-1]) // ALBUM_SIZE) for each in own]
            tracks = [(e["artist"], e["track"], a) for e, a in zip(own, albums, strict=True)]
            count += sum(bool(broken_rules(tracks[:at], each)) for at, each in enumerate(tracks))
        return count


def listen(system, likes, tracks):
    """Each plays a liked artist through 9 times in 10, and others once. One track is prefetched."""

    def next_for_each():
        return [system.call("POST", f"/v1/users/{user}/radio/next")["items"][0] for user in likes]

    draws = np.random.default_rng(0).random((len(likes), tracks))
    played, turns, playing = np.zeros(draws.shape, bool), [], next_for_each()
    for turn in range(tracks):
        following = next_for_each()
        is_fan = [item["artist"] in own for item, own in zip(playing, likes.values(), strict=True)]
        played[:, turn] = draws[:, turn] < np.where(is_fan, 0.9, 0.1)
        system.listens(list(map(listen_of, likes, playing, played[:, turn])))
        turns.append(playing)
        playing = following
    return Outcome(played, list(zip(*turns, strict=True)))
