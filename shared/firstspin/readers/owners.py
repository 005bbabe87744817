"""Whose listening a file is when its rows do not say, and which files of an export are not any."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

_EXTENSIONS = re.compile(r"(?<=.)(\.scrobbler)?(\.[a-z]{3,7})?(\.gz)?$", re.IGNORECASE)
# Names that a service or a habit chose, and which say nothing of whose a file or folder is.
_WORDS = (
    "account|activity|and|apple|audio|backup|csv|daily|data|deezer|downloads?|endsong|exports?|"
    "extended|fm|history|itunes|json|last|library|listenbrainz|listening|listens|logs?|maloja|"
    "media|music|my|new|old|page|part|plays?|played|recent|rockbox|scrobbler|scrobbles|services|"
    "spotify|streaming|streams|takeout|tidal|top|artists|tracks|video|watch|youtube"
)
_IMPERSONAL = re.compile(
    rf"[\W\d_]*((?:{_WORDS})[\W\d_]*)+|\d{{4}}([-_]\d\d){{1,2}}", re.IGNORECASE
)
_YEAR = re.compile(r"(19[7-9]|20[0-4])\d")
_SIDE_FILE = re.compile(
    r"[\W\d_]*(my|your|apple music|lastfm)?[\W_]*"
    r"(loved|loves|banned|blocked|disliked|liked|likes|favou?rites?|saved|feedback|pinned)"
    r"[\W_]*(tracks?|songs?|artists?|albums?|playlists?)?[\W\d_]*|.* library (tracks|activity)",
    re.IGNORECASE,
)
_LIST_OF_MUSIC = re.compile(
    r"(?i)(?<![a-z])(playlists?|library|offline|favou?rites?|search(es)?|apple music -)(?![a-z])"
)
_MONTHS = "january|february|march|july|september|october|november|december"
_MONTHS_AND_NAMES = "april|may|june|august"
# What a browser, a file manager or a Last.fm exporter adds to a person's name.
_ADDED_TO_A_NAME = re.compile(r"(?i)(?<=.)( \(\d\)|( -)? copy)$|^scrobbles-(.+)-\d{10}$")


def stem(name: str) -> str:
    return _EXTENSIONS.sub("", name, count=1)


def is_impersonal(name: str) -> bool:
    return bool(_IMPERSONAL.fullmatch(name))


def is_side_file(path: PurePosixPath) -> bool:
    """Whether a member of an export lists what was loved, banned or saved, and not played."""
    return len(path.parts) > 1 and bool(_SIDE_FILE.fullmatch(stem(path.name)))


def may_list_music(path: PurePosixPath) -> bool:
    """Whether a member of an export has a name like playlists/trip.csv or offline_tracks.csv."""
    name = stem(path.name)
    is_named = _LIST_OF_MUSIC.search(name) and not is_impersonal(name)
    return len(path.parts) > 1 and bool(is_named or path.parts[1:-1][-1:] == ("playlists",))


def could_be_people(names: Sequence[str]) -> list[str]:
    """Leaves out names such as Sheet1, 2024 and March."""
    other = rf"(?i)(sheet|tabelle|feuil|hoja)?[\W\d]*|({_MONTHS}|{_MONTHS_AND_NAMES})[\W\d]*"
    return [name for name in names if not is_impersonal(name) and not re.fullmatch(other, name)]


def owners(paths: Sequence[PurePosixPath]) -> list[str]:
    """For each path, the last of its parts that could be a person's name, or else the first.

    >>> owners([PurePosixPath(path) for path in ["a.zip/ann/scrobbles.csv", "a.zip/bob.csv"]])
    ['ann', 'bob']
    """
    parts = [*map(_parts, paths)]
    last_parts = [each[-1] for each in parts]
    # 2019 is a year, unless other files are named by numbers that can only be users'.
    dates = [_YEAR.pattern] * all(_YEAR.fullmatch(n) for n in last_parts if n.isdecimal())
    # April is a person, unless other files are named after months that are not.
    if any(re.fullmatch(_MONTHS, name, re.IGNORECASE) for name in last_parts):
        dates += [_MONTHS, _MONTHS_AND_NAMES]

    def is_personal(part: str) -> bool:
        return not is_impersonal(part) and not re.fullmatch("|".join(dates), part, re.IGNORECASE)

    names = [[first, *filter(is_personal, others)] for first, *others in parts]
    folders = defaultdict(set)
    for each in names:
        folders[each[-1]].add(tuple(each[1:-1]))
    # A name that recurs in several people's folders is not a person's either.
    return [
        each[-2] if len(each) > 2 and len(folders[each[-1]] - {()}) > 1 else each[-1]
        for each in names
    ]


def _parts(path: PurePosixPath) -> list[str]:
    """The parts of a path without their extensions, down to the last that a person could choose."""
    parts = [re.sub(r"(?i)\.(zip|xlsx)$", "", folder) for folder in path.parent.parts]
    name = stem(path.name)
    if "Takeout" in parts:  # Google names all that is in it, in the account's language
        return parts[: parts.index("Takeout") + 1]
    if len(parts) > 1 and _YEAR.fullmatch(parts[-1]) and re.fullmatch(r"\d\d?", name):
        return parts[:-1]  # a year and a month, as in 2024/3.jsonl
    return [*parts, _ADDED_TO_A_NAME.sub(r"\3", name) if parts else name]
