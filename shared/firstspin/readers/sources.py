"""The files behind a path: itself, or what a folder or an archive holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import TextIOWrapper
from pathlib import Path, PurePath
from typing import IO

from firstspin.errors import InputError
from firstspin.readers.options import ReadOptions


@dataclass(frozen=True)
class Source:
    path: PurePath
    open: Callable[[], IO[bytes]]
    options: ReadOptions

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        try:
            with TextIOWrapper(self.open(), self.options.encoding) as stream:
                yield stream
        except UnicodeError as error:
            raise InputError(f"{self.path} is not UTF-8 text.") from error


def sources(path: Path, options: ReadOptions) -> list[Source]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return [Source(path, partial(path.open, "rb"), options)]
