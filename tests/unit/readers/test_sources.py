"""Folders and archives."""

import gzip
import io
import re
import subprocess
import sys
import zipfile
from datetime import datetime

import polars as pl
import pytest
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from firstspin.errors import InputError, TooLargeError
from firstspin.readers import ReadOptions, playcounts, read, read_table, read_together
from firstspin.readers.tables import every_column
from tests.unit.readers.files import workbook, zipped

BARE = "artist,plays\nAir,6\n"


def plays_by_user(path):
    return dict(playcounts(read(path)).group_by("user").agg(pl.sum("plays")).iter_rows())


def test_a_compressed_file_is_the_same_import(write):
    plain, packed = read(write(BARE)), read(write(gzip.compress(BARE.encode()), "ann.CSV.GZ"))
    assert playcounts(packed).rows() == [("ann", "Air", 6, None)]
    assert plain.digest == packed.digest
    others = [write(BARE, "bob.csv"), write(BARE + "Muse,1\n", "later/ann.csv")]
    assert plain.digest not in [read(path).digest for path in others]


def test_a_services_files_belong_to_their_archive_and_others_to_their_names(write, exports):
    history = (exports / "spotify-history.json").read_text("utf-8")
    spotify = {
        "Spotify Account Data/StreamingHistory_music_0.json": history,
        "Spotify Account Data/StreamingHistory_music_1.json": history.replace("2024", "2023"),
        "Spotify Account Data/Marquee.json": '[{"artistName": "Air", "segment": "Light"}]',
        "__MACOSX/._StreamingHistory_music_0.json": "\0\5",
    }
    write(zipped(spotify), "all/ann.zip")
    write((exports / "listenbrainz.jsonl").read_bytes(), "all/bob/listens/2024/3.jsonl")
    write((exports / "rockbox.scrobbler.log").read_bytes(), "all/cat/.scrobbler.log")
    folder = write(BARE, "all/dan.smith.csv").parent
    assert plays_by_user(folder) == {"ann": 32, "bob": 16, "cat": 16, "dan.smith": 6}

    history = read(folder)
    rows = pl.concat(history.batches())
    assert rows["row"].is_unique().all()
    assert rows.equals(pl.concat(read(folder).batches()))
    assert history.skipped == {"file not recognised": 1, "under 30 s": 2, "skipped": 1}
    assert history.skipped.examples["skipped"] == ["all/cat/.scrobbler.log line 4"]


def test_a_folder_passes_over_what_goes_with_listening(write):
    for name in ["avatars/a.png", "groups.csv", "catalog.csv", ".fetch/state.json", "README"]:
        write("user,artist\neve,Muse\n", f"all/{name}")
    history = read(write(BARE, "all/ann.csv").parent)
    assert (history.check().rows, history.skipped) == (1, {})


def test_hetrec_finds_its_names_inside_an_archive(write):
    files = {
        "h/user_artists.dat": "userID\tartistID\tweight\n2\t51\t9\n2\t52\t1\n",
        "h/artists.dat": "id\tname\n51\tAir\n",
        "h/user_taggedartists-timestamps.dat": "userID\tartistID\ttagID\ttimestamp\n2\t51\t1\t9\n",
    }
    counts = playcounts(read(write(zipped(files), "hetrec.zip")))
    assert counts.rows() == [("2", "Air", 9, None), ("2", "52", 1, None)]


def test_one_damaged_file_stops_a_folder(write):
    write(gzip.compress(BARE.encode())[:-9], "all/bob.csv.gz")
    with pytest.raises(InputError, match=r"bob\.csv\.gz cannot be read"):
        read(write(BARE, "all/ann.csv").parent).check()


def test_a_gz_that_expands_too_far_is_refused_near_its_start(write):
    bomb = gzip.compress(b"user,artist\n") + gzip.compress(b"ann," + b"a" * 999_999 + b"\n") * 9_000
    with pytest.raises(TooLargeError, match="200 times its size"):
        read(write(bomb + b"damage that is never reached", "bomb.csv.gz")).check()


def test_a_zip_that_expands_too_far_is_refused_unopened(write):
    with pytest.raises(TooLargeError, match="200 times its size"):
        read(write(zipped({"bomb.csv": bytes(40_000_000)}), "bomb.zip"))
    with pytest.raises(TooLargeError, match="10 bytes"):
        read(write(zipped({"ann.csv": BARE}), "small.zip"), ReadOptions(max_expanded_bytes=10))


def test_what_must_be_held_whole_has_a_limit(write, exports):
    with pytest.raises(TooLargeError, match="100 bytes"):
        read(exports / "playlists.json", ReadOptions(max_document_bytes=100))
    with pytest.raises(TooLargeError, match="line of over"):
        read(write(BARE + "a" * 30_000_000)).check()


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.ods", "save it as xlsx"), ("a.tar.gz", "unpacked first"), ("a.zip", "not a zip file")],
)
def test_other_containers_are_named(write, name, cause):
    with pytest.raises(InputError, match=cause):
        read(write(BARE, name))


@pytest.mark.parametrize(
    ("names", "users"),
    [
        (["ann/Listening History (1).csv", "bob/export/plays_2024.csv"], {"ann", "bob"}),
        (["ann/musik.csv", "bob/musik.csv"], {"ann", "bob"}),
        (["2023/ann.csv", "2024/ann.csv", "bob.csv"], {"ann", "bob"}),
        (["ann/2023.csv", "ann/2024-01.csv", "ann/Loved Tracks.csv"], {"ann"}),
        (["7.csv", "2019.csv"], {"7", "2019"}),
        (["data/scrobbles.csv", "data/banned.csv"], {"all"}),
    ],
)
def test_a_file_belongs_to_the_last_name_in_its_path_that_could_be_a_persons(write, names, users):
    assert plays_by_user(write(zipped(dict.fromkeys(names, BARE)), "all.zip")).keys() == users


def test_files_of_one_name_that_are_given_together_belong_to_their_folders(write):
    names = ["ann/scrobbles.csv", "bob/scrobbles.csv", "2023/cat.csv", "2024/cat.csv", "x/dan.csv"]
    histories = read_together([write(BARE, name) for name in names])
    assert [each.files[0].owner for each in histories] == ["ann", "bob", "cat", "cat", "dan"]


def test_apples_daily_counts_repeat_its_activity(write, data):
    names = ["apple-play-activity.csv", "apple-daily-tracks.csv"]
    files = {name: (data / "reported" / name).read_bytes() for name in names}
    assert plays_by_user(write(zipped(files), "ann.zip")) == {"ann": 2}


def test_deezers_workbook_is_one_persons_listening(rows):
    noon = datetime.fromisoformat("2024-03-05 12:00")
    sheets = {
        "1_creationData": [["Email", "Date"], ["a@example.org", noon]],
        "8_favoriteSong": [["Song Title", "Artist", "Date"], ["Up", "Muse", noon]],
        "10_listeningHistory": [
            ["Song Title", "Artist", "ISRC", "Listening Time", "Date", "Platform Name"],
            ["Amber", 311, "X", 200, noon],
            ["Up", "Muse", "X", 4, noon, "web"],
        ],
    }
    found = rows(workbook(**sheets), "user", "artist", "time", name="ann.xlsx")
    assert found == [("ann", "311", 1_709_640_000)]


def test_a_table_is_found_on_any_sheet(write):
    path = write(workbook(Notes=[["Ask Ann"]], Bands=[["Artist"], ["Earth, Wind"]]), "a.xlsx")
    assert read_table(path, {"artist": []}, ["artist"]).rows() == [("Earth, Wind",)]
    headings, table = every_column(path, {"artist": []}, ["artist"])
    assert (headings, table.to_dicts()) == (["Artist"], [{"column 1": "Earth, Wind"}])


READ_UNDER_A_CAP = """
import re, resource, sys
from pathlib import Path
from firstspin.errors import TooLargeError
from firstspin.readers import read
import openpyxl

in_use = int(re.search(r"VmData:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (in_use + (100 << 20),) * 2)
for path in sys.argv[1:]:
    try:
        read(path)
    except TooLargeError as error:
        print(error)
try:
    bytearray(101 << 20)
except MemoryError:
    print("The cap holds.")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_a_workbook_that_expands_too_far_is_refused_within_100_mb(write):
    with zipfile.ZipFile(io.BytesIO(workbook())) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    namespace = f'xmlns="{SHEET_MAIN_NS}"'
    files["strings.xml"] = f"<sst {namespace}><si><t>{'a' * 100_000}</t></si></sst>"
    files["[Content_Types].xml"] = files["[Content_Types].xml"].replace(
        b"</Types>",
        b'<Override PartName="/strings.xml" ContentType="%b"/></Types>' % SHARED_STRINGS.encode(),
    )
    sheets = {  # each stands for more than the cap
        "long": f"<row><c t='str'><v>{'a' * 110_000_000}</v></c></row>",
        "wide": "".join(f'<row r="{n}"><c r="XFD{n}"><v>1</v></c></row>' for n in range(1, 9_999)),
        "deep": '<row r="2000000000"><c><v>1</v></c></row>',
        "shared": '<row><c t="s"><v>0</v></c></row>' * 9_999,
    }
    paths = []
    for name, rows in sheets.items():
        files["xl/worksheets/sheet1.xml"] = (
            f"<worksheet {namespace}><sheetData>{rows}</sheetData></worksheet>"
        )
        paths.append(write(zipped(files), f"{name}.xlsx"))

    command = [sys.executable, "-c", READ_UNDER_A_CAP, *paths]
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert re.findall(r"(\w+)\.xlsx expands past the limit", said) == list(sheets)
    assert said.endswith("The cap holds.\n")
