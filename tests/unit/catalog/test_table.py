import msgspec
import pytest

from firstspin.clients.catalog import catalog_entries
from firstspin.errors import InputError
from firstspin.readers import ReadOptions
from firstspin.readers.catalog import read_catalog, read_catalog_table

CLEAN = """artist,artist_id,city,tags,playable,track,show_time,venue,show_city
Low,l1,Duluth,slowcore|indie,true,Words,2027-03-14T20:00:00,Cedar,Minneapolis
311,,,,false,,,,
"""
TRACKS = """artist,track,track_id,album,duration,explicit,featured,uri,playable
Low,Words,t1,I Could Live in Hope,345,no,,file:///low/words.flac,yes
Low,Fear,t2,,136.5,yes,"Mimi, Jr.|Al",,no
"""


def entries(rows):
    return msgspec.to_builtins(catalog_entries(rows))


@pytest.fixture
def read(tmp_path):
    def read(text, name="catalog.csv", **options):
        (tmp_path / name).write_text(text)
        return read_catalog(tmp_path / name, ReadOptions(**options))

    return read


def test_a_markdown_fence_is_no_artist(read):
    assert read(f"```csv\n{CLEAN}```\n").equals(read(CLEAN))


def test_every_column_is_read_with_its_type(read):
    assert entries(read(CLEAN)) == [
        {
            "artist": "Low",
            "artist_id": "l1",
            "city": "Duluth",
            "tags": ["slowcore", "indie"],
            "playable": True,
            "tracks": [{"title": "Words", "playable": True}],
            "shows": [{"time": "2027-03-14T20:00:00", "city": "Minneapolis", "venue": "Cedar"}],
        },
        {"artist": "311", "playable": False},
    ]


def test_tracks_are_read_with_their_details(read):
    ((artist, tracks),) = [tuple(entry.values()) for entry in entries(read(TRACKS))]
    assert artist == "Low"
    assert tracks == [
        {
            "title": "Words",
            "track_id": "t1",
            "album": "I Could Live in Hope",
            "duration": 345,
            "explicit": False,
            "uri": "file:///low/words.flac",
            "playable": True,
        },
        {
            "title": "Fear",
            "track_id": "t2",
            "duration": 136.5,
            "explicit": True,
            "featured": ["Mimi, Jr.", "Al"],
            "playable": False,
        },
    ]


def test_one_unplayable_track_does_not_bar_its_artist(read):
    rows = read("artist,track,playable\nLow,Words,yes\nLow,Fear,no\nAir,Talisman,no\n")
    assert rows["playable", "track_playable"].rows() == [(None, True), (None, False), (False, None)]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Length", "3:45"),
        ("Time", "00:03:45"),
        ("duration", '"225,0"'),
        ("duration_ms", "225000"),
        ("Duration (ms)", '"225,000"'),
        ("Length (min)", "3.75"),
    ],
)
def test_a_duration_is_read_in_its_unit(read, heading, cell):
    assert read(f"artist,track,{heading}\nLow,Words,{cell}\n")["duration"].to_list() == [225]


def test_a_spreadsheet_s_numbers_gaps_and_total_are_understood(read):
    rows = read("artist;track;duration\nLow;A;1.207\nLow;B;61,5\nLow;C;n/a\nTotal;;1.268,5\n")
    assert rows["artist", "duration"].rows() == [("Low", 1207), ("Low", 61.5), ("Low", None)]


def test_a_player_s_export_is_not_taken_for_cities_and_shows(read):
    rows = read("Name,Artist,Album,Date,Location\nWords,Low,Hope,1994-02-18,/music/words.mp3\n")
    track = {"title": "Words", "album": "Hope", "uri": "/music/words.mp3"}
    assert entries(rows) == [{"artist": "Low", "tracks": [track]}]


def test_a_guest_credit_is_split_only_if_its_lead_is_listed(read):
    rows = read("artist,track\nNas,One\nNas feat. AZ,Two\nA Band Featuring Instruments,Three\n")
    assert rows["artist", "featured"].rows() == [
        ("Nas", []),
        ("Nas", ["AZ"]),
        ("A Band Featuring Instruments", []),
    ]


@pytest.mark.parametrize(
    ("cells", "time"),
    [
        ("2027-01-22,", "2027-01-22"),
        ("22.01.2027 00:00,", "2027-01-22"),
        ("2027-01-22,8:30 PM", "2027-01-22T20:30:00"),
        (",2027-01-22T20:00-06:00", "2027-01-22T20:00:00-06:00"),
        (",2027-01-22 20:00:00 -0330", "2027-01-22T20:00:00-03:30"),
        (",2027-01-23T02:00:00Z", "2027-01-23T02:00:00Z"),
        (",1800669600", "2027-01-23T02:00:00Z"),
    ],
)
def test_a_show_keeps_its_own_clock(read, cells, time):
    assert read(f"artist,show_date,show_time\nLow,{cells}\n")["show_time"].to_list() == [time]


def test_what_is_left_unread_is_named(tmp_path):
    (tmp_path / "c.csv").write_text("artist,Label,bpm,Place\nLow,Kranky,,Duluth\n[unknown],,,\n")
    read = read_catalog_table(tmp_path / "c.csv")
    assert read.ignored_columns == ["Label", "Place"]
    assert read.skipped == {"naming no real artist": ["[unknown]"]}
    read = read_catalog_table(tmp_path / "c.csv", ReadOptions(columns={"city": "Place"}))
    assert (read.ignored_columns, read.rows["city"].to_list()) == (["Label"], ["Duluth"])


def test_a_file_as_a_spreadsheet_saves_it_reads_the_same(read):
    saved = (
        "\ufeffOur catalogue\r\n\r\n"
        "Artist Name;Artist ID;Hometown;Genres;Playable;Song;Show date;Venue;Show city\r\n"
        " Low ;l1;Duluth;slowcore, indie, indie;YES;Words;14.03.2027 20:00;Cedar;Minneapolis\r\n"
        ";;;;;;;;\r\n"
        "311;;;;0;;;;\r\n"
    )
    assert read(saved).equals(read(CLEAN))


def test_only_the_artist_is_needed_and_the_types_stay(read):
    catalog = read("artist\nNaN\n")
    assert entries(catalog) == [{"artist": "NaN"}]
    assert catalog.schema == read(CLEAN).schema


@pytest.mark.parametrize("cell", ["a|b c", "a; b c", '"a, b c"', "\"['a', 'b c']\"", "|a||b c|"])
def test_tags_are_split_however_they_were_joined(read, cell):
    assert read(f"artist,tags\nLow,{cell}\n")["tags"].to_list() == [["a", "b c"]]


def test_a_comma_belongs_to_its_tag_where_the_file_has_another_separator(read):
    catalog = read('artist,tags\nLow,a|b\nAir,"folk, world"\n')
    assert catalog["tags"].to_list() == [["a", "b"], ["folk, world"]]


def test_json_is_refused_rather_than_read_without_its_tags(read):
    with pytest.raises(InputError, match="CSV or TSV"):
        read('[{"artist": "Low", "tags": ["a", "b"]}]', "catalog.json")


def test_an_ambiguous_date_needs_its_order(read):
    text = "artist,show_time\nLow,01/02/2027\n"
    with pytest.raises(InputError, match="ambiguous"):
        read(text)
    assert read(text, date_order="mdy")["show_time"][0] == "2027-01-02"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("city,tags\nDuluth,indie\n", "artist"),
        ("artist,city\n", "lists no artists"),
        ("artist,city\nLow,Duluth\n,Paris\n", "'Paris' but no artist"),
        ("artist,track,duration\n,,-\n,,s\nLow,Words,9\n", "'s' but no artist"),
        ("artist,playable\nLow,perhaps\n", "'Low' the playable 'perhaps'"),
        ("artist,show_time\nLow,soon\n", "'Low' the show_time 'soon'"),
        ("artist,track,duration\nLow,Words,225000\n", "rename 'duration' to duration_ms"),
        ("artist,track,length\nLow,A,03:45:00\nLow,B,04:10:00\n", "minutes for hours"),
        ("artist,track,length\nLow,Words,long\n", "'Low' the duration 'long'"),
        (f"artist,tags\nLow,{'x' * 1001}\n", "over 1,000 characters"),
        (f"artist,tags\nLow,{'|'.join(map(str, range(101)))}\n", "over 100 tags"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
