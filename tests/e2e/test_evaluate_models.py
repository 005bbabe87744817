import json

import numpy as np
import pytest

from tests.support import firstspin

SOME_MODELS = "--models", "item-item"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two scenes of 20 artists. Oslo has two of each, and <b>Rome</b> the same."""
    folder = tmp_path_factory.mktemp("scenes")
    draws = np.random.default_rng(0).random((60, 40))
    users, artists = np.nonzero((np.add.outer(range(60), range(40)) % 2 == 0) & (draws < 0.7))
    pairs = list(zip(users, artists, strict=True))
    files = {
        "plays.csv": ["user,artist,track,plays", *(f"u{u},A{a},T{u % 4},9" for u, a in pairs)],
        "ratings.csv": [
            "user,artist,rating",
            *(f"u{u},A{a},5\nu{u},A{a ^ 1},1" for u, a in pairs),
        ],
        "catalog.csv": [
            "artist,city,tags",
            *(f"a{a},{['Oslo', '<b>Rome</b>', ''][min(a // 4, 2)]},t{a % 2}" for a in range(40)),
        ],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines))
    return folder


def evaluate(folder, *arguments):
    result = json.loads(firstspin("evaluate", *arguments, "--json", cwd=folder).stdout)
    return {section["condition"]: section["models"] for section in result["sections"]}


def test_warmup_compares_every_model_with_the_chart(folder):
    results = evaluate(folder, "warmup", "plays.csv", "--catalog", "catalog.csv", "--n", 5)
    assert list(results) == ["0 likes", "1 like", "3 likes", "10 likes"]
    assert len(results["3 likes"]) == 12
    for model in "content", "als", "hybrid":
        assert results["3 likes"][model]["over_baseline"]["precision"]["low"] > 0


def test_long_tail_runs_on_tracks(folder):
    results = evaluate(folder, "long-tail", "plays.csv", "--by", "track", *SOME_MODELS)
    assert list(results) == ["all", "head", "body", "tail", "tail only"]
    assert results["all"]["item-item"]["counts"]["shown"] > 40
    assert results["tail"]["item-item"]["metrics"]["auc"]["low"] > 0.9


def test_a_file_of_ratings_alone_can_be_evaluated(folder):
    results = evaluate(folder, "warmup", "ratings.csv", "--models", "explicit-als", "--n", 5)
    assert results["3 likes"]["explicit-als"]["over_baseline"]["precision"]["low"] > 0


def test_local_prints_a_table_for_each_city_and_writes_a_report(folder):
    arguments = "local", "plays.csv", "--catalog", "catalog.csv", "--report", "local.html"
    printed = firstspin("evaluate", *arguments, *SOME_MODELS, cwd=folder).stdout
    assert all(
        text in printed for text in ("all cities (", "Oslo (", "<b>Rome</b> (", "R-precision")
    )
    page = (folder / "local.html").read_text()
    assert "&lt;b&gt;Rome" in page
    assert "<b>" not in page
    assert page.count("<svg") == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("local plays.csv", "--catalog"),
        ("local plays.csv --catalog catalog.csv --city Atlantis", "'Atlantis'"),
        ("warmup plays.csv --models magic", "no model 'magic'"),
        ("warmup plays.csv --folds 1-4", "from 0 to 4"),
        ("warmup plays.csv --like-after 9", "5 users with a like"),
        ("warmup ratings.csv --by track", "names no tracks"),
        ("long-tail plays.csv --report plays.csv", "overwrite"),
    ],
)
def test_bad_input_ends_in_one_sentence(folder, arguments, cause):
    result = firstspin("evaluate", *arguments.split(), cwd=folder, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr.splitlines()[-1]
