"""More files of the kinds that importers misread, as people and exporters write them."""

import json
from datetime import date

import pytest

from firstspin.errors import InputError
from firstspin.readers import ReadOptions, playcounts, read
from tests.unit.readers.files import workbook, zipped

NOON = 1_709_640_000
ROCKBOX = "#AUDIOSCROBBLER/1.1\n#TZ/UNKNOWN\n#CLIENT/Rockbox ipodvideo $Revision$\n"
SCROBBLES = f"artist,track,uts\nVela,Tide,{NOON}\n"


def table(headings, *rows):
    """A row each for Vela and Kesh, with these further columns."""
    names = ["Vela,Tide", "Kesh,Ember"]
    return "\n".join([f"artist,track,{headings}", *map(",".join, zip(names, rows, strict=True))])


def watched(title, channel):
    subtitles = [{"name": channel}]
    return {"header": "YouTube Music", "title": title, "subtitles": subtitles, "time": NOON}


@pytest.mark.parametrize(
    ("heading", "play", "skip"),
    [
        ("played_for", "200s", "4s"),
        ("Listened", "3 min 20 sec", "4 sec"),
        ("play_time", "PT3M20S", "PT4S"),
        ("playback_duration", "0 days 00:03:20", "0 days 00:00:04"),
        ("Hördauer", "200", "4"),
        ("Durée d'écoute (s)", "200", "4"),
        ("Hours listened", "0.055", "0.001"),
        ("ended_at", NOON + 200, NOON + 304),
        ("skipped", "FALSCH", "WAHR"),
        ("user_skipped", "False", "True"),
        ("skip_flag", "0", "1"),
        ("verb", "play", "skip"),
        ("event_type", "stream_end", "stream_skip"),
    ],
)
def test_a_skip_is_found_however_it_is_told(write, heading, play, skip):
    history = read(write(table(f"ts,{heading}", f"{NOON},{play}", f"{NOON + 300},{skip}")))
    assert history.check().skips == 1
    assert playcounts(history).rows() == [("ann", "Vela", 1, None)]


def test_a_play_that_a_skip_cuts_short_is_not_one(rows):
    events = [(0, "Tide", "play"), (200, "Moss", "play"), (204, "Moss", "skip")]
    events += [(205, "Ember", "play"), (500, "Ember", "skip")]
    lines = [f"Vela,{NOON + second},{track},{event}" for second, track, event in events]
    assert rows("\n".join(["artist,ts,track,event", *lines]), "track") == ["Tide", "Ember"]


@pytest.mark.parametrize(
    "spelling",
    [
        "Tue Mar %d 12:00:00 +0000 2024",
        "Tue Mar %d 13:00:00 CET 2024",
        "Tue Mar %d 2024 13:00:00 GMT+0100 (Central European Standard Time)",
        "2024-03-%dT13:00:00+01:00[Europe/Paris]",
        "Mar %d, 2024, 7:00:00\u202fAM EST",
        "2024-03-%d_12-00-00",
        "12:00 %d/03/2024",
        "%d/03/2024 12h00",
        "%d. maaliskuuta 2024 klo 12.00",
        "%d mar 2024 12:00 p. m.",
        "2024 m. kovo %d d. 12:00",
        "%d. märts 2024 12:00",
    ],
)
def test_a_time_under_an_unknown_heading_is_read_in_any_spelling(rows, spelling):
    times = (f'"{date(2024, 3, day):{spelling}}"' for day in (5, 25))
    assert rows(table("Played", *times), "time") == [NOON, NOON + 20 * 86_400]


@pytest.mark.parametrize(
    ("headings", "row"),
    [
        ("date,hour", "2024-03-05,12:0{}"),
        ("Datum,Uhrzeit", "05.03.2024,12:0{}"),
        ("Date,Play Time", "2024-03-05,12:0{}:00"),
        ("date,played_on", "2024-03-05,2024-03-05 12:0{}"),
        ("date,last_played", "1998,2024-03-05 12:0{}"),
        ("Time,Date", "3:20,2024-03-05 12:0{}"),
        ("year,month,day,hour,minute", "2024,3,5,12,{}"),
    ],
)
def test_a_time_is_put_together_from_the_right_columns(rows, headings, row):
    assert rows(table(headings, row.format(0), row.format(5)), "time") == [NOON, NOON + 300]


@pytest.mark.parametrize("heading", ["Number of plays", "Track Play Count", "Wiedergaben"])
def test_totals_are_read_under_other_headings(rows, heading):
    text = table(f"{heading},Last Played", "7,2024-03-05 12:00", "2,2024-03-05 12:05")
    assert rows(text, "plays", "time") == [(7, None), (2, None)]


@pytest.mark.parametrize(
    ("text", "heading", "field"),
    [
        (table("played_at,playcount", f"{NOON},120034", f"{NOON + 300},88"), "playcount", "plays"),
        (table("percent_played", "100", "2"), "percent_played", "seconds_played"),
        (table("received_at", f"{NOON}", f"{NOON + 300}"), "received_at", "time"),
    ],
)
def test_a_column_that_could_mislead_is_named(rows, text, heading, field):
    with pytest.raises(InputError, match=f"column '{heading}'.*{field}=-"):
        rows(text, "artist")
    assert rows(text, "plays", columns={field: "-"}) == [None, None]


@pytest.mark.parametrize(
    ("headings", "first", "second"),
    [
        ("date,fetched", "2024-03-05,2024-06-01 10:00", "2024-03-05,2024-06-01 10:01"),
        ("date,not_skipped", "2024-03-05,true", "2024-03-05,true"),
        ("date,percent_played,skipped", "2024-03-05,100,no", "2024-03-05,90,no"),
    ],
)
def test_a_column_that_only_looks_as_if_it_matters_changes_nothing(rows, headings, first, second):
    assert rows(table(headings, first, second), "time") == [NOON - 12 * 3600] * 2


def test_times_that_cannot_be_read_are_not_passed_over(rows):
    text = table("Played", "5 Mar 2024 12:00:00 IST", "5 Mar 2024 12:05:00 IST")
    with pytest.raises(InputError, match="unreadable time"):
        rows(text, "artist")


@pytest.mark.parametrize("heading", ["Profile Name", "subscriber_id", "UserGuid", "Utilisateur"])
def test_people_are_told_apart_under_other_headings(rows, heading):
    assert rows(table(heading, "ines", "bob"), "user") == ["ines", "bob"]


@pytest.mark.parametrize(
    ("names", "users"),
    [
        (["scrobbles-ann-1709640000.csv", "scrobbles-ann-1719640000.csv"], {"ann"}),
        (["ann.csv", "ann (1).csv", "ann - Copy.csv"], {"ann"}),
        (["ann/March.csv", "ann/April.csv"], {"ann"}),
        (["april.csv", "june.csv"], {"april", "june"}),
        (
            ["ann/Takeout/Verlauf/Wiedergabe.csv", "bob/Takeout/Verlauf/Wiedergabe.csv"],
            {"ann", "bob"},
        ),
        (["ann/streaming.csv", "ann/offline_tracks.csv", "ann/playlists/Trip.csv"], {"ann"}),
        (["ann/plays.csv", "ann/Apple Music - Container Details.csv"], {"ann"}),
    ],
)
def test_copies_months_and_side_files_are_not_people(write, names, users):
    counts = playcounts(read(write(zipped(dict.fromkeys(names, SCROBBLES)), "all.zip")))
    assert dict(counts.select("user", "plays").rows()) == dict.fromkeys(users, 1)


def test_sheets_are_their_workbooks_unless_they_may_be_peoples(write):
    sheet = [["Artist", "Plays"], ["Vela", 3]]
    months = write(workbook(March=sheet, Rest=sheet), "ann.XLSM")
    assert playcounts(read(months)).rows() == [("ann", "Vela", 6, None)]
    people = write(workbook(Ann=sheet, Bob=sheet), "club.xlsx")
    with pytest.raises(InputError, match=r"'Ann' and 'Bob'.*--user"):
        read(people)
    assert playcounts(read(people, ReadOptions(user="cat"))).rows() == [("cat", "Vela", 6, None)]


@pytest.mark.parametrize(
    "cell",
    ["[{'id': '1', 'name': 'Vela'}, {'name': 'Kesh'}]", "{Vela,Kesh}", '{"Vela"}', "Vela;Kesh"],
)
def test_a_list_of_artists_in_a_cell_counts_for_the_first(rows, cell):
    assert rows(f"artists\tts\n{cell}\t{NOON}", "artist") == ["Vela"]


RECORDS = [{"artist": "Vela", "time": NOON}, {"artist": "Kesh", "time": NOON + 300}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"artist": {"0": "Vela", "1": "Kesh"}, "time": {"0": NOON, "1": NOON + 300}}),
        json.dumps({"artist": ["Vela", "Kesh"], "time": [NOON, NOON + 300]}),
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
)
def test_json_by_columns_or_in_several_documents_loses_no_row(rows, text):
    assert rows(text, "artist", "time", name="a.json") == [("Vela", NOON), ("Kesh", NOON + 300)]


def test_json_with_a_list_for_each_person_is_not_read_as_the_first_persons(rows):
    with pytest.raises(InputError, match="both 'ann' and 'bob'"):
        rows(json.dumps({"ann": RECORDS, "bob": RECORDS}), "artist")


@pytest.mark.parametrize(
    ("text", "time", "plays"),
    [
        (f'"{NOON}","05 Mar 2024, 12:00","Vela","","Al","","Tide",""', NOON, None),
        (f"{ROCKBOX}Vela\tAl\tTide\t1\t181\tL\t{NOON}\t\n{ROCKBOX}", NOON, None),
        (f"{ROCKBOX}Vela\tAl\tTide\t1\t181\tL\t0\t\n", 0, None),
        (json.dumps([watched("Obejrzano: Tide", "Vela – temat")]), NOON, None),
        (
            json.dumps([watched("Tide", "Vela - Topic"), watched("X", "Release - Topic")]),
            NOON,
            None,
        ),
        (
            "Name\tKünstler\tKomponist\tDauer\tWiedergaben\rTide\tVela\t\t200\t7\rX\tKesh\t\t9\t",
            None,
            7,
        ),
        ("Nom\tArtiste\tCompositeur\tDurée\tLectures\rTide\tVela\t\t200\t7\r", None, 7),
        ("Interpret;Titel;Datum\nVela;Tide;05.03.2024 12:00", NOON, None),
        ("Usuario;Artista;Canción;Reproducciones\nann;Vela;Tide;7", None, 7),
    ],
)
def test_exports_in_other_languages_and_versions(rows, text, time, plays):
    assert rows(text, "artist", "track", "time", "plays") == [("Vela", "Tide", time, plays)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"errors": [{"status": "401", "detail": "Bad token"}]}', "service: 'Bad token'"),
        ('{"status": 401, "userMessage": "Token expired"}', "service: 'Token expired'"),
        ('{"error": {"type": "auth", "desc": "Bad key"}}', "service: 'Bad key'"),
        ('[{"error": 29, "message": "Rate limit"}]', "service: 'Rate limit'"),
        (r'{"message": "User \"x\" not found", "error": 6}', 'User "x" not found'),
        ("429 Too Many Requests\n", "service: '429 Too Many Requests'"),
        ('{"recenttracks": {"@attr": {"user": "ann", "total": "0"}}}', "empty page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\n", "Git LFS"),
        ("#EXTM3U\n#EXTINF:200,Vela - Tide\ntide.mp3\n", "M3U playlist"),
        (f"# Started Ver. 4.0\n{NOON}:200000:200000:/Music/Tide.mp3\n", "playback log"),
        ("Track Name,Last Played Date,Is User Initiated\nVela - Tide,1,true", "Daily Tracks"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "password"),
    ],
)
def test_a_file_that_is_not_listening_is_named_for_what_it_is(rows, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        rows(content, "artist", name="answer.xlsx" if isinstance(content, bytes) else "answer")
    assert "--columns" not in str(refusal.value)


def test_a_page_with_items_is_not_called_empty(rows):
    with pytest.raises(InputError, match="no known layout"):
        rows('{"items": [{"name": "Vela", "genres": []}]}', "artist")
