import numpy as np
import polars as pl
import pytest

from firstspin.errors import InputError
from firstspin.neighbors import PictureIndex
from firstspin.pictures import decode, descriptor, is_flat
from firstspin.preferences import fold
from firstspin.simulation import SimulatedCommunity, simulated_codes


@pytest.fixture(scope="module")
def community():
    return SimulatedCommunity.generate()


def describe(picture):
    return descriptor("cs").describe(decode(picture))


def test_the_seed_decides_everything():
    first, again, other = (SimulatedCommunity.generate(50, seed=seed) for seed in (1, 1, 2))
    for table in "totals", "groups", "catalog", "tracks":
        assert getattr(first, table).equals(getattr(again, table))
        assert not getattr(first, table).equals(getattr(other, table))
    assert first.avatar(7) == again.avatar(7) != other.avatar(7)
    assert first.newcomer("soul", 1) == again.newcomer("soul", 1) != first.newcomer("soul", 2)


def test_listening_is_skewed(community):
    totals = community.totals
    assert totals["user"].n_unique() == 3000
    assert not totals.select("user", "artist").is_duplicated().any()
    assert 45 < len(totals) / 3000 < 55
    audiences = totals["artist"].value_counts()["count"]
    assert audiences.max() > 20 * audiences.median()
    assert totals["plays"].min() == 1
    assert totals["plays"].max() > 100 * totals["plays"].median()


def test_listeners_favour_their_own_group(community):
    rows = community.totals.join(community.groups, "user").join(community.catalog, "artist")
    assert 0.7 < rows.select(pl.col("tags").str.starts_with(pl.col("group")).mean()).item() < 0.9


def test_names_stay_distinct_in_a_large_catalog():
    community = SimulatedCommunity.generate(1, artists=60_000)
    assert len({fold(name) for name in community.catalog["artist"]}) == 60_000
    assert not community.tracks.is_duplicated().any()
    assert community.tracks["artist"].n_unique() == 60_000


@pytest.mark.parametrize(("signal", "low", "high"), [(0, 0.25, 0.42), (0.8, 0.65, 0.9)])
def test_pictures_follow_taste_as_much_as_asked(signal, low, high):
    community = SimulatedCommunity.generate(400, picture_signal=signal)
    groups = dict(community.groups.iter_rows())
    codes = np.array([describe(community.avatar(n)) for n in range(400)])
    index = PictureIndex(256)
    index.put(list(groups), codes)
    alike = [
        groups[neighbor] == group
        for group in ("pop", "metal", "soul")
        for seed in range(10)
        for neighbor in index.nearest(describe(community.newcomer(group, seed)), 20)
    ]
    assert low < np.mean(alike) < high


def test_no_avatar_looks_like_a_default_one(community):
    pictures = [community.avatar(n) for n in range(300)]
    assert not any(is_flat(decode(picture)) for picture in pictures)
    assert len({describe(picture).tobytes() for picture in pictures}) == 300


def test_it_is_written_as_files_to_replay(tmp_path):
    community = SimulatedCommunity.generate(5)
    community.write(tmp_path / "new")
    assert pl.read_csv(tmp_path / "new/playcounts.tsv", separator="\t").equals(community.totals)
    assert pl.read_csv(tmp_path / "new/groups.csv").equals(community.groups)
    assert pl.read_csv(tmp_path / "new/catalog.csv").equals(community.catalog)
    assert (tmp_path / "new/avatars/sim-00004.jpg").read_bytes() == community.avatar(4)


@pytest.mark.parametrize(
    "wrong", [{"listeners": 0}, {"artists": 3}, {"seed": -1}, {"picture_signal": 2}]
)
def test_impossible_communities_are_refused(wrong):
    with pytest.raises(InputError, match="needs at least"):
        SimulatedCommunity.generate(**wrong)


def test_an_unknown_group_is_refused(community):
    with pytest.raises(InputError, match="pop, metal, soul"):
        community.newcomer("polka")


def test_bulk_codes_are_distinct_and_seeded():
    codes = simulated_codes(5000, seed=1)
    assert (codes.shape, codes.dtype) == ((5000, 256), np.uint8)
    assert len({code.tobytes() for code in codes}) == 5000
    assert (codes == simulated_codes(5000, seed=1)).all()
