import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import matfac as mf
from matfac.data.history import History


@given(
    size=st.sampled_from([1, 50, 5000, 150_000]),
    n_users=st.sampled_from([1, 9, 200_000]),
    n_items=st.sampled_from([1, 300, 200_000]),
    adds_up=st.booleans(),
    has_times=st.booleans(),
    order=st.sampled_from(["random", "sorted", "sorted and distinct", "all but the last"]),
)
def test_pairs_match_pandas(size, n_users, n_items, adds_up, has_times, order):
    random = np.random.default_rng(size)
    users, items, values, times = (random.integers(n, size=size) for n in (n_users, n_items, 5, 9))
    if order != "random":
        keys = users * n_items + items
        rows = keys.argsort() if order == "sorted" else np.unique(keys, return_index=True)[1]
        rows = np.roll(rows, -1) if order == "all but the last" else rows
        users, items, values, times = (column[rows] for column in (users, items, values, times))
    events = mf.Interactions.from_arrays(
        3 * users - 7, items, values - 1, times if has_times else None
    )
    frame = events.to_frame()
    pairs = (frame.sort_values("time", kind="stable") if has_times else frame).groupby(
        ["user", "item"]
    )
    expected = pairs.value.sum() if adds_up else pairs.value.last()
    expected = expected[expected > 0] if adds_up else expected

    history = History.from_interactions(events, adds_up, 3)
    assert_array_equal(history.users.ids[history.pairs.rows()], expected.index.get_level_values(0))
    assert_array_equal(history.items.ids[history.pairs.columns], expected.index.get_level_values(1))
    assert_array_equal(history.pairs.values, expected)
    assert history.count_dropped_pairs() == pairs.ngroups - len(expected)
    assert (history.pairs.transpose(3).to_scipy() != history.pairs.to_scipy().T).nnz == 0


@pytest.mark.parametrize(
    "array, at, value", [("indices", 1, 99), ("indices", 0, -1), ("indptr", 1, 9)]
)
def test_malformed_sparse_arrays_raise(array, at, value):
    matrix = sp.csr_array(np.ones((2, 3)))
    getattr(matrix, array)[at] = value
    with pytest.raises(ValueError, match="malformed"):
        mf.Interactions.from_sparse(matrix)


def test_a_sparse_matrix_keeps_its_empty_rows():
    matrix = sp.random_array((3000, 1000), density=0.5, rng=0, dtype=np.float32).toarray()
    matrix[:2] = matrix[2000:2200] = matrix[-3:] = 0
    matrix = sp.csr_array(matrix)
    pairs = History.from_interactions(mf.Interactions.from_sparse(matrix), False, 2).pairs
    assert_array_equal(pairs.offsets, matrix.indptr)
    assert_array_equal(pairs.columns, matrix.indices)
    assert_array_equal(pairs.values, matrix.data)


def test_a_stored_zero_is_a_rating():
    matrix = sp.coo_array(([0.0, 4.0], ([0, 0], [0, 1])))
    assert mf.Baseline().fit(matrix).offset_ == 2
