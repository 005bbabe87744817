"""What onboarding does for real listeners, with default settings, through the HTTP API alone."""

import random
from statistics import fmean

import pytest

from tests.support import plain
from tests.support.system import names

pytestmark = pytest.mark.slow

FOLDS = (0, 1)  # the screens' constants were chosen on the others


def test_three_screens_beat_offering_the_chart(embedded, data):
    folder = data / "lastfm-2k"
    name_of = {row["id"]: row["name"] for row in plain.read_rows(folder / "artists.dat")}
    rows = [
        {"user": row["userID"], "artist": name_of[row["artistID"]], "plays": int(row["weight"])}
        for row in plain.read_rows(folder / "user_artists.dat")
    ]
    training = [row for row in rows if int(row["user"]) % 5 not in FOLDS]
    for start in range(0, len(training), 10_000):
        embedded.totals(training[start : start + 10_000])
    newest = embedded.call("POST", "/v1/models")["snapshots"][0]["version"]
    embedded.call("PUT", f"/v1/models/pinned/{newest}")
    likes = {}
    for row in rows:
        if int(row["user"]) % 5 in FOLDS and row["plays"] > 5:
            likes.setdefault(row["user"], []).append(row["artist"])

    def pick(seen, known):
        picks = [artist for artist in seen if artist in known]
        embedded.call("PUT", "/v1/users/newcomer/picks", 204, json=picks)
        return bool(picks)

    def precision(known, hidden):
        return (
            len(hidden.intersection(names(embedded.recommendations("newcomer", exclude=known))))
            / 20
        )

    chart, first = names(embedded.recommendations("anyone", n=36)), screen(embedded, "anyone", [])
    by_chart, by_screens = [], []
    for user, liked in likes.items():
        random.Random(user).shuffle(liked)
        known, hidden = liked[: len(liked) // 2], set(liked[len(liked) // 2 :])
        by_chart.append((pick(chart, known), precision(known, hidden)))
        seen = list(first)
        for _ in range(2):
            pick(seen, known)
            seen += screen(embedded, "newcomer", seen)
        by_screens.append((pick(seen, known), precision(known, hidden)))

    chart_picked, chart_precision = map(fmean, zip(*by_chart, strict=True))
    picked, screens_precision = map(fmean, zip(*by_screens, strict=True))
    print(f"{len(likes)} users: {screens_precision=} {chart_precision=} {picked=} {chart_picked=}")
    assert screens_precision >= 1.1 * chart_precision
    assert picked > chart_picked


def screen(system, user, seen):
    return names(system.get(f"/v1/users/{user}/onboarding", seen=seen))
