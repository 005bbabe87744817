"""What makes two names one artist, two reports one listen, and plays a like."""

import unicodedata
from functools import lru_cache

from xxhash import xxh3_64_intdigest

LIKE_AFTER_PLAYS = 5
GENERIC_AVATAR_USERS = 20  # a picture that this many share is a site's default
MAX_NAME_LENGTH = 1_000
MAX_PLAYS = 1_000_000_000
MAX_SECONDS_AHEAD = 86_400  # a client whose time zone is wrong still gets through


def tidy(name: str) -> str:
    """The form in which a name is shown. Some taggers pad names with NUL."""
    return name.replace("\0", "").strip()


@lru_cache(maxsize=1 << 16)
def fold(name: str) -> str:
    """The form in which names are compared.

    >>> fold(" Ｓigur RÓS ") == fold("sigur rós")
    True
    """
    return tidy(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold()))


def identity(name: str, operator_id: str | None = None) -> str:
    """What an artist or a track is known by: the operator's id, or else its folded name.

    >>> identity("Nirvana") == identity("NIRVANA") != identity("Nirvana", "uk-1967")
    True
    """
    return f"#{operator_id}" if operator_id else f"={fold(name)}"


def mark(text: str) -> int:
    """A stable 63-bit digest, which fits Redis's compact sets of integers."""
    return xxh3_64_intdigest(text.encode()) >> 1


def listen_mark(
    listen_id: str | None, listened_at: float | None, artist: str, track: str, origin: str
) -> int:
    """The same number for every report of one listen of one user.

    `artist` and `track` are identities. `origin` says where the report came from, and only
    matters when there is nothing else to go by.

    >>> listen_mark(None, 60.0, "=air", "", "row 1") == listen_mark(None, 60, "=air", "", "row 2")
    True
    >>> listen_mark(None, None, "=air", "", "row 1") == listen_mark(None, None, "=air", "", "row 2")
    False
    """
    if listen_id:
        return mark(f"i{listen_id}")
    if listened_at is not None:
        return mark(f"t{round(listened_at * 1e6)} {len(artist)}{artist}{track}")
    return mark(f"o{origin}")


def is_liked(plays: int, like_after: int = LIKE_AFTER_PLAYS) -> bool:
    """Whether this many plays of an artist make a like.

    >>> is_liked(5), is_liked(6)
    (False, True)
    """
    return plays > like_after
