"""Folders and archives."""

import gzip
import io
import zipfile

import polars as pl
import pytest

from firstspin.errors import InputError, TooLargeError
from firstspin.readers import ReadOptions, playcounts, read

BARE = "artist,plays\nAir,6\n"


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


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
    [("a.xlsx", "save it as CSV"), ("a.tar.gz", "unpacked first"), ("a.zip", "not a zip file")],
)
def test_other_containers_are_named(write, name, cause):
    with pytest.raises(InputError, match=cause):
        read(write(BARE, name))
