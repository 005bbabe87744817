import math
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from firstspin.errors import InputError
from firstspin.evaluation.metrics import ndcg
from firstspin.evaluation.models.folds import Plan, fitted_folds
from firstspin.evaluation.models.local import choose_cities, evaluate_local
from firstspin.evaluation.models.long_tail import evaluate_long_tail
from firstspin.evaluation.models.tables import local_items, with_tags
from firstspin.evaluation.models.warmup import evaluate_warmup
from firstspin.models.interactions import Interactions
from firstspin.readers.catalog import read_catalog

CHART = Plan(["popular"])


def table_of(likes):
    rows = [(user, artist, 9) for user, artists in likes.items() for artist in artists]
    return Interactions.from_frame(pl.DataFrame(rows, ["user", "artist", "plays"], orient="row"))


def catalog_of(tmp_path, text):
    (tmp_path / "catalog.csv").write_text(text)
    return read_catalog(tmp_path / "catalog.csv")


def folds_of(table, plan=CHART):
    return list(fitted_folds(table, plan, lambda fits: None))


@pytest.mark.parametrize("name", ["{}", "{}0", "u{}"])
def test_each_user_is_scored_once_by_a_model_that_never_saw_them(name):
    table = table_of({name.format(user): "ab" for user in range(1, 21)})
    scored = []
    for fold in folds_of(table):
        names = {table.users[user] for user in fold.users}
        assert (len(names), set(fold.training.users)) == (4, set(table.users) - names)
        scored += names
    assert sorted(scored) == table.users.names


def test_numbered_users_fall_in_the_fold_of_their_number():
    table = table_of({str(user): "a" for user in range(12)})
    [fold] = folds_of(table, replace(CHART, folds=[1]))
    assert {table.users[user] for user in fold.users} == {"1", "6", "11"}


def test_a_sample_is_scored_and_everyone_else_still_trains():
    folds = folds_of(table_of({f"u{n}": "a" for n in range(50)}), replace(CHART, max_users=7))
    assert sum(len(fold.users) for fold in folds) == 7
    assert {fold.training.shape[0] for fold in folds} == {40}


def test_warmup_scores_only_what_was_hidden():
    results = evaluate_warmup(table_of({f"u{n}": "abc" for n in range(10)}), replace(CHART, n=4))
    found = {s.condition: s.models["popular"].metrics["precision"].value for s in results.sections}
    assert found == {"0 likes": 3 / 4, "1 like": 2 / 4}


def test_no_model_learns_from_the_user_it_scores():
    """Each user's artists are theirs alone, so only a leak could find the hidden ones."""
    likes = {f"u{n}": ["hit", *(f"{n}-{k}" for k in range(8))] for n in range(40)}
    plan = Plan(["item-item", "als", "hybrid"], n=5)
    for row in evaluate_warmup(table_of(likes), plan, revealed=[3])["3 likes"].values():
        assert row.metrics["precision"].value <= 1 / 5


def test_long_tail_splits_recall_by_third():
    likes = {
        f"u{n}": ["hit1", "hit2", f"a{n % 2}", f"b{n % 2}", f"c{n}", f"d{n}"] for n in range(20)
    }
    results = evaluate_long_tail(table_of(likes), replace(CHART, n=2))
    head, tail = results["head"]["popular"], results["tail"]["popular"]
    assert (head.metrics["recall"].value, head.metrics["auc"].value) == (1, 1)
    assert head.counts == {"shown": 2, "coverage": 1}
    assert (tail.metrics["recall"].value, tail.counts["shown"]) == (0, 0)


def test_local_ranks_only_the_city_and_hides_all_its_likes(tmp_path):
    likes = {f"m{n}": ["Metal", "Local metal"] for n in range(15)}
    likes |= {f"j{n}": ["Jazz", "Local jazz"] for n in range(5)}
    table = table_of(likes | {"stays home": ["Local metal"], "outsider": ["Metal"]})
    catalog = catalog_of(tmp_path, "artist,city,show_city\nLOCAL METAL,Oslo,\nLocal jazz,,oslo\n")
    results = evaluate_local(table, choose_cities(local_items(table, catalog)), Plan(["item-item"]))
    assert [(s.condition, s.users) for s in results.sections] == [("all cities", 20), ("Oslo", 20)]
    chart, neighbors = results["Oslo"]["popular"], results["Oslo"]["item-item"]
    assert chart.metrics["ndcg"].value == pytest.approx(0.75 + 0.25 / math.log2(3))
    assert chart.metrics["r_precision"].value == 0.75
    assert neighbors.over_baseline["precision_at_1"].value == 0.25


def test_an_unknown_city_is_refused():
    with pytest.raises(InputError, match="'Atlantis'"):
        choose_cities({"Oslo": np.arange(3)}, ["oslo", "Atlantis"])


def test_tracks_take_their_artists_tags_found_by_name_or_id(tmp_path):
    frame = pl.DataFrame({"artist": ["Low", "Low", "a7", "Can"], "track": list("wxyz")})
    table = Interactions.from_frame(frame.with_columns(user=pl.lit("u"), plays=1))
    catalog = catalog_of(tmp_path, "artist,artist_id,tags\nlow,,Slow\nlow,,slow\nAir,a7,SLOW\n")
    assert with_tags(table, catalog).tagged.toarray().ravel().tolist() == [0, 1, 1, 1]


def test_ndcg_is_one_for_the_best_list_that_fits():
    assert ndcg([True] * 3, relevant=50, n=3) == ndcg([True, False], relevant=1, n=2) == 1
