"""Each layout is recognised, and gives the same listening."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest

from firstspin.errors import InputError
from firstspin.readers import SCHEMA, ReadOptions, playcounts, read

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC).timestamp()
EXPORTS = {
    "lastfm-1k.tsv": ("lastfm-1k", "user_000001", {}),
    "lastfm-360k.tsv": ("lastfm-360k", "0f" * 20, {}),
    "lastfm-recenttracks.json": ("lastfm-recenttracks", "listener", {"now playing": 1}),
    "lastfm-to-csv.csv": ("lastfm-to-csv", "lastfm-to-csv", {}),
    "lastfm-topartists.json": ("lastfm-topartists", "listener", {}),
    "lastfm-uts.csv": ("lastfm-uts", "lastfm-uts", {}),
    "lastfmstats.csv": ("lastfmstats", "listener", {}),
    "listenbrainz.jsonl": ("listenbrainz", "listenbrainz", {}),
    "rockbox.scrobbler.log": ("rockbox", "rockbox", {"skipped": 1}),
    "spotify-extended.json": ("spotify-extended", "spotify-extended", {"podcast": 1}),
    "spotify-history.json": ("spotify-history", "spotify-history", {"under 30 s": 1}),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_listening(exports, name):
    history = read(exports / name)
    counts, rows = playcounts(history), pl.concat(history.batches())

    expected = json.loads((exports / "expected.json").read_bytes())
    assert dict(counts.select("artist", "plays").iter_rows()) == expected["playcounts"]
    assert (history.format, *counts["user"].unique(), history.skipped) == EXPORTS[name]
    assert rows.schema == SCHEMA
    if not rows["plays"].count():
        assert sorted(rows["time"]) == [NOON + 300 * n for n in range(16)]
        assert '12" mix' in rows["track"]

    forced = read(exports / name, ReadOptions(format=history.format, user="ann"))
    assert playcounts(forced).equals(counts.with_columns(user=pl.lit("ann")))


def test_a_playlist_likes_what_is_in_it(exports):
    counts = playcounts(read(exports / "playlists.json", ReadOptions(like_after=9)))
    assert (len(counts), counts["plays"].min(), *counts["user"].unique()) == (7, 10, "0")


@pytest.mark.parametrize("name", ["lastfm-2k", "lastfm-2k/user_artists.dat"])
def test_hetrec_takes_its_names_from_the_file_beside_it(data, name):
    history = read(data / name)
    summary, counts = history.check(), playcounts(history)
    assert (summary.format, summary.totals, summary.skipped) == (
        "hetrec",
        92_802,
        {"unknown artist": 32},
    )
    assert counts["user"].n_unique() == 1_892
    assert {'"Weird Al" Yankovic', "311", "08001"} <= set(counts["artist"])


def test_musicbrainz_ids_are_not_the_operators(rows):
    mbid = "f1b1cf71-bd35-4e99-8624-24a6e15f133a"
    text = f"u\t2009-05-04T23:08:57Z\t{mbid}\tAir\t{mbid}\tRun\n"
    assert rows(text, "artist", "artist_id", "track_id") == [("Air", None, None)]
    assert rows(f"user,artist,artist_mbid,artist_id\nu,Air,{mbid},07", "artist_id") == ["07"]


TRACK = {"artist": {"#text": "Air"}, "name": "Run", "date": {"uts": "1709640000"}}
PAGE = {"track": [TRACK], "@attr": {"user": "bob"}}
LISTEN = {"listened_at": 1709640000, "user_name": "bob", "track_metadata": {"artist_name": "Air"}}


@pytest.mark.parametrize(
    "document",
    [
        {"recenttracks": PAGE | {"track": TRACK}},
        {"recenttracks": PAGE | {"track": [TRACK | {"artist": {"name": "Air"}}]}},
        [PAGE],
        {"payload": {"count": 1, "listens": [LISTEN]}},
        [LISTEN],
        {"username": "bob", "scrobbles": [{"artist": "Air", "date": 1709640000000}]},
        [{"User": "bob", "artist": {"name": "Air"}, "playedAt": "2024-03-05T12:00:00Z"}],
    ],
)
def test_the_shapes_that_json_comes_in(rows, document):
    found = rows(json.dumps(document), "user", "artist", "time", name="export")
    assert found == [("bob", "Air", NOON)]


def test_json_lines_may_mix_listens_totals_and_numeric_names(rows):
    text = (
        '{"user": 7, "artist": 311, "listened_at": 60, "id": "a"}\n{"cut off\n'
        '{"user": 7.0, "artist": "Air", "plays": 9, "as_of": 120}\n'
    )
    assert rows(text, "user", "artist", "id", "time", "plays", name="all.jsonl") == [
        ("7", "311", "a", 60, None),
        ("7", "Air", None, 120, 9),
    ]


def test_parquet_columns_may_have_types(tmp_path):
    moment = pl.Series([datetime.fromtimestamp(NOON, UTC)]).dt.convert_time_zone("Asia/Tokyo")
    path = tmp_path / "plays[1].parquet"
    pl.DataFrame({"user_id": [7.0], "Artist": [311], "ts": moment, "x": [[1]]}).write_parquet(path)
    assert next(read(path).batches()).select("user", "artist", "time").rows() == [
        ("7", "311", NOON)
    ]


def test_unknown_columns_are_never_guessed(rows):
    for text in [
        "bob,Air,Run,2024-03-05 12:00",
        "Wer,Was,Lied,Wann\nbob,Air,Run,05 Mar 2024 12:00",
    ]:
        with pytest.raises(InputError, match="--columns"):
            rows(text, "artist")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Wer,Was,Lied,Wann\n", {"user": "wer", "artist": "Was", "listened_at": "4"}),
        ("user,track,artist,time\n", {"artist": "track", "track": "-"}),
        ("user,x,y,time\n", {"artist": "2"}),
        ("", {"user": "1", "artist": "2", "time": "4"}),
    ],
)
def test_columns_can_be_named_or_numbered(rows, header, columns):
    text = f"{header}bob,Air,Time,2024-03-05 12:00"
    assert rows(text, "user", "artist", "time", columns=columns) == [("bob", "Air", NOON)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "winamp"}, "not one of lastfm-1k"),
        ({"format": "listenbrainz"}, "layout listenbrainz"),
        ({"columns": {"singer": "2"}}, "'singer'"),
        ({"columns": {"track": "Lied"}}, "Lied"),
        ({"user": "cat"}, "both 'ann' and 'bob'"),
        ({"user": " "}, "--user"),
        ({"encoding": "rot13"}, "no text encoding"),
    ],
)
def test_an_option_that_does_not_fit_is_named(rows, options, cause):
    with pytest.raises(InputError, match=cause):
        rows("user,artist\nann,Air\nbob,Air\n", "user", **options)
