"""The product's rules written the obvious way, to hold the tuned path to."""

import csv
import io
from collections import Counter, defaultdict

import numpy as np
from PIL import Image

from firstspin import pictures
from firstspin.names import artist_key, lead_artist


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def artist_of(credit):
    """The one name under which all of an artist's credits are compared, or None for nobody."""
    return (lead := lead_artist(credit)) and artist_key(lead)


def count_plays(rows):
    """user -> artist -> plays, for distinct listens or for totals."""
    plays = defaultdict(Counter)
    for row in {tuple(row.items()): row for row in rows}.values():
        if artist := artist_of(row["artist"]):
            plays[row["user"]][artist] += int(row.get("plays", 1))
    return plays


def likes_of(plays):
    likes = {user: {a for a, count in own.items() if count > 5} for user, own in plays.items()}
    return {user: liked for user, liked in likes.items() if liked}


def codes_of(picture):
    return pictures.descriptor("cs").describe(pictures.decode(picture)).astype(int)


def nearest_users(query, codes, likes, user=None, k=250):
    others = [other for other in codes if other in likes and other != user]
    return sorted(others, key=lambda other: (np.abs(codes[other] - query).sum(), other))[:k]


def assert_is_picture_neighbors(listing, neighbors, likes, user=None):
    """Artists level on both votes and fans may come in any order."""
    fans = Counter(artist for liked in likes.values() for artist in liked)
    votes = Counter(artist for neighbor in neighbors for artist in likes[neighbor])
    candidates = fans.keys() - likes.get(user, set())
    expected = sorted(((votes[artist], fans[artist]) for artist in candidates), reverse=True)[:20]
    listed = [artist_of(item["artist"]) for item in listing["items"]]
    assert len(set(listed)) == len(listed)
    assert set(listed) <= candidates
    assert [(votes[artist], fans[artist]) for artist in listed] == expected
    assert [item["score"] for item in listing["items"]] == [count for count, _ in expected]


def picture(seed, colour=None, format="PNG"):
    """Blocks of noise, around a colour if one is given."""
    blocks = np.random.default_rng(seed).integers(0, 256, (16, 16, 3))
    if colour:
        blocks = np.clip(np.array(colour) + blocks // 5 - 25, 0, 255)
    file = io.BytesIO()
    Image.fromarray(blocks.astype(np.uint8)).resize((128, 128), Image.NEAREST).save(file, format)
    return file.getvalue()
