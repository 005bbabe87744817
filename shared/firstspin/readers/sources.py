"""The files behind a path: itself, or what a folder or an archive holds."""

import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import cast

import numpy as np

from firstspin.errors import InputError, TooLargeError
from firstspin.readers.options import ReadOptions
from firstspin.readers.workbooks import sheets_as_csv

# Two pieces of text. Joining them is a large copy, which is left to the thread that reads them.
Block = tuple[bytes, bytes | memoryview]

BLOCK_BYTES = 16 << 20
HEAD_BYTES = 128 << 10
MAX_LINE_BYTES = 16 << 20
MAX_LINES_IN_ROW = 50
ALWAYS_EXPANDS_TO = 32 << 20  # a small archive is harmless at any ratio

# What lies beside listening in a fetched folder, a public data set or a service's export.
_NOT_LISTENING = re.compile(
    r"(^|/)(\.(?!scrobbler\.log)|~\$|__MACOSX/|avatars/|(groups|catalog|catalogue|readme)(\.|$)"
    r"|(artists|tags|user_friends|user_tagged.*)\.dat$)|\.(jpe?g|png|gif|webp|pdf|html|md)$",
    re.IGNORECASE,
)
# A password, or an unknown compression, raises RuntimeError.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)


class UnrecognisedError(InputError):
    """A file in no known layout, which a folder may hold beside the ones that matter."""


@dataclass(frozen=True)
class InputFile:
    """A file on disk, a member of an archive, or a sheet of a workbook."""

    file: Path | zipfile.Path
    path: PurePosixPath  # from the file or folder that was named, with that name first
    options: ReadOptions
    sheet: bytes | None = field(
        default=None, repr=False
    )  # as CSV, if this is a sheet of a workbook
    title: str = ""  # of the sheet, if the workbook has several. It ends `path`.

    def __str__(self) -> str:
        return _printable(self.path)

    @property
    def file_path(self) -> PurePosixPath:
        """As `path`, without the title of a sheet."""
        return PurePosixPath(str(self).removesuffix(f"/{self.title}") if self.title else str(self))

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path.name.lower().removesuffix(".gz")).suffix

    @property
    def is_member(self) -> bool:
        """Whether it was found in a folder or an archive, not named itself."""
        return len(self.path.parts) > 1

    @property
    def is_plain(self) -> bool:
        return isinstance(self.file, Path) and self.path.suffix.lower() != ".gz"

    def beside(self, name: str) -> "InputFile | None":
        file = cast("Path", self.file).parent / name  # a zip's member has a parent too
        return replace(self, file=file, path=self.path.with_name(name)) if file.exists() else None

    def chunks(self, size: int) -> Iterator[bytes]:
        """The content, expanded and in UTF-8."""
        chunks = self._expanded(size)
        first = next(chunks, b"")
        is_utf16 = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if is_utf16 else self.options.encoding
        if encoding is None or self.sheet is not None:
            yield from chain([first], chunks)
            return
        try:
            yield from map(str.encode, codecs.iterdecode(chain([first], chunks), encoding))
        except UnicodeError as error:
            raise InputError(f"{self} is not {encoding} text.") from error

    def head(self) -> bytes:
        return next(self.chunks(HEAD_BYTES), b"").removeprefix(codecs.BOM_UTF8)

    def whole(self) -> bytearray:
        content = bytearray()
        for chunk in self.chunks(BLOCK_BYTES):
            content += chunk if content else chunk.removeprefix(codecs.BOM_UTF8)
            if len(content) > self.options.max_document_bytes:
                raise TooLargeError(
                    f"{self} is over {self.options.max_document_bytes:,} bytes, the limit for a "
                    "file that must be read whole."
                )
        return content

    def blocks(self) -> Iterator[Block]:
        """Whole lines, each ending in a line feed."""
        held = b""
        for number, chunk in enumerate(self.chunks(BLOCK_BYTES)):
            chunk = chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
            if b"\r" in chunk or held.endswith(b"\r"):
                held, chunk = b"", (held + chunk).replace(b"\r\n", b"\n")
                chunk = chunk[:-1].replace(b"\r", b"\n") + chunk[-1:]  # its LF may come next
            if end := _end_of_rows(chunk, held.count(b'"')):
                yield held, memoryview(chunk)[:end]
                held = b""
            held += chunk[end:]
            if len(held) > MAX_LINE_BYTES:
                raise TooLargeError(f"{self} has a line of over {MAX_LINE_BYTES:,} bytes.")
        if held:
            yield held.rstrip(b"\r\n"), b"\n"

    def not_utf8(self) -> str:
        return f"{self} is not UTF-8 text: save it as UTF-8, or name its --encoding."

    def _expanded(self, size: int) -> Iterator[bytes]:
        if self.sheet is not None:
            yield from (self.sheet[at : at + size] for at in range(0, len(self.sheet), size))
            return
        with _unpacking(self.path), self.file.open("rb") as stored:
            if isinstance(self.file, zipfile.Path) or self.is_plain:
                yield from iter(lambda: stored.read(size), b"")
                return
            with gzip.open(stored) as stream:
                while chunk := stream.read(size):
                    _limit_expansion(self.path, stored.tell(), stream.tell(), self.options)
                    yield chunk


def sources(path: Path, options: ReadOptions) -> list[InputFile]:
    """The files behind a path, in the same order on every read."""
    if options.encoding is not None:
        try:
            "".encode(options.encoding)
        except (LookupError, ValueError) as error:
            raise InputError(f"There is no text encoding called {options.encoding}.") from error
    if path.is_dir():
        root = PurePosixPath(path.resolve().name)
        files = {file.relative_to(path).as_posix(): file for file in path.rglob("*")}
        return [
            source
            for name in sorted(files)
            if not _NOT_LISTENING.search(name) and files[name].is_file()
            for source in _unpacked(files[name], root / name, options)
        ]
    if not path.is_file():
        cause = "is not a file that can be read twice" if path.exists() else "does not exist"
        raise InputError(f"{_printable(path)} {cause}.")
    return _unpacked(path, PurePosixPath(path.name), options)


def _unpacked(file: Path, path: PurePosixPath, options: ReadOptions) -> list[InputFile]:
    if path.suffix.lower() != ".zip":
        return _sheets(InputFile(file, path, options))
    with _unpacking(path):
        archive = zipfile.ZipFile(file)
    # zipfile never yields more than a member's stated size, so these can be trusted.
    expanded = sum(member.file_size for member in archive.infolist())
    _limit_expansion(path, file.stat().st_size, expanded, options)
    root = zipfile.Path(archive)
    return [
        source
        for name in sorted({member.filename for member in archive.infolist()})
        if name and not name.endswith("/") and not _NOT_LISTENING.search(name.removeprefix("./"))
        for source in _sheets(InputFile(root / name, path / name.lstrip("/"), options))
    ]


def _sheets(source: InputFile) -> list[InputFile]:
    """The sheets of a workbook, or any other file as it is."""
    if source.suffix not in (".xlsx", ".xlsm"):
        return [source]
    options = source.options
    stored = replace(source, options=replace(options, encoding=None)).whole()
    if not stored.startswith(b"PK"):
        return [source]  # its content will show what it really is
    limit = max(ALWAYS_EXPANDS_TO, len(stored) * options.max_expansion)
    limit = min(limit, options.max_expanded_bytes, options.max_document_bytes)
    # openpyxl meets damage with whatever error its parts happen to raise.
    with (
        _unpacking(source.path, (Exception,)),
        zipfile.ZipFile(file := io.BytesIO(stored)) as archive,
    ):
        if sum(member.file_size for member in archive.infolist()) > limit:
            raise TooLargeError(
                f"{source} expands past the limit of {limit:,} bytes: save it as CSV."
            )
        sheets = sheets_as_csv(file, str(source), limit)
    filled = {title: text for title, text in sheets.items() if text.strip()}
    if len(filled) <= 1:
        return [replace(source, sheet=b"".join(filled.values()))]
    return [
        replace(source, path=source.path / title, sheet=text, title=title)
        for title, text in filled.items()
    ]


def _limit_expansion(path: PurePosixPath, stored: int, expanded: int, options: ReadOptions) -> None:
    if expanded > options.max_expanded_bytes:
        limit = f"{options.max_expanded_bytes:,} bytes"
    elif expanded > max(ALWAYS_EXPANDS_TO, stored * options.max_expansion):
        limit = f"{options.max_expansion} times its size"
    else:
        return
    raise TooLargeError(f"{_printable(path)} expands past the limit of {limit}: unpack it first.")


@contextmanager
def _unpacking(
    path: PurePosixPath, damage: tuple[type[Exception], ...] = _DAMAGE
) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except damage as error:
        raise InputError(f"{_printable(path)} cannot be read: {error}.") from error


def occurrences(data: bytes, character: str) -> int:
    """As `data.count`, several times faster. It goes in pieces that fit the cache."""
    codes, step = np.frombuffer(data, np.uint8), 1 << 18
    pieces = (codes[start : start + step] for start in range(0, len(codes), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _end_of_rows(data: bytes, quotes_before: int) -> int:
    """Where to cut: after the last whole line, or a little earlier if that is inside quotes."""
    quotes = quotes_before + occurrences(data, '"')
    last = end = data.rfind(b"\n") + 1
    for _ in range(MAX_LINES_IN_ROW):
        if not end or (quotes - data.count(b'"', end)) % 2 == 0:
            return end
        end = data.rfind(b"\n", 0, end - 1) + 1
    return last


def _printable(path: object) -> str:
    return str(path).encode(errors="surrogateescape").decode(errors="replace")
