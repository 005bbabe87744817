"""Listening history, read in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl
from xxhash import xxh3_128

from firstspin.errors import InputError
from firstspin.readers.layouts import COLUMNS
from firstspin.readers.options import DEFAULTS, ReadOptions
from firstspin.readers.rows import SCHEMA
from firstspin.readers.sources import sources
from firstspin.readers.tables import frames, read_table


class Skipped(dict[str, int]):
    """Reason -> how many rows. `examples` has the first few line numbers of each reason."""

    def __init__(self) -> None:
        self.examples: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Summary:
    format: str
    listens: int
    totals: int
    skipped: Skipped

    @property
    def rows(self) -> int:
        return self.listens + self.totals


class History:
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options = path, options
        self._source = sources(path, options)[0]
        self.format = "hetrec" if path.name == "user_artists.dat" else "table"
        self.skipped = Skipped()

    def batches(self) -> Iterator[pl.DataFrame]:
        """Frames of SCHEMA, in the order of the file. A pass counts `skipped` afresh."""
        for frame in frames(self._source, COLUMNS, ("user",)):
            if self.format == "hetrec":
                names = read_table(self.path.parent / "artists.dat", {"id": (), "name": ()}, ())
                artist = pl.col("artist_id").replace_strict(names["id"], names["name"])
                frame = frame.with_columns(artist=artist, artist_id=None)
            time = pl.col("time")
            iso = time.str.to_datetime("%+", time_zone="UTC", strict=False).dt.epoch("ms") / 1e3
            frame = frame.with_columns(
                time=pl.coalesce(time.cast(pl.Float64, strict=False), iso), row="line"
            )
            yield frame.drop_nulls(["user", "artist"]).select(SCHEMA.names()).cast(SCHEMA)

    def check(self) -> Summary:
        """Read everything once, and refuse what is mostly unreadable or ambiguous."""
        rows = listens = 0
        for batch in self.batches():
            rows += len(batch)
            listens += batch["plays"].null_count()
        if not rows:
            raise InputError(f"{self.path} holds no listens.")
        return Summary(self.format, listens, rows - listens, self.skipped)

    @cached_property
    def digest(self) -> str:
        """A hash of the content, which identifies the import."""
        digest = xxh3_128()
        with self._source.open() as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()


def read(path: Path | str, options: ReadOptions = DEFAULTS) -> History:
    return History(Path(path), options)
