"""Finds artists by what a person has typed so far.

A name is indexed from the start of each of its words, as plain letters with no spaces. The letters
lie in one array for each position, so a few passes over whole arrays find every prefix, and leave
only a few candidates among which RapidFuzz measures typos.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from firstspin.arrays import Numbers
from firstspin.catalog.artists import Mask
from firstspin.names import artist_key

LETTERS = 32  # only this many of a name's letters are compared
WORDS = 8  # a query may begin at any of a name's first so many words
LETTERS_FOR_TYPOS = (4, 9)  # a query this long may have one typo, and two
SIFTED_LETTERS = 10
MOST_MEASURED = 1_000  # candidates for a typo; those with the most fans are kept
FROM_THE_START = 4  # a match at a name's start is worth as much as this many times the fans

Places = NDArray[np.intp]

_SIGNS_FOR_LETTERS = [(re.compile(r"(?<=[a-z])!(?=[a-z])"), "i"), (re.compile(r"\$"), "s")]
_WORD = re.compile("[a-z0-9]+")


class ArtistSearch:
    """
    >>> search = ArtistSearch()
    >>> search.put({0: ["The Beatles"], 1: ["Björk"], 2: ["Beach House"]})
    >>> fans, allowed = np.array([9, 5, 1]), np.ones(3, bool)
    >>> [search.find(typed, 5, fans, allowed) for typed in ("bea", "bjork", "hosue")]
    [[0, 2], [1], [2]]
    """

    def __init__(self) -> None:
        self._size = 0
        self._letters = np.zeros((LETTERS + 1, 0), np.uint8)  # zeros follow the end of a name
        self._artist = np.zeros(0, np.int32)
        self._is_start = np.zeros(0, np.bool_)

    def put(self, names: Mapping[int, Iterable[str]]) -> None:
        """Add artists that the index does not hold, each with its name and any aliases."""
        entries = [
            (letters, artist, is_start)
            for artist, own in names.items()
            for name in own
            for letters, is_start in _entries(name)
        ]
        if not entries:
            return
        texts, artists, are_starts = zip(*entries, strict=True)
        new = slice(self._size, self._size + len(entries))
        if new.stop > len(self._artist):
            room = (0, new.stop * 3 // 2 - len(self._artist))
            self._letters = np.pad(self._letters, ((0, 0), room))
            self._artist, self._is_start = np.pad(self._artist, room), np.pad(self._is_start, room)
        rows = np.array(texts, f"S{LETTERS}").view(np.uint8).reshape(-1, LETTERS)
        self._letters[:LETTERS, new] = rows.T
        self._artist[new], self._is_start[new], self._size = artists, are_starts, new.stop

    def remove(self, artists: Numbers) -> None:
        """The last entries move into the gaps, so the cost is little more than finding them."""
        is_gone = np.isin(self._artist[: self._size], artists)
        self._size -= int(is_gone.sum())
        gaps = np.flatnonzero(is_gone[: self._size])
        last = self._size + np.flatnonzero(~is_gone[self._size :])
        for array in (self._letters, self._artist, self._is_start):
            array[..., gaps] = array[..., last]

    def find(self, query: str, n: int, fans: Numbers, allowed: Mask) -> list[int]:
        """The best of the allowed artists: whole names, then beginnings, then typos."""
        found: dict[int, None] = {}
        for places in self._matches(query, fans, allowed):
            # An artist may match in several places, which is why more than n are taken.
            best = self._most_liked(places, fans, n * WORDS)
            found |= dict.fromkeys(self._artist[best].tolist())
            if len(found) >= n:
                break
        return list(found)[:n]

    def _matches(self, query: str, fans: Numbers, allowed: Mask) -> Iterator[Places]:
        """Groups of entries, each a worse match than the one before."""
        spellings = [letters for letters, is_start in _entries(query) if is_start]
        begun = [self._allowed(self._beginning_with(typed), allowed) for typed in spellings]
        for typed, places in zip(spellings, begun, strict=True):
            yield places[self._is_start[places] & (self._letters[len(typed)][places] == 0)]
        yield from begun
        for typed in spellings[-1:]:
            if typos := sum(len(typed) >= enough for enough in LETTERS_FOR_TYPOS):
                places = self._allowed(self._resembling(typed, typos), allowed)
                yield from self._by_typos(
                    typed, typos, self._most_liked(places, fans, MOST_MEASURED)
                )

    def _beginning_with(self, typed: bytes) -> Places:
        places = np.flatnonzero(self._letters[0, : self._size] == typed[0])
        for position in range(1, len(typed)):
            places = places[self._letters[position][places] == typed[position]]
        return places

    def _resembling(self, typed: bytes, typos: int) -> Places:
        """The entries that might be within `typos` of what was typed, found by a quick test.

        Each typo loses one letter at most, and moves the others by one position at most.
        """
        sifted = typed[:SIFTED_LETTERS]
        letters_met = np.zeros(self._size, np.uint8)
        for position, letter in enumerate(sifted):
            nearby = self._letters[max(position - typos, 0) : position + typos + 1, : self._size]
            letters_met += (nearby == letter).any(axis=0).view(np.uint8)
        return np.flatnonzero(letters_met >= len(sifted) - typos)

    def _by_typos(self, typed: bytes, typos: int, places: Places) -> Iterator[Places]:
        """Fewer typos first, and among those a whole name before a beginning."""
        names = np.ascontiguousarray(self._letters[:LETTERS, places].T).view(f"S{LETTERS}").ravel()

        def distances(length: int) -> NDArray[np.int32]:
            beginnings = names.astype(f"S{length}").tolist()
            return np.ravel(cdist([typed], beginnings, scorer=OSA.distance, score_cutoff=typos))

        whole = distances(LETTERS)
        begun = np.min([distances(len(typed) + more) for more in range(-typos, typos + 1)], axis=0)
        for count in range(1, typos + 1):
            yield places[(whole == count) & self._is_start[places]]
            yield places[begun == count]

    def _allowed(self, places: Places, allowed: Mask) -> Places:
        artists = self._artist[places]
        return places[(artists < len(allowed)) & allowed.take(artists, mode="clip")]

    def _most_liked(self, places: Places, fans: Numbers, n: int) -> Places:
        """The `n` entries with the most fans, in order. Ties go to the lower artist number."""
        artists = self._artist[places]
        worth = (fans[artists] + np.int64(1)) * np.where(self._is_start[places], FROM_THE_START, 1)
        order = artists - (worth << 32)
        best = np.argpartition(order, n)[:n] if len(order) > n else np.arange(len(order))
        return places[best[np.argsort(order[best])]]


def _entries(name: str) -> list[tuple[bytes, bool]]:
    """The letters from each word on, and whether that is the name's start, give or take "The".

    >>> _entries("The B-52’s")
    [(b'theb52s', True), (b'b52s', True), (b'52s', False)]
    """
    key = artist_key(name)
    plain = anyascii(key).lower()
    spelled = plain.replace("'", "").replace("&", " and ").replace(" + ", " and ")
    for sign, letter in _SIGNS_FOR_LETTERS:
        spelled = sign.sub(letter, spelled)
    words = _WORD.findall(spelled) or key.split()  # as for the band !!!
    return [
        (
            "".join(words[first:]).encode(errors="replace")[:LETTERS],
            first == 0 or (first == 1 and words[0] == "the"),
        )
        for first in range(min(len(words), WORDS))
    ]
