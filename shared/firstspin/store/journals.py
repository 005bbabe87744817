"""A journal is a capped stream of changes, by which a process keeps a copy exact."""

from dataclasses import dataclass
from secrets import token_bytes
from typing import Any, NamedTuple

from firstspin.store.transactions import Command


class Bookmark(NamedTuple):
    """The entry that follows a change. Its random stamp shows up a journal that was restored."""

    entry_id: bytes
    stamp: bytes


EMPTY = Bookmark(b"-", b"")
_FIRST_ID = b"1-0"  # entries are numbered, not timed, so a wrong clock does no harm


@dataclass(frozen=True)
class Journal:
    key: str
    most_kept: int
    most_read: int

    def note(self, change: bytes) -> list[Command]:
        add = ("XADD", self.key, "MAXLEN", "~", 2 * self.most_kept, "1-*")
        return [(*add, "change", change), (*add, "stamp", token_bytes(8))]

    def restart(self) -> list[Command]:
        """Make every follower read everything anew."""
        return [*self.note(b""), ("XTRIM", self.key, "MAXLEN", 1)]

    def read_end(self) -> Command:
        return ("XREVRANGE", self.key, "+", "-", "COUNT", 1)

    def end(self, reply: list[Any]) -> Bookmark:
        return _bookmark(reply[-1]) if reply else EMPTY

    def read_after(self, bookmark: Bookmark | None) -> Command:
        start = bookmark.entry_id if bookmark else "+"
        count = 2 * self.most_read + (bookmark != EMPTY)
        return ("XRANGE", self.key, start, "+", "COUNT", count)

    def changes(
        self, bookmark: Bookmark | None, reply: list[Any]
    ) -> tuple[list[bytes], Bookmark] | None:
        """The changes in the reply to `read_after`, and where they end.

        None if the bookmark is not in the journal. There may be more after `most_read` changes.
        """
        if bookmark == EMPTY and (not reply or reply[0][0] == _FIRST_ID):
            entries = reply
        elif reply and _bookmark(reply[0]) == bookmark:
            entries = reply[1:]
        else:
            return None
        return [fields[1] for _, fields in entries[::2]], self.end(reply)


def _bookmark(entry: list[Any]) -> Bookmark:
    entry_id, (_, stamp) = entry
    return Bookmark(entry_id, stamp)
