"""`firstspin export` and `import`: all state to a file, and back."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from firstspin.errors import InputError
from firstspin_services.cli.operating.operate import call
from firstspin_services.cli.output import JsonFlag, note, print_json

commands = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)]
CHUNK_BYTES = 1 << 20


@commands.command("export")
def export_state(file: File, as_json: JsonFlag = False) -> None:
    """Write all state to a file, while the system keeps serving. It holds personal data."""
    from firstspin.clients.gateway import Client

    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    # Written beside the target and renamed, so that a failure leaves an earlier export whole.
    with (
        Client.from_environment() as client,
        tempfile.TemporaryDirectory(dir=file.parent) as folder,
    ):
        draft = Path(folder) / file.name
        draft.touch(0o600)
        with gzip.open(draft, "wb", compresslevel=1) as compressed:
            for chunk in client.download("/v1/export"):
                compressed.write(chunk)
        _sync(draft)
        draft.replace(file)
    _sync(file.parent)
    _report("Exported", file, as_json)


@commands.command("import")
def import_state(file: File, as_json: JsonFlag = False) -> None:
    """Load an export into a running system that has no data yet."""
    from firstspin.clients.gateway import Client

    try:
        for _ in _Unpacked(file):
            pass
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{file} is not a whole firstspin export.") from None
    with Client.from_environment() as client:
        answer = client.apply("POST", "/v1/import", content=_Unpacked(file))
    _report("Imported", file, as_json)
    if advice := answer.headers.get("Advice"):
        note(advice)


@dataclass
class _Unpacked:
    """A file's contents, from the start each time that they are sent."""

    file: Path

    def __iter__(self) -> Iterator[bytes]:
        with gzip.open(self.file) as compressed:
            yield from iter(partial(compressed.read, CHUNK_BYTES), b"")


def _sync(path: Path) -> None:
    """Put a file, or a folder's list of files, on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _report(verb: str, file: Path, as_json: bool) -> None:
    status = call("GET", "/v1/status")
    listeners, artists = status["listeners"], status["artists"]
    if as_json:
        print_json({"bytes": file.stat().st_size, "listeners": listeners, "artists": artists})
    else:
        print(f"{verb} {listeners:,} listeners with a like and {artists:,} artists.")
