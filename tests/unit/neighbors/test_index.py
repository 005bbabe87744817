import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstspin.errors import InputError
from firstspin.neighbors import PictureIndex
from firstspin.neighbors.graph import Graph

LENGTH = 32


def random_codes(count, seed=0, length=LENGTH):
    return np.random.default_rng(seed).integers(0, 256, (count, length), np.uint8)


def people(count, seed=0, length=LENGTH):
    return {f"u{seed}-{n}": code for n, code in enumerate(random_codes(count, seed, length))}


def put(index, codes):
    index.put(list(codes), np.array(list(codes.values())))


def settle(index):
    while index.needs_upkeep:
        index.upkeep()
    return index


def with_graph(codes):
    index = PictureIndex(LENGTH, graph_from=1)
    put(index, codes)
    return settle(index)


def brute_force(codes, code, k, exclude=None):
    distance = {user: np.abs(own.astype(int) - code).sum() for user, own in codes.items()}
    return sorted(distance.keys() - {exclude}, key=lambda user: (distance[user], user))[:k]


def assert_finds_neighbors(index, codes):
    assert index.users == codes.keys()
    found = 0
    for code in random_codes(10, seed=99):
        truth = brute_force(codes, code, 20)
        assert index.nearest_exact(code, 20) == truth
        found += len(set(index.nearest(code, 20)) & set(truth))
    assert found >= 197


USERS = st.sampled_from(["1", "10", "2", "a", "B", "é", ""])
CODES = st.lists(st.sampled_from([0, 1, 255]), min_size=2, max_size=2).map(np.uint8)


@given(
    st.lists(st.tuples(USERS, st.none() | CODES, st.booleans())), CODES, st.integers(0, 8), USERS
)
def test_any_history_agrees_with_brute_force(history, code, k, exclude):
    index, codes = PictureIndex(2, graph_from=1), {}
    for user, own, upkeep in history:
        if own is None:
            index.remove([user])
            codes.pop(user, None)
        else:
            put(index, {user: own})
            codes[user] = own
        if upkeep:
            index.upkeep()
        assert index.nearest(code, k, exclude=exclude) == brute_force(codes, code, k, exclude)
    assert len(index) == len(codes)


@pytest.mark.parametrize("length", [1, 7, 64, 100, 256, 768])
@pytest.mark.parametrize("ceiling", [2, 40, 256])
def test_the_scan_is_exact_at_any_length(length, ceiling):
    codes = {
        u: (c.astype(int) % ceiling).astype(np.uint8) for u, c in people(5000, 0, length).items()
    }
    index = PictureIndex(length)
    put(index, codes)
    for user, k in [("u0-0", 1), ("u0-700", 250), ("u0-4999", 10**12)]:
        assert index.nearest(codes[user], k, exclude=user) == brute_force(
            codes, codes[user], k, user
        )


def test_the_graph_grows_past_its_first_capacity():
    codes = people(3000)
    assert_finds_neighbors(with_graph(codes), codes)


def test_recall_shows_a_neighbor_that_the_graph_misses():
    # One large gap is nearest by L1, but by L2 every code with many small gaps comes before it.
    codes = {user: 10 + code % 8 for user, code in people(1000).items()}
    codes["spike"] = np.uint8([255] + [0] * (LENGTH - 1))
    index, black = with_graph(codes), np.zeros(LENGTH, np.uint8)
    assert index.nearest_exact(black, 1) == ["spike"]
    assert index.recall(black, 4) == 0.75


def test_the_graph_proposes_nothing_when_too_few_codes_are_left():
    graph, codes = Graph(LENGTH), random_codes(10)
    labels = [graph.add(code) for code in codes]
    graph.remove(labels[0])
    assert graph.propose(codes[0], 10) is None
    assert sorted(graph.propose(codes[0], 9)) == labels[1:]


def test_codes_are_found_before_upkeep_has_linked_them():
    codes, late = people(1000), people(500, seed=1)
    index = with_graph(codes)
    put(index, late)
    assert index.needs_upkeep
    assert_finds_neighbors(index, codes | late)


def test_no_graph_is_built_while_the_scan_serves():
    for index in PictureIndex(LENGTH), PictureIndex(LENGTH, exact=True, graph_from=1):
        put(index, people(1000))
        assert not index.needs_upkeep


def test_upkeep_stops_when_its_time_is_up(monkeypatch):
    index = PictureIndex(LENGTH, graph_from=1)
    put(index, people(100))
    monkeypatch.setattr(time, "monotonic", iter(np.arange(0, 10, 0.005)).__next__)
    index.upkeep()
    assert index.needs_upkeep


def test_identical_codes_do_not_break_the_graph():
    codes = people(1500)
    codes |= {f"twin-{n}": codes["u0-0"] for n in range(1500)}
    index = with_graph(codes)
    assert_finds_neighbors(index, codes)
    assert index.nearest(codes["u0-0"], 3, exclude="twin-0") == ["twin-1", "twin-10", "twin-100"]


def test_asking_for_more_than_are_left_gives_them_all():
    codes = people(1000)
    index = with_graph(codes)
    index.remove(list(codes)[900:])
    assert len(index.nearest(codes["u0-0"], 950)) == 900


def test_removing_twice_or_removing_everyone_is_fine():
    index = with_graph(people(600))
    index.remove(["u0-1", "u0-1", "nobody"])
    assert len(index) == 599
    index.remove(index.users)
    assert index.nearest(random_codes(1)[0], 5) == []
    assert index.recall(random_codes(1)[0], 5) == 1


def test_replaced_codes_reuse_their_room(tmp_path):
    codes = people(1000)
    index = with_graph(codes)
    index.save(tmp_path / "before")
    for turn in range(10):
        changed = dict(zip(list(codes)[turn::10], random_codes(100, turn + 1), strict=True))
        put(index, changed)
        codes |= changed
        settle(index)
    assert_finds_neighbors(index, codes)
    index.save(tmp_path / "after")
    assert (tmp_path / "after").stat().st_size < 1.01 * (tmp_path / "before").stat().st_size


def test_an_unchanged_user_causes_no_work():
    codes = people(100)
    index = with_graph(codes)
    put(index, codes)
    assert not index.needs_upkeep


def test_the_graph_is_compacted_after_many_removals(tmp_path):
    codes = people(3000)
    index = with_graph(codes)
    index.save(tmp_path / "before")
    kept = dict(list(codes.items())[::4])
    index.remove(codes.keys() - kept.keys())
    assert_finds_neighbors(index, kept)
    assert_finds_neighbors(settle(index), kept)
    index.save(tmp_path / "after")
    assert (tmp_path / "after").stat().st_size < 0.3 * (tmp_path / "before").stat().st_size


@pytest.mark.parametrize("codes", [np.zeros((1, 31), np.uint8), np.zeros((1, 32)), random_codes(2)])
def test_codes_of_the_wrong_kind_are_refused(codes):
    index = PictureIndex(LENGTH)
    with pytest.raises(InputError, match="uint8 codes of shape"):
        index.put(["al"], codes)
    with pytest.raises(InputError, match="uint8 codes of shape"):
        index.nearest(codes.squeeze(), 1)
    assert len(index) == 0


def test_a_sampled_code_is_one_that_a_user_holds():
    codes = people(3)
    index = with_graph(codes)
    index.remove(["u0-0", "u0-2"])
    assert (index.sample_code(np.random.default_rng(0)) == codes["u0-1"]).all()


def test_a_restart_keeps_the_graph_and_follows_what_changed_meanwhile(tmp_path):
    codes = people(2000)
    before = with_graph(codes)
    before.remove(list(codes)[:200])
    before.save(tmp_path / "index")
    kept, new = dict(list(codes.items())[400:]), people(600, seed=1)

    index = PictureIndex.load(tmp_path / "index", LENGTH, graph_from=1)
    assert index.nearest(codes["u0-500"], 5) == []
    put(index, kept)
    assert_finds_neighbors(index, kept)
    index.drop_unused()
    assert not index.needs_upkeep
    assert_finds_neighbors(index, kept)
    put(index, new)
    assert_finds_neighbors(settle(index), kept | new)


def test_an_index_without_a_graph_can_be_saved_and_loaded(tmp_path):
    PictureIndex(LENGTH).save(tmp_path / "index")
    index, codes = PictureIndex.load(tmp_path / "index", LENGTH, graph_from=1), people(1100)
    put(index, codes)
    assert_finds_neighbors(settle(index), codes)


def test_the_file_holds_no_user_and_no_removed_or_replaced_code(tmp_path):
    codes = {f"listener-{user}": code for user, code in people(100).items()}
    removed, replaced, kept = list(codes)[:3]
    index = with_graph(codes)
    index.save(tmp_path / "index")
    index.remove([removed])
    put(index, {replaced: random_codes(1, seed=1)[0]})
    index.save(tmp_path / "index")

    (file,) = tmp_path.iterdir()
    saved = file.read_bytes()
    assert codes[kept].tobytes() in saved
    assert b"listener" not in saved
    for code in codes[removed], codes[replaced]:
        for form in code, code.astype(np.float32), (code**0.75).astype(np.float32):
            assert form.tobytes() not in saved


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: b"",
        lambda saved: b"not an index",
        lambda saved: saved[:-100],
        lambda saved: saved[:9000] + bytes([saved[9000] ^ 1]) + saved[9001:],
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage):
    path = tmp_path / "index"
    with_graph(people(100)).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="cannot be read"):
        PictureIndex.load(path, LENGTH)


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "index"
    index = with_graph(people(100))
    index.save(path)
    earlier = path.read_bytes()
    put(index, people(100, seed=1))
    path.with_suffix(".partial").symlink_to(tmp_path / "no such folder" / "file")
    with pytest.raises(FileNotFoundError):
        settle(index).save(path)
    assert path.read_bytes() == earlier
    assert list(tmp_path.iterdir()) == [path]


def test_a_file_of_another_length_is_refused(tmp_path):
    with_graph(people(100)).save(tmp_path / "index")
    with pytest.raises(InputError, match="768-byte codes"):
        PictureIndex.load(tmp_path / "index", 768)
