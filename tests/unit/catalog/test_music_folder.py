import os

import msgspec
import pytest

from firstspin.clients.catalog import catalog_entries
from firstspin.errors import InputError
from firstspin.readers.catalog import read_music_folder
from tests.support.music import write_flac


def test_tags_become_an_artist_s_tracks(tmp_path):
    file = tmp_path / "Nas" / "...And More" / "01 #1.FLAC"
    write_flac(
        file, 210, artist="Nas feat. AZ", title="One", album="It", genre="Rap; NY", itunesadvisory=1
    )
    track = {"title": "One", "album": "It", "duration": 210, "explicit": True, "featured": ["AZ"]}
    assert msgspec.to_builtins(catalog_entries(read_music_folder(tmp_path).rows)) == [
        {"artist": "Nas", "tags": ["Rap", "NY"], "tracks": [track | {"uri": file.as_uri()}]}
    ]
    served = read_music_folder(tmp_path, "https://radio.example/m/").rows["uri"].item()
    assert served == "https://radio.example/m/Nas/...And%20More/01%20%231.FLAC"


@pytest.mark.parametrize(
    ("tags", "artist", "featured"),
    [
        ({"artist": ["Queen", "Bowie"]}, "Queen", ["Bowie"]),
        ({"artist": "Queen & Bowie", "artists": ["Queen", "Bowie"]}, "Queen", ["Bowie"]),
        ({"artist": "Simon & Garfunkel"}, "Simon & Garfunkel", []),
        ({"artist": "Low", "albumartist": "Various Artists"}, "Low", []),
        ({"albumartist": "Low"}, "Low", []),
    ],
)
def test_a_track_belongs_to_its_lead_artist(tmp_path, tags, artist, featured):
    write_flac(tmp_path / "a.flac", title="One", **tags)
    assert read_music_folder(tmp_path).rows["artist", "featured"].row(0) == (artist, featured)


def test_every_music_file_is_read_or_named(tmp_path):
    for name in ("a.flac", "b.flac", "._a.flac", os.fsdecode(b"\xe9.flac")):
        write_flac(tmp_path / name, artist="Low", title="Words")
    write_flac(tmp_path / "c.flac", artist="Unknown Artist", title="Track 1")
    (tmp_path / "d.flac").write_text("not music")
    (tmp_path / "cover.jpg").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "e.mp3")
    read = read_music_folder(tmp_path)
    assert len(read.rows) == 1
    assert read.skipped == {
        "repeating another file's artist and title": ["b.flac", "\ufffd.flac"],
        "with no artist or title": ["c.flac"],
        "unreadable": ["d.flac", "e.mp3"],
    }


def test_a_folder_without_music_is_refused(tmp_path):
    with pytest.raises(InputError, match="no music file"):
        read_music_folder(tmp_path)
