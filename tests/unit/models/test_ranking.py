import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firstspin.models.ranking import best_first


@given(st.lists(st.floats(0, 2**20, width=32) | st.sampled_from([0, 1])), st.integers(0, 20))
def test_the_best_few_are_the_start_of_a_stable_sort(values, most):
    scores = np.float32(values)
    np.testing.assert_array_equal(best_first(scores, most), (-scores).argsort(stable=True)[:most])
