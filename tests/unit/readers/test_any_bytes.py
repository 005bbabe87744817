"""Whatever a file holds, it gives rows that the gateway accepts, or one sentence."""

import io
import json
import time
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.errors import InputError
from firstspin.listens import Listen, check_reports
from firstspin.preferences import MAX_NAME_LENGTH, MAX_PLAYS
from firstspin.readers import SCHEMA, playcounts, read, read_groups
from firstspin.readers.layouts import COLUMNS

HEADINGS = list(COLUMNS)
CELLS = st.text(max_size=5) | st.from_regex(
    r'[0-9]{0,12}|[0-9٣,./:" TZe+-]{1,16}|nan|inf', fullmatch=True
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | CELLS,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*HEADINGS, "data"]), inner),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def samples(exports):
    parquet = io.BytesIO()
    pl.DataFrame({"user": ["ann"], "artist": ["Air"], "plays": [6]}).write_parquet(parquet)
    return [parquet.getvalue(), *(path.read_bytes() for path in sorted(exports.iterdir()))]


@st.composite
def damaged(draw, samples):
    content = samples[draw(st.integers(0, len(samples) - 1))]
    start = draw(st.integers(0, len(content)))
    return (
        content[:start] + draw(st.binary(max_size=4)) + content[start + draw(st.integers(0, 9)) :]
    )


@st.composite
def odd_tables(draw):
    headings = ["artist", *draw(st.lists(st.sampled_from(HEADINGS), min_size=1, max_size=4))]
    rows = draw(st.lists(st.tuples(*[CELLS] * len(headings)), max_size=4))
    return "\n".join(map(draw(st.sampled_from("\t,")).join, [headings, *rows])).encode()


def check(folder, content, name):
    (path := folder / name).write_bytes(content)
    with suppress(InputError):
        read_groups(path)
    try:
        history = read(path)
        rows = pl.concat(history.batches())
    except InputError:
        return
    assert rows.schema == SCHEMA
    assert rows["user"].null_count() == rows["artist"].null_count() == 0
    assert rows["plays"].is_between(0, MAX_PLAYS).all()
    listens = [Listen(*row[:5], listened_at=row[6], id=row[5]) for row in rows.iter_rows()]
    check_reports(listens, time.time(), MAX_NAME_LENGTH)
    assert 0 < len(playcounts(history)) <= len(rows)


@given(st.binary(), st.sampled_from(["a.csv", "a.json", "a.jsonl", "a.gz", "a.zip"]))
def test_arbitrary_bytes(tmp_path_factory, content, name):
    check(tmp_path_factory.getbasetemp(), content, name)


@given(st.data())
def test_damaged_exports(tmp_path_factory, samples, choices):
    check(tmp_path_factory.getbasetemp(), choices.draw(damaged(samples)), "export")


@given(odd_tables())
def test_tables_of_odd_cells(tmp_path_factory, content):
    check(tmp_path_factory.getbasetemp(), content, "table")


@given(st.lists(st.dictionaries(st.sampled_from(HEADINGS), VALUES), max_size=4))
def test_json_of_odd_values(tmp_path_factory, records):
    lines = (json.dumps({"artist": "Air"} | record) for record in records)
    check(tmp_path_factory.getbasetemp(), "\n".join(lines).encode(), "records.jsonl")
