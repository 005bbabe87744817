"""The files that other importers were reported to misread, and more of each kind."""

import json

import polars as pl
import pytest

from firstspin.errors import InputError
from firstspin.readers import ReadOptions, playcounts, read

NOON = 1_709_640_000
OPTIONS = {
    "spotify-and-lastfm.zip": ReadOptions(user="mara"),
    "exportify-spanish.csv": ReadOptions(columns={"artist": "3", "track": "2"}),
}


def outcome(path, expected):
    try:
        history = read(path, OPTIONS.get(path.name, ReadOptions()))
        counts = playcounts(history)
    except InputError as error:
        words = expected.get("refusal_should_hold") or expected.get("or_refusal_should_hold")
        return expected if words and all(word in str(error) for word in words) else str(error)
    found = {
        "plays": counts["plays"].sum(),
        "users": counts["user"].n_unique(),
        "artists": counts["artist"].n_unique(),
        "has_times": history.check().is_timed,
        "refusal_should_hold": "it was read",
    }
    return {name: found.get(name, value) for name, value in expected.items()}


def test_every_reported_file_gives_its_expected_values(data):
    expected = json.loads((data / "reported/expected.json").read_bytes())
    assert {
        name: outcome(data / "reported" / name, each) for name, each in expected.items()
    } == expected


@pytest.mark.parametrize(
    "text",
    [
        "artist,Played On,Seconds Listened\nAir,2024-03-05 12:00,200\nMuse,2024-03-05 12:05,4",
        "artist,created_at,play_duration_ms\nAir,1709640000,200000\nMuse,1709640300,4000",
        "artist,Zeit,Time played\nAir,05.03.2024 12:00,3:20\nMuse,05.03.2024 12:05,0:04",
        "artist,Time (ms),Start\nAir,200000,2024-03-05 12:00",
        "artist,time,Event Type\nAir,1709640000,play\nAir,1709640100,like\nMuse,1709640300,skip",
        "artist,time,action\nAir,1709639800,play\nAir,1709640000,complete\nMuse,1709640300,play",
        "artist,time,status\nAir,1709640000,Played\nMuse,1709640300,Skipped",
        "artist,time,end_reason\nAir,1709640000,done\nMuse,1709640300,skipped",
        "artist,Time,Last Played\nAir,3:20,2024-03-05 12:00",
        "artist,Time,Played on\nAir,12:00,2024-03-05",
        "artist,begin_ts,finish_ts,added\nAir,1709640000,1709640200,1609640000",
        'artist,time,ms_played\nAir,1709640000,"200,000"\nMuse,1709640300,"4,000"',
    ],
)
def test_times_lengths_and_events_are_read_under_any_heading(rows, text):
    assert rows(text, "artist", "time") == [("Air", NOON)]


def test_a_duration_that_differs_between_plays_of_a_track_is_the_plays(rows):
    assert rows("artist,track,duration\nAir,Run,200\nAir,Run,4", "artist") == ["Air"]
    assert rows("artist,track,track_length\nAir,Intro,20\nAir,Run,200", "artist") == ["Air"] * 2


@pytest.mark.parametrize(
    ("text", "heading", "field"),
    [
        ("artist,track,duration\nAir,Run,200\nMuse,Up,4", "duration", "seconds_played"),
        (
            "artist,track,a,b\nAir,Run,1709640000,1709640200\nAir,Up,1709640300,1709640500",
            "a",
            "time",
        ),
        ("artist,track,event\nAir,Run,e1\nMuse,Up,e2", "event", "event"),
    ],
)
def test_a_column_in_doubt_is_named_and_can_be_passed_over(rows, text, heading, field):
    with pytest.raises(InputError, match=f"column '{heading}'.*{field}=-"):
        rows(text, "artist")
    assert len(rows(text, "artist", columns={field: "-"})) == 2


@pytest.mark.parametrize("lengths", [("200", "181", "240"), ("3:20", "3:01", "4:00")])
def test_a_tracks_length_is_not_its_time(rows, lengths):
    text = "Artist,Time,Plays,Last Played\nAir,{},2,2024-03-05\nAir,{},,\nMuse,{},,\n"
    text = text.format(*lengths)
    assert rows(text, "artist", "plays", "time") == [("Air", 2, None)]


def test_a_tracks_number_is_not_its_title(rows):
    assert rows("Artist,Track,Title\nAir,1,Run\nAir,2,Up", "track") == ["Run", "Up"]


@pytest.mark.parametrize(
    ("record", "columns"),
    [
        ({"artists": ["Air", "Muse"]}, {}),
        ({"artists": [{"name": "Air"}, {"name": "Muse"}]}, {}),
        ({"track": {"name": "Run", "artists": [{"name": "Air"}], "duration_ms": 9}}, {}),
        ({"artist": "['Air', 'Muse']"}, {}),
        ({"a": {"b": {"by": [{"n": "Air"}]}}}, {"artist": "a.b.by[0].n"}),
    ],
)
def test_a_list_of_artists_counts_for_the_first(rows, tmp_path, record, columns):
    records = [record | {"played_at": NOON}]
    text = json.dumps({"result": {"history": records}})
    assert rows(text, "artist", "time", columns=columns) == [("Air", NOON)]
    pl.DataFrame(records).write_parquet(path := tmp_path / "nested")
    assert rows(path.read_bytes(), "artist", "time", columns=columns) == [("Air", NOON)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"code": 401, "error": "Invalid token"}', "error from the service: 'Invalid token'"),
        ('{"error": {"status": 401, "message": "Expired"}}', "error from the service: 'Expired'"),
        ('<lfm status="failed"><error code="6">No user</error></lfm>', "'No user'"),
        ('{"recenttracks": {"track": [], "@attr": {"user": "ann"}}}', "empty page"),
        ('{"payload": {"count": 0, "listens": []}}', "empty page"),
        ("[]", "empty page"),
        (
            '[{"name": "Up", "artist": {"#text": "Air"}, "@attr": {"nowplaying": "true"}}]',
            "now playing",
        ),
        ("<!DOCTYPE html>\n<html>artist,time", "web page"),
        ("#AUDIOSCROBBLER/1.1\n#TZ/UNKNOWN\n", "only comments"),
        ("Song Name,Container Artist Name,Play Duration Milliseconds\nRun,,9", "Daily Tracks"),
    ],
)
def test_a_refusal_gives_the_true_cause(rows, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        rows(text, "artist", name="answer")
    assert "--columns" not in str(refusal.value)


@pytest.mark.parametrize(
    "day",
    ["5 mars 2024", "Di., 5. März 2024 um", "5 de marzo de 2024", "5 mrt 2024", "5 марта 2024 г."],
)
def test_months_in_other_languages(rows, day):
    assert rows(f"artist\ttime\nAir\t{day} 12:00", "time") == [NOON]


@pytest.mark.parametrize(
    "document",
    [
        [{"user": "ann", "artists": ["Air", "Muse"]}],
        {"track": [{"artist": {"name": name}, "title": "Up"} for name in ("Air", "Muse")]},
    ],
)
def test_a_list_of_favourites_is_not_one_listen(rows, document):
    with pytest.raises(InputError, match="no known layout"):
        rows(json.dumps(document), "artist")


def test_people_under_another_heading_are_not_one_user(rows):
    assert rows("Email,artist,plays\na@x.org,Air,1\nb@x.org,Air,2", "user") == [
        "a@x.org",
        "b@x.org",
    ]
