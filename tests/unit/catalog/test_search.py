import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from firstspin.arrays import numbers
from firstspin.catalog.search import ArtistSearch

FANS = {
    "The Beatles": 90,
    "Red Hot Chili Peppers": 80,
    "Radiohead": 70,
    "Air Supply": 60,
    "Simon & Garfunkel": 50,
    "Guns N’ Roses": 40,
    "Beach House": 30,
    "AC/DC": 20,
    "Ke$ha": 10,
    "Mø": 9,
    "Кино": 8,
    "!!!": 7,
    "Pixies": 6,
    "The The": 5,
    "Air": 1,
}


def finder(fans):
    names, search = list(fans), ArtistSearch()
    search.put({artist: [name] for artist, name in enumerate(names)})
    counts = numbers(list(fans.values()))
    return lambda typed, n=5: [names[a] for a in search.find(typed, n, counts, counts > 0)]


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("b", "The Beatles"),
        ("the b", "The Beatles"),
        ("beatles, the", "The Beatles"),
        ("beac", "Beach House"),
        ("chili pe", "Red Hot Chili Peppers"),
        ("red hot chilli pepers", "Red Hot Chili Peppers"),
        ("radio head", "Radiohead"),
        ("raidoh", "Radiohead"),
        ("adiohead", "Radiohead"),
        ("air", "Air"),
        ("simon and gar", "Simon & Garfunkel"),
        ("guns n roses", "Guns N’ Roses"),
        ("acdc", "AC/DC"),
        ("kesha", "Ke$ha"),
        ("mo", "Mø"),
        ("ки", "Кино"),
        ("!!", "!!!"),
        ("the pixies", "Pixies"),
        ("the the", "The The"),
    ],
)
def test_what_people_type_finds_the_artist_first(typed, first):
    assert finder(FANS)(typed)[0] == first


@pytest.mark.parametrize("typed", ["", " ", "\u200b", "zzzz", "x" * 500, "\ud800"])
def test_nothing_is_found_where_nothing_is_near(typed):
    assert finder(FANS)(typed) == []


def test_only_allowed_artists_are_found():
    assert finder({"Low": 0, "Lowell": 1})("low") == ["Lowell"]


def test_an_artist_is_found_once_and_only_by_the_names_it_has_now():
    search, fans = ArtistSearch(), numbers([3, 2, 1])
    search.put({0: ["Kanye West"], 1: ["Kan Kan", "Kanga"], 2: ["Yes"]})
    search.remove(numbers([0]))
    search.put({0: ["Ye"]})
    assert search.find("kan", 5, fans, fans > 0) == [1]
    assert search.find("ye", 5, fans, fans > 0) == [0, 2]


@given(st.lists(st.text("abc", min_size=1, max_size=14), min_size=1), st.text("abc", min_size=4))
def test_the_sieve_loses_no_name_that_begins_within_the_typos(names, typed):
    typed = typed[:14]
    typos = 1 if len(typed) < 9 else 2
    near = {
        name
        for name in names
        if min(OSA.distance(typed, name[:end]) for end in range(len(name) + 1)) <= typos
    }
    assert set(finder(dict.fromkeys(names, 1))(typed, len(names))) == near


def test_real_names_are_found_first(data):
    folder, tsv = data / "lastfm-2k", {"separator": "\t", "quote_char": None}
    plays = pl.read_csv(folder / "user_artists.dat", **tsv)
    artists = pl.read_csv(folder / "artists.dat", **tsv)
    fans = np.bincount(plays["artistID"])[artists["id"]]
    find = finder(dict(zip(artists["name"], fans, strict=True)))
    found = [find(typed)[0] for typed in ("Beatles", "Radiohed", "Beyonce", "Bjork")]
    assert found == ["The Beatles", "Radiohead", "Beyoncé", "Björk"]
