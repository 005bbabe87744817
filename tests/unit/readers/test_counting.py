"""Playcounts follow the rules of the running system."""

import pytest

from firstspin.readers import playcounts, read


@pytest.fixture
def count(write):
    return lambda *lines, by="artist": playcounts(read(write("\n".join(lines))), by).rows()


def test_a_listen_counts_once_however_it_is_spelled(count):
    assert count(
        "user,artist,track,time,id",
        "ann,Sigur Rós,Straße,1700000000,",
        "ann,ＳIGUR RÓS,STRASSE,2023-11-14T22:13:20Z,",
        "ann,sigur rós,Other,1700000000,",
        "ann,Air,,1700000001,a",
        "ann,Air,,1700000002,a",
        "Ann,air,,1700000002,a",
    ) == [("ann", "Sigur Rós", 2, None), ("ann", "Air", 1, None), ("Ann", "Air", 1, None)]


def test_bare_listens_all_count(count):
    assert count("user,artist", *["ann,Air"] * 6) == [("ann", "Air", 6, None)]


def test_the_latest_totals_add_up_and_cover_the_listens_until_then(count):
    assert count(
        "artist,plays,as_of,listened_at",
        *["Air,50,100,", "Air,7,200,", "AIR,2,200,"],
        *["Air,,,150", "Air,,,200", "Air,,,201"],
        *["Muse,4,,", "Muse,,,300"],
    ) == [("ann", "Air", 10, None), ("ann", "Muse", 4, None)]


def test_counts_by_day_add_up(count):
    assert count("artist,date,plays", "Air,2024-03-05,4", "Air,2024-03-06,3")[0][2] == 7


def test_an_id_outranks_a_name(count):
    assert count(
        "artist,artist_id,plays", "Nirvana,us,5", "Nirvana,uk,1", "Nirvana (US),us,2", ",x9,1"
    ) == [("ann", "Nirvana", 7, None), ("ann", "Nirvana [uk]", 1, None), ("ann", "x9", 1, None)]


def test_a_plain_id_in_one_persons_export_is_not_a_listens(count):
    assert count("id,artist,time", "t1,Air,1700000000", "t1,Air,1700000300")[0][2] == 2


def test_ratings_need_no_plays(count):
    lines = ["user;artist;rating", "ann;Air;4,5", "ann;air;3.5", "ann;Muse;NaN"]
    assert count(*lines) == [("ann", "Air", 2, 4.0), ("ann", "Muse", 1, None)]


def test_by_track(count):
    lines = ["artist,track", "Air,Run", "Air,RUN", "Muse,Run", "Muse,"]
    assert count(*lines, by="track") == [
        ("ann", "Air", "Run", 2, None),
        ("ann", "Muse", "Run", 1, None),
    ]


@pytest.mark.parametrize(("seconds", "plays"), [([0, 2, 200], 2), ([5, 0, 2], 1), (range(6), 6)])
def test_a_play_that_several_scrobblers_sent_counts_once(count, seconds, plays):
    rows = [f"ann,Air,Run,{1_700_000_000 + second}\nbob,Air,Run,1700000001" for second in seconds]
    assert count("user,artist,track,listened_at", *rows)[0] == ("ann", "Air", plays, None)


def test_a_play_that_two_services_report_counts_once_but_a_track_on_repeat_does_not(write):
    ends = [f"2024-03-05 12:{minute:02},Air,Run,200000" for minute in (3, 6, 10)]
    write("\n".join(["endTime,artistName,trackName,msPlayed", *ends]), "ann/Spotify.csv")
    path = write("artist,track,uts\nAIR,Run,1709640000\nAIR,Run,1709640200", "ann/scrobbles.csv")
    assert playcounts(read(path.parent)).rows() == [("ann", "Air", 3, None)]
