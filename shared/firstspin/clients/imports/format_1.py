"""Recognises what was replayed into a store of format 1, which kept only a digest of the bytes."""

import re
from collections.abc import Collection, Iterator
from itertools import accumulate
from pathlib import Path

from xxhash import xxh3_128

from firstspin.preferences import mark
from firstspin.readers import History
from firstspin.readers.owners import is_side_file, may_list_music, stem
from firstspin.readers.rows import Rows
from firstspin.readers.sources import BLOCK_BYTES, InputFile

MAX_BYTES_HELD = 256 << 20
MAX_BYTES_HASHED = 8 << 30
_NAMED_BY_A_SERVICE = re.compile(
    r"(/(MyData|Spotify [\w ]+|listens(/\d+)+\.jsonl|(Streaming_?History|endsong_)[^/]*"
    r"|\.scrobbler\.log))+$"
)

Lines = dict[Rows, range]  # the lines that each file had
_ALL = range(2**32)


def origin(digest: str) -> str:
    """How the gateway names the import that has this Idempotency-Key."""
    return f"{mark(digest):x}"


def was_replayed(history: History, origins: Collection[str]) -> bool:
    """Whether this very input was replayed into format 1.

    Its digest is also worked out as it was then. That version had another rule for which user a
    file belongs to, and it read an export's side files and playlists as listening.
    """
    if not origins or origin(history.digest) in origins:
        return bool(origins)
    passed_over = [source for source, _ in history.passed_over]
    sides = [source for source in passed_over if is_side_file(source.path)]
    lists = [each for each in passed_over if each not in sides and may_list_music(each.file_path)]
    choices = [sides, sides + lists] if lists else [sides]
    return any(origin(_digest_then(history, others)) in origins for others in choices)


def _digest_then(history: History, others: list[InputFile]) -> str:
    """As format 1 worked it out, if it read these files beside those that are read today."""
    owners: list[tuple[InputFile, str | None]] = [(source, _owner(source)) for source in others]
    for file in history.files:
        owners.append((file.source, file.owner and (file.named_owner or _owner(file.source))))
    digest = _start(history)
    for source, owner in sorted(owners, key=lambda pair: str(pair[0])):
        digest.update(f"\0{history.options.user or owner}\0".encode())
        for chunk in source.chunks(BLOCK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


class EarlierStateSearch:
    """Tries what a file or folder could have been before it grew, until a digest is known."""

    def __init__(self, history: History) -> None:
        self._history, self._room = history, MAX_BYTES_HASHED
        # Whether finding nothing proves that the input is new. It does only for a single file of
        # lines, since no other input can be cut back to every earlier state.
        self.is_conclusive = [file.table.unit for file in history.files] == ["line"]
        self.is_conclusive &= history.files[0].source.sheet is None

    def longest_among(self, origins: Collection[str]) -> tuple[str, Lines] | None:
        """The digest and the lines of the longest earlier state that was replayed."""
        contents, held = {}, 0
        for file in self._history.files:
            contents[file] = content = bytearray()
            for chunk in file.source.chunks(BLOCK_BYTES):
                content += chunk
                if (held := held + len(chunk)) > MAX_BYTES_HELD:
                    self.is_conclusive = False
                    return None
        found = (state for state in self._states(contents) if origin(state[0]) in origins)
        return max(found, key=lambda state: sum(map(len, state[1].values())), default=None)

    def _states(self, contents: dict[Rows, bytearray]) -> Iterator[tuple[str, Lines]]:
        files = list(contents)
        labels = {file: f"\0{file.owner}\0".encode() for file in files}

        def joined(some: Collection[Rows]) -> bytes:
            return b"".join(labels[file] + contents[file] for file in files if file in some)

        by_age = sorted(files, key=_modified)
        for count in range(1, len(files)):
            for some in (by_age[:-count], files[:-count], files[: count - 1] + files[count:]):
                if not self._may_hash(len(content := joined({*some})) * 8):
                    return
                yield _after(_start(self._history), content), dict.fromkeys(some, _ALL)

        for file in reversed(by_age):
            place, others = files.index(file), dict.fromkeys(files, _ALL)
            digest, rest = _start(self._history), joined({*files[place + 1 :]})
            digest.update(joined({*files[:place]}) + labels[file])
            if file.table.unit != "line":
                continue
            lines = bytes(contents[file]).splitlines(keepends=True)
            top = digest.copy()
            for count, line in enumerate(lines, 1):  # rows were added at the end
                if not self._may_hash(2 * len(rest)):
                    return
                for last_line in {line, line.rstrip(b"\r\n")}:
                    yield _after(top, last_line, rest), others | {file: range(count + 1)}
                top.update(line)
            header = next((int(each["line"][0]) - 1 for each in file.frames() if len(each)), 0)
            digest.update(b"".join(lines[:header]))
            for count, start in enumerate(accumulate(map(len, lines)), 1):  # or at the top
                if count > header:
                    if not self._may_hash(
                        len(below := memoryview(contents[file])[start:]) + len(rest)
                    ):
                        return
                    yield (
                        _after(digest, below, rest),
                        others | {file: range(count + 1, len(lines) + 1)},
                    )

    def _may_hash(self, size: int) -> bool:
        self._room -= size
        self.is_conclusive &= self._room >= 0
        return self._room >= 0


def _start(history: History) -> xxh3_128:
    return xxh3_128(repr(sorted(history.options.columns.items())).encode())


def _after(digest: xxh3_128, *parts: bytes | memoryview) -> str:
    digest = digest.copy()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _owner(source: InputFile) -> str:
    return stem(_NAMED_BY_A_SERVICE.sub("", str(source)).rpartition("/")[2])


def _modified(file: Rows) -> float:
    return file.source.file.stat().st_mtime if isinstance(file.source.file, Path) else 0
