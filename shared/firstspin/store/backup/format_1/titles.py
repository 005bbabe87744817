"""Finds out which title a listen had, although format 1 kept none with it.

It kept a digest of each listen's time, artist and track, and up to 64 titles for each artist. So
trying those titles finds the track of a listen that had no id and came at a whole second. The
latest 50 listens of each user also have a short digest of their track alone, which is proof only
where no other title of the artist could have had it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from firstspin.preferences import identity, mark
from firstspin.store.backup.format_1.values import OldArtist, OldUser, Title

FEWEST_AFTER_EVICTION = 49  # an artist with fewer titles has never lost one

_NO_TRACK: dict[str, Title | None] = {"": None}


class Findings(NamedTuple):
    titles: dict[int, Title]  # by row of the history
    other_marks: set[int]  # those that no row's time, artist and title account for


class TitleFinder:
    def __init__(self, artists: Sequence[OldArtist], identities: Mapping[str, int]) -> None:
        self._known_as = defaultdict[int, list[str]](list)
        for known_as, artist in identities.items():
            self._known_as[artist].append(known_as)
        self._played = {each.number: _played(each.titles) for each in artists if each.titles}
        self._by_digest = {
            each.number: _by_short_digest(self._played[each.number])
            for each in artists
            if 0 < len(each.titles) < FEWEST_AFTER_EVICTION
        }

    def find(self, user: OldUser) -> Findings:
        titles: dict[int, Title] = {}
        rows_at = defaultdict[tuple[int, int], list[int]](list)
        for row, (artist, time) in enumerate(user.history.tolist()):
            rows_at[artist, time].append(row)
        recent = defaultdict[tuple[int, int], list[str]](list)
        for artist, digest, time in user.recent:
            if track := self._by_digest.get(artist, {}).get(digest):
                recent[artist, time].append(track)

        marks = set(user.marks.tolist())
        for moment, rows in rows_at.items():
            started = self._started(*moment, marks, recent.get(moment, []))
            titles |= {row: title for row, title in zip(rows, started, strict=False) if title}
        return Findings(titles, marks)

    def _started(
        self, artist: int, time: int, marks: set[int], recent: list[str]
    ) -> Iterator[Title | None]:
        """What was started in that second, with None for no track. Its marks are taken out."""
        for track, title in self._played.get(artist, _NO_TRACK).items():
            is_started = track in recent
            for known_as in self._known_as[artist]:
                digest = mark(f"t{time * 1_000_000} {len(known_as)}{known_as}{track}")
                if digest in marks:
                    marks.remove(digest)
                    is_started = True
            if is_started:
                yield title


def _played(titles: Iterable[Title]) -> dict[str, Title | None]:
    """By identity, each in its commonest spelling. The empty identity is for no track."""
    played = dict(_NO_TRACK)
    for title in sorted(titles, key=lambda title: -title.plays):
        if title.plays:
            played.setdefault(identity(title.title, title.operator_id), title)
    return played


def _by_short_digest(tracks: Iterable[str]) -> dict[int, str]:
    """Without the digests that two tracks share."""
    digests = {track: mark(track) % 2**16 for track in tracks}
    uses = Counter(digests.values())
    return {digest: track for track, digest in digests.items() if uses[digest] == 1}
