"""Whom a credit names, and which spellings are one artist or one title.

Joining two artists is worse than splitting one, as an alias in the catalogue mends a split. So
"&", "and", commas, "vs" and "with" never cut a name, and accents and a leading "The" count.
"""

import re
import unicodedata
from functools import lru_cache

CACHED_NAMES = 1 << 16

# The joiners U+200C and U+200D shape Persian letters and emoji, so a shown name keeps them.
_STRAY = re.compile("[\0\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_INVISIBLE = re.compile(
    f"{_STRAY.pattern}|[\x01-\x08\x0e-\x1b\x7f\u034f\u180e\u200c\u200d\ufe00-\ufe0f]"
)
_PLAIN_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚‛ʻʼʹ′`´＇｀", "'")
    | dict.fromkeys("“”„‟″", '"')
    | dict.fromkeys("‐‑‒–—―−⁃", "-")
)
_TRAILING_THE = re.compile(r"(.+), ?(the)", re.IGNORECASE)
_BEFORE_GUESTS = re.compile(
    r"""
      [\s(\[（] (?: (?:feat|ft)[.:] | featuring[\s:] | duet\swith\s ) \s* (?=[^\s)\]])
    | [\s(\[（] (?<!little\s) (?:feat|ft) \s+ (?!and\s) (?=[^\s&)\]])  # not Little Feat
    | [(\[（] with \s
    | (?<=\w) (?<!&amp) (?: ; | \s• ) \s+ (?=\w)  # how taggers and players join a list of artists
    """,
    re.IGNORECASE | re.VERBOSE,
)
_BETWEEN_GUESTS = re.compile(r"[,;•] | & | (?:feat|ft)\.? ", re.IGNORECASE)
_LENGTH_IN_FEET = re.compile(r"\d+ ft\b", re.IGNORECASE)  # as in the band 10 Ft. Ganja Plant
# What players and taggers write where they know of no artist, without any brackets around it.
NOBODY = frozenset(
    {
        "unknown",
        "unknown artist",
        "no artist",
        "untagged",
        "various artists",
        "artista desconhecido",
        "artista desconocido",
        "artista sconosciuto",
        "artiste inconnu",
        "nieznany wykonawca",
        "okänd artist",
        "onbekende artiest",
        "unbekannter interpret",
        "unbekannter künstler",
        "неизвестный исполнитель",
        "不明なアーティスト",
        "未知艺术家",
    }
)


@lru_cache(maxsize=CACHED_NAMES)
def lead_artist(credit: str) -> str | None:
    """The artist for whom a credit counts, as the name is shown. None if it names nobody.

    >>> lead_artist("Rihanna feat. JAY-Z"), lead_artist("Beatles, The"), lead_artist("[unknown]")
    ('Rihanna', 'The Beatles', None)
    >>> lead_artist("Earth, Wind & Fire"), lead_artist("Little Feat")
    ('Earth, Wind & Fire', 'Little Feat')
    """
    name, _ = _split_credit(credit)
    key = title_key(name)
    if not key or key.strip("[]<>()") in NOBODY:
        return None
    return _with_the_in_front(name)


def guests(credit: str) -> list[str]:
    """Those whom a credit names after its lead artist.

    >>> guests("Rihanna (feat. JAY-Z, Bono & The Edge)"), guests("Little Feat")
    (['JAY-Z', 'Bono', 'The Edge'], [])
    """
    others = _split_credit(credit)[1].strip(")]）")
    return [name for part in _BETWEEN_GUESTS.split(others) if (name := part.strip())]


@lru_cache(maxsize=CACHED_NAMES)
def artist_key(name: str) -> str:
    """The form in which artists' names are compared. It leaves any guests in the name.

    >>> artist_key("B‐52’s, The") == artist_key("the b-52's")
    True
    """
    return _with_the_in_front(title_key(name))


@lru_cache(maxsize=CACHED_NAMES)
def title_key(title: str) -> str:
    """The form in which titles are compared.

    >>> title_key("Don’t  Stop") == title_key("DON'T STOP")
    True
    """
    plain = _INVISIBLE.sub("", title).replace("`", "'")
    if not plain.isascii():
        # Punctuation goes first too, because normalising turns ´ into a space and an accent.
        plain = unicodedata.normalize("NFKC", plain.translate(_PLAIN_PUNCTUATION))
        plain = unicodedata.normalize("NFKC", plain.casefold()).translate(_PLAIN_PUNCTUATION)
    return " ".join(plain.lower().split())


def _split_credit(credit: str) -> tuple[str, str]:
    """The lead artist, and the text that names the guests."""
    name = _STRAY.sub("", credit).strip()
    marker = None if _LENGTH_IN_FEET.match(name) else _BEFORE_GUESTS.search(name)
    if marker and (lead := name[: marker.start()].rstrip().removesuffix(" -").rstrip(" ,")):
        return lead, name[marker.end() :]
    return name, ""


def _with_the_in_front(name: str) -> str:
    sorted_form = _TRAILING_THE.fullmatch(name)
    return f"{sorted_form[2]} {sorted_form[1].rstrip()}" if sorted_form else name
