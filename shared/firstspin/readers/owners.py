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


def stem(name: str) -> str:
    return _EXTENSIONS.sub("", name, count=1)


def is_impersonal(name: str) -> bool:
    return bool(_IMPERSONAL.fullmatch(name))


def is_side_file(path: PurePosixPath) -> bool:
    """Whether a member of an export lists what was loved, banned or saved, and not played."""
    return len(path.parts) > 1 and bool(_SIDE_FILE.fullmatch(stem(path.name)))


def owners(paths: Sequence[PurePosixPath]) -> list[str]:
    """For each path, the last of its parts that could be a person's name, or else the first.

    >>> owners([PurePosixPath(path) for path in ["a.zip/ann/scrobbles.csv", "a.zip/bob.csv"]])
    ['ann', 'bob']
    """
    parts = [[_bare(part) for part in path.parent.parts] + [stem(path.name)] for path in paths]
    # Among files that are named by users' numbers, 2019 is a user too.
    numbers = [each[-1] for each in parts if each[-1].isdecimal() and not _is_month(each)]
    has_years = all(map(_YEAR.fullmatch, numbers))

    def personal(each: list[str]) -> list[str]:
        return each[:1] + [
            part
            for part in each[1 : -1 if _is_month(each) else None]
            if not (is_impersonal(part) or (has_years and _YEAR.fullmatch(part)))
        ]

    names = [*map(personal, parts)]
    folders = defaultdict(set)
    for each in names:
        folders[each[-1]].add(tuple(each[1:-1]))
    # A name that recurs in several people's folders is not a person's either.
    return [
        each[-2] if len(each) > 2 and len(folders[each[-1]] - {()}) > 1 else each[-1]
        for each in names
    ]


def _bare(folder: str) -> str:
    return re.sub(r"(?i)\.(zip|xlsx)$", "", folder)


def _is_month(parts: list[str]) -> bool:
    """As in 2024/3.jsonl."""
    return len(parts) > 2 and bool(_YEAR.fullmatch(parts[-2]) and re.fullmatch(r"\d\d?", parts[-1]))
