import polars as pl
import pytest

from firstspin.readers import ReadOptions, read


@pytest.fixture
def write(tmp_path):
    def write(content, name="ann.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def rows(write):
    """The named fields of each row that is read from this content."""

    def rows(content, *fields, name="ann.csv", **options):
        table = pl.concat(read(write(content, name), ReadOptions(**options)).batches())
        return table.select(fields).rows() if len(fields) > 1 else table[fields[0]].to_list()

    return rows
