"""Finds the columns of a table by their headings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.delimited import SEPARATORS, Dialect, blocks
from firstspin.readers.options import DEFAULTS
from firstspin.readers.sources import Source, sources


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def frames(
    source: Source, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> Iterator[pl.DataFrame]:
    head = next(blocks(source), pl.DataFrame(schema={"text": pl.String}))["text"].head(50)
    for line in range(len(head)):
        for dialect in map(Dialect, SEPARATORS):
            keys = [_key(cell) for cell in dialect.split(head[line : line + 1])[0]]
            found = {
                field: keys.index(_key(alias))
                for field, aliases in columns.items()
                for alias in reversed(aliases)
                if _key(alias) in keys
            }
            if len(found) > 1 and set(required) <= set(found):
                for block in blocks(source):
                    block = block.filter(pl.col("line") > line + 1, pl.col("text") != "")
                    cells = pl.lit(dialect.split(block["text"])).list
                    yield block.select(
                        "line",
                        **{
                            field: cells.get(found.get(field, 999), null_on_oob=True)
                            .str.strip_chars()
                            .replace("", None)
                            for field in columns
                        },
                    )
                return
    raise InputError(f"{source.path} has no header that names {' and '.join(required)}.")


def read_table(
    path: Path | str, columns: Mapping[str, Sequence[str]], required: Sequence[str]
) -> pl.DataFrame:
    """One text column for each key of `columns`, found by its aliases. An empty cell is null."""
    aliases = {field: (field, *others) for field, others in columns.items()}
    return pl.concat(frames(sources(Path(path), DEFAULTS)[0], aliases, required)).drop("line")


def read_groups(path: Path | str) -> dict[str, str]:
    """Each user's group."""
    table = read_table(path, {"user": (), "group": ()}, ("user", "group"))
    return dict(table.drop_nulls().iter_rows())
