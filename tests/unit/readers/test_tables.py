"""Tables as people and programs really save them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.errors import InputError
from firstspin.readers import read, read_groups, read_table, sources

CLEAN = 'user,artist,plays\nann,"Earth, Wind & Fire",1200\nbob,Sigur Rós,5\n'
ROWS = [("ann", "Earth, Wind & Fire", 1200), ("bob", "Sigur Rós", 5)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("0\n", "0,\n").replace("5\n", "5,\n"),
        CLEAN.replace("user,artist,plays", "User ID ,Artist Name,PLAY_COUNT"),
        CLEAN.replace("ó", "o\u0301").replace("bob", "\u00a0bob\0"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("1200", "1.200"),
        CLEAN.replace("1200", "1\u00a0200"),
        CLEAN.replace("1200", "1.2e3").replace(",5", ",5.0"),
        "sep=,\nMy artists,,\n\n# User: ann\n" + CLEAN,
        CLEAN + "user,artist,plays\n",
        CLEAN + "Total,,1205\n",
        "plays;artist;user\n1200;Earth, Wind & Fire;ann\n5;Sigur Rós;bob\n",
        'user\tartist\tplays\nann\t"Earth, Wind & Fire"\t1200\n bob\tSigur Ro\u0301s\0 \t5\n',
        '"user"\t"artist"\t"plays"\n"ann"\t"Earth, Wind & Fire"\t1200\n"bob"\t"Sigur Rós"\t5\n',
        'user, artist, plays\nann, "Earth, Wind & Fire", 1200\nbob, Sigur Rós, 5\n',
    ],
)
def test_the_way_a_table_was_saved_makes_no_difference(rows, text):
    assert rows(text, "user", "artist", "plays") == ROWS


NAMES = st.text('ab ,;"\n\té^x', min_size=1, max_size=8).filter(lambda name: name == name.strip())


@given(
    names=st.lists(NAMES, min_size=1), separator=st.sampled_from(",;"), block=st.integers(20, 99)
)
def test_quoted_names_survive_wherever_a_block_ends(tmp_path_factory, names, separator, block):
    text = io.StringIO()
    table = [("user", "artist", "plays"), *(("ann", name, 1) for name in names)]
    csv.writer(text, delimiter=separator).writerows(table)
    path = tmp_path_factory.getbasetemp() / "quoted.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "BLOCK_BYTES", block)
        assert [name for batch in read(path).batches() for name in batch["artist"]] == names


@pytest.mark.parametrize("name", ["Earth, Wind\nand Fire, live", ",\n,", ",\n,,\n,"])
def test_a_quoted_name_is_one_cell_even_if_its_lines_are_as_wide_as_rows(rows, name):
    assert rows(f'user,artist,plays\nann,"{name}",7\n', "artist", "plays") == [(name, 7)]


@pytest.mark.parametrize("separator", "\t,")
def test_two_stray_quotes_in_a_column_swallow_no_row(rows, separator):
    table = [("ann", '"Hello', 1), ("bob", "Air", 2), ("cy", 'Single 12"', 3)]
    lines = [separator.join(map(str, row)) for row in [("user", "artist", "plays"), *table]]
    assert rows("\n".join(lines), "user", "artist", "plays") == table


def test_nor_do_they_beside_a_name_that_is_a_number_or_a_missing_time(rows):
    text = 'artist,track,time\n311,"Amber,\nMoby,Go,\nPrince,Single 12",2024-03-05 12:00\n'
    assert rows(text, "artist") == ["311", "Moby", "Prince"]


@pytest.mark.parametrize("separator", "\t,")
def test_a_stray_quote_swallows_no_row(rows, separator):
    tracks = ['"Hello', 'Single 12"', '"Weird Al" medley', '"Open']
    lines = [f"artist{separator}track", *(f"Air{separator}{track}" for track in tracks)]
    assert rows("\n".join(lines), "track") == tracks


def test_a_title_in_quotes_keeps_them_where_nothing_else_is_quoted(rows):
    assert rows('artist\ttrack\nBowie\t"Heroes"\nAir\tRun\n', "track") == ['"Heroes"', "Run"]


def test_a_fence_of_markdown_is_not_a_row(write):
    summary = read(write("```csv\r\nartist,track\r\nAir,Run\r\n```\r\n")).check()
    assert (summary.listens, summary.skipped) == (1, {})


def test_a_sum_at_the_end_is_not_an_artist_but_total_may_be(rows):
    assert rows("artist,plays\nAir,5\nTotal,2\nTotal,7\n", "plays") == [5, 2]


def test_skipped_rows_are_counted_by_reason_with_their_lines(write):
    broken = {
        "no artist": "ann, \x1f,1,",
        "no user": ",Air,1,",
        "name too long": f"ann,{'é' * 1001},1,",
        "too many columns": "ann,Earth, Wind,1,",
        "too few columns": "ann,Sigur R",
        "unreadable plays": "ann,Air,2.5,",
        "plays out of range": "ann,Air,-1,",
        "unreadable time": "ann,Air,1,2024-02-30",
        "time before 1970": "ann,Air,1,1969-12-31",
        "time in the future": "ann,Air,1,2999-01-01",
    }
    good = [f"ann,{'é' * 1000},1,"] * 10
    history = read(write("\n".join(["user,artist,plays,as_of", *broken.values(), *good])))
    assert history.check().totals == 10
    assert history.check().skipped == dict.fromkeys(broken, 1)
    assert history.skipped.examples == {why: [f"line {n}"] for n, why in enumerate(broken, 2)}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("user,artist\n", "has no rows"),
        ("user,artist\nann,\n", r"no artist \(line 2\)"),
        ("artist,plays\nAir,1\nAir,few\nAir,many\n", "2 of 3 rows.*unreadable plays.*line 3"),
        ("artist,plays\nAir,5.000\nMuse,2.000\n", "ones or thousands"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        ("user\tartist\nann\tRós\n".encode("cp1252"), "not UTF-8"),
        (CLEAN.encode("utf-16-le"), "not UTF-8"),
        ('[{"artist": "Air", "plays": 1}', "not valid JSON"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read(write(content)).check()


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_names_utf_16(rows, encoding):
    assert rows(("\ufeff" + CLEAN).encode(encoding), "user", "artist", "plays") == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_can_be_named(rows, encoding):
    assert rows(CLEAN.encode(encoding), "user", "artist", "plays", encoding=encoding) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "user,group\nann,Pop\n007,soul\ncat,pop\ndan,\n",
        "Groups\n\nGenre;Note;Username\nPop;;ann\nsoul;;007\nPop;;cat\n",
        "ann,Pop\n007,soul\n\ncat, Pop\nann,Pop",
        "ann\tPop\t\n007\tsoul\t\ncat\tPop\t\n",
        "user,taste\nann,Pop\n007,soul\ncat,Pop\n",
    ],
)
def test_groups_are_read_with_or_without_a_header(write, text):
    assert read_groups(write(text)) == {"ann": "Pop", "007": "soul", "cat": "Pop"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ann,pop\nann,soul\n", "line 2 puts 'ann'"),
        ("user,group\n,pop\n", "line 2 has a group but no user"),
        ("user,group\nann,pop,rock\n", "line 2.*too many columns"),
        (CLEAN, "needs a header"),
    ],
)
def test_groups_that_could_be_misread_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_groups(write(text))


def test_any_table_is_read_by_its_aliases(write):
    columns = {"artist": ["name"], "city": ["town"], "tags": []}
    path = write("Our artists\n\nTOWN;Name\nOmaha;311\n;\n;NaN\n")
    table = read_table(path, columns, ["artist"])
    assert table.rows() == [("311", "Omaha", None), ("NaN", None, None)]
    one_column = write("name\nEarth, Wind & Fire\n", "names.csv")
    assert read_table(one_column, columns, ["artist"]).rows() == [
        ("Earth, Wind & Fire", None, None)
    ]
    with pytest.raises(InputError, match="names artist and tags"):
        read_table(path, columns, ["artist", "tags"])
