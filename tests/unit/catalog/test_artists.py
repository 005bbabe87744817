import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firstspin.arrays import numbers
from firstspin.catalog import Catalog

ARTISTS = 5
VALUES = {
    "listed": st.just(True),
    "playable": st.booleans(),
    "withdrawn": st.booleans(),
    "city": st.sampled_from(["Oslo", "OSLO", "Bonn", ""]),
    "tags": st.lists(st.sampled_from(["Jazz", "jazz", "dub", " "]), max_size=3),
}
CHANGES = st.fixed_dictionaries(
    {},
    optional={
        name: st.dictionaries(st.integers(0, ARTISTS), st.none() | values)
        for name, values in VALUES.items()
    },
)


def answers(catalog):
    masks = [catalog.servable(ARTISTS, listed_only) for listed_only in (False, True)]
    masks += [catalog.tagged(ARTISTS, ["JAZZ"]), catalog.local(ARTISTS, "oslo", 0)]
    return [each.tolist() for each in masks], catalog.tag_counts(masks[0])


@given(st.lists(CHANGES, max_size=5))
def test_following_changes_equals_reading_anew_and_leaves_earlier_versions_alone(history):
    catalog, fields = Catalog(), {name: {} for name in VALUES}
    for version, changes in enumerate(history, 1):
        earlier, earlier_answers = catalog, answers(catalog)
        catalog = catalog.changed(version, changes, numbers())
        for name, values in changes.items():
            fields[name] = {a: v for a, v in (fields[name] | values).items() if v is not None}
        assert answers(catalog) == answers(Catalog(version, **fields))
        assert answers(earlier) == earlier_answers


def test_tags_are_counted_among_allowed_artists_whatever_their_case():
    catalog = Catalog(tags={0: ["rare"], 1: ["Jazz", "jazz"], 2: ["JAZZ", "dub"]})
    assert catalog.tag_counts(np.array([False, True, True])) == {"Jazz": 2, "dub": 1}


def test_unplayable_withdrawn_and_swept_artists_are_not_servable():
    catalog = Catalog(playable={0: False, 3: True}, withdrawn={1: True}, swept=numbers([2, 9]))
    assert catalog.servable(4, listed_only=False).tolist() == [False, False, False, True]
