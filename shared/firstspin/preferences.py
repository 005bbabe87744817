"""The product's limits, how texts are compared, and what makes a like."""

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
    """A stable 63-bit digest, which fits a signed integer."""
    return xxh3_64_intdigest(text.encode()) >> 1


def is_liked(plays: int, like_after: int = LIKE_AFTER_PLAYS) -> bool:
    """Whether this many plays of an artist make a like.

    >>> is_liked(5), is_liked(6)
    (False, True)
    """
    return plays > like_after
