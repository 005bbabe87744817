"""A catalogue from the tags of a folder's music files."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote

import polars as pl
from tinytag import TinyTag, TinyTagException

from firstspin.catalog.entries import MAX_OTHER_NAMES, MAX_SECONDS
from firstspin.errors import InputError
from firstspin.names import artist_key, guests, lead_artist, title_key
from firstspin.preferences import MAX_NAME_LENGTH, tidy
from firstspin.readers.catalog.cells import ADVISORIES
from firstspin.readers.catalog.rows import SCHEMA, CatalogRows

_ADVISORY_TAGS = ("itunesadvisory", "rtng", "explicit")
_UNSUPPORTED_AUDIO = {".aac", ".ape", ".dff", ".dsf", ".mka", ".mpc", ".tta", ".webm", ".wv"}


class _SkippedError(Exception):
    """The message completes "files ..."."""


def read_music_folder(
    folder: Path, uri_prefix: str | None = None, advance: Callable[[int], object] = lambda _: None
) -> CatalogRows:
    """A row for each track, whose URI is the file's own, or its path after `uri_prefix`."""
    folder = folder.resolve()
    rows: dict[tuple[str, str], dict[str, object]] = {}
    skipped = defaultdict(list)
    for file in _music_files(folder, lambda error: skipped["unreadable"].append(error.filename)):
        advance(1)
        path = os.fsencode(file.relative_to(folder).as_posix())
        try:
            row = _row(file)
            known_as = artist_key(str(row["artist"])), title_key(str(row["track"]))
            if known_as in rows:
                raise _SkippedError("repeating another file's artist and title")
        except _SkippedError as reason:
            skipped[str(reason)].append(path.decode(errors="replace"))
        else:
            uri = f"{uri_prefix.removesuffix('/')}/{quote(path)}" if uri_prefix else file.as_uri()
            rows[known_as] = row | {"uri": uri}
    if not rows:
        raise InputError(f"{folder} holds no music file with an artist and a title in its tags.")
    return CatalogRows(pl.DataFrame(list(rows.values()), SCHEMA), skipped=dict(skipped))


def _music_files(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """In the same order on every read. Links are followed, and hidden names passed over."""
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = sorted(
            name
            for name in folders
            if not _is_hidden(name) and Path(parent, name).resolve() not in visited
        )
        for file in (Path(parent, name) for name in sorted(files) if not _is_hidden(name)):
            if TinyTag.is_supported(file) or file.suffix.lower() in _UNSUPPORTED_AUDIO:
                yield file


def _is_hidden(name: str) -> bool:
    """A name that starts with several dots, like "...And Justice for All", is a title."""
    return name.startswith(".") and not name.startswith("..")


def _row(file: Path) -> dict[str, object]:
    try:
        if not file.is_file():  # opening a pipe would wait for ever
            raise _SkippedError("unreadable")
        tag = TinyTag.get(file)
    except (TinyTagException, OSError):
        raise _SkippedError("unreadable") from None

    def values(name: str) -> list[str]:
        given = [getattr(tag, name, None), *tag.other.get(name, ())]
        return [text for value in given if value and (text := tidy(value))]

    credit, *others = _without_joined(values("artist")) or values("albumartist") or [""]
    artist, title = lead_artist(credit), next(iter(values("title")), "")
    if artist is None or not title_key(title):
        raise _SkippedError("with no artist or title")
    others = [name for name in guests(credit) + others if artist_key(name) != artist_key(artist)]
    genres = [part.strip() for genre in values("genre") for part in re.split("[;|]", genre)]
    if max(map(len, [credit, title, *others, *genres, *values("album")])) > MAX_NAME_LENGTH:
        raise _SkippedError(f"with a name of over {MAX_NAME_LENGTH:,} characters")
    advisories = [value.lower() for name in _ADVISORY_TAGS for value in values(name)]
    return {
        "artist": artist,
        "aliases": [],
        "tags": list(filter(None, genres)),
        "track": title,
        "album": next(iter(values("album")), None),
        "duration": tag.duration if 0 < (tag.duration or 0) <= MAX_SECONDS else None,
        "explicit": ADVISORIES.get(advisories[0]) if advisories else None,
        "featured": list(dict.fromkeys(others))[:MAX_OTHER_NAMES],
    }


def _without_joined(names: list[str]) -> list[str]:
    """Some taggers write both a list of artists and the credit that joins them.

    >>> _without_joined(["Queen & David Bowie", "Queen", "David Bowie"])
    ['Queen', 'David Bowie']
    """
    names = list(dict.fromkeys(names))[:MAX_OTHER_NAMES]
    return [name for name in names if sum(other in name for other in names if other != name) < 2]
