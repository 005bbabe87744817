import pytest

from firstspin.errors import InputError
from firstspin.readers import ReadOptions
from firstspin.readers.catalog import read_catalog

CLEAN = """artist,artist_id,city,tags,playable,track,show_time,venue,show_city
Low,l1,Duluth,slowcore|indie,true,Words,2027-03-14T20:00:00Z,Cedar,Minneapolis
311,,,,false,,,,
"""
NOTHING = dict.fromkeys(
    ["artist_id", "city", "playable", "track", "show_time", "venue", "show_city"]
)


@pytest.fixture
def read(tmp_path):
    def read(text, name="catalog.csv", **options):
        (tmp_path / name).write_text(text)
        return read_catalog(tmp_path / name, ReadOptions(**options))

    return read


def test_a_markdown_fence_is_no_artist(read):
    assert read(f"```csv\n{CLEAN}```\n").equals(read(CLEAN))


def test_every_column_is_read_with_its_type(read):
    assert read(CLEAN).rows() == [
        (
            "Low",
            "l1",
            "Duluth",
            ["slowcore", "indie"],
            True,
            "Words",
            1805054400,
            "Cedar",
            "Minneapolis",
        ),
        ("311", None, None, [], False, None, None, None, None),
    ]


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
    assert catalog.to_dicts() == [{"artist": "NaN", "tags": [], **NOTHING}]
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
    assert read(text, date_order="mdy")["show_time"][0] == 1798848000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("city,tags\nDuluth,indie\n", "artist"),
        ("artist,city\n", "lists no artists"),
        ("artist,city\nLow,Duluth\n,Paris\n", "'Paris' but no artist"),
        ("artist,playable\nLow,perhaps\n", "'Low' the playable 'perhaps'"),
        ("artist,show_time\nLow,soon\n", "'Low' the show_time 'soon'"),
        (f"artist,tags\nLow,{'x' * 1001}\n", "over 1,000 characters"),
        (f"artist,tags\nLow,{'|'.join(map(str, range(101)))}\n", "over 100 tags"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
