"""Precision on real listeners, with default settings, through the HTTP API alone."""

import random
from statistics import fmean

import pytest

from tests.support import plain
from tests.support.system import names

pytestmark = pytest.mark.slow

TARGETS = {1: 0.295, 3: 0.37, 10: 0.39}
FOLDS = (1, 2, 3, 4)  # the model's settings were chosen on fold 0


def test_a_few_likes_give_a_good_list(embedded, data):
    folder = data / "lastfm-2k"
    name_of = {row["id"]: row["name"] for row in plain.read_rows(folder / "artists.dat")}
    rows = [
        {"user": row["userID"], "artist": name_of[row["artistID"]], "plays": int(row["weight"])}
        for row in plain.read_rows(folder / "user_artists.dat")
    ]
    likes = plain.likes_of(plain.count_plays(rows))
    embedded.command("replay", folder / "user_artists.dat")
    precisions = {count: [] for count in TARGETS}

    for number in FOLDS:
        held_out = [user for user in likes if int(user) % 5 == number]
        for user in held_out:
            embedded.call("DELETE", f"/v1/users/{user}", 204)
        # Pinned, so that no fit sees what the held-out users reveal.
        newest = embedded.call("POST", "/v1/models")["snapshots"][0]["version"]
        embedded.call("PUT", f"/v1/models/pinned/{newest}")

        order = {u: random.Random(u).sample(sorted(likes[u]), len(likes[u])) for u in held_out}
        for count, scores in precisions.items():
            embedded.totals(
                [{"user": u, "artist": a, "plays": 6} for u in held_out for a in order[u][:count]]
            )
            for user in held_out:
                if hidden := set(order[user][count:]):
                    listed = map(plain.artist_of, names(embedded.recommendations(user)))
                    scores.append(len(hidden.intersection(listed)) / 20)

        own = [row for row in rows if int(row["user"]) % 5 == number]
        for start in range(0, len(own), 10_000):
            part = own[start : start + 10_000]
            embedded.call("POST", "/v1/playcounts?wait=true&backfill=true", json=part)

    measured = {count: fmean(scores) for count, scores in precisions.items()}
    print(measured)
    assert all(measured[count] >= target for count, target in TARGETS.items()), measured
