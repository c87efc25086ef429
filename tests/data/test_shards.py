"""The kernels that a cluster splits and joins its data with."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from matfac.runtime.native import core
from matfac.runtime.sparse import Csr


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_dealing_keeps_the_order_and_drops_negative_shards(dtype):
    shards = np.random.default_rng(0).integers(-1, 3, 1000, np.int32)
    elements = np.arange(1000, dtype=dtype)
    pieces = [np.empty(np.count_nonzero(shards == k), dtype) for k in range(4)]
    core.deal(shards, elements, pieces)
    for k, piece in enumerate(pieces):
        assert_array_equal(piece, elements[shards == k])


@pytest.mark.parametrize("share", [0, 0.3, 1])
def test_merged_rows_are_the_sum_of_disjoint_matrices(share):
    random = np.random.default_rng(0)
    whole = sp.random_array((500, 40), density=0.1, rng=random, dtype=np.float32).toarray()
    is_left = random.random(40) < share
    halves = (sp.csr_array(whole * side) for side in (is_left, ~is_left))
    left, right = (Csr.from_scipy(half, np.float32) for half in halves)
    merged = Csr.empty(left.shape, left.size + right.size)
    core.merge_rows(left, right, merged, 2)
    assert_array_equal(merged.columns, sp.csr_array(whole).indices)
    assert_array_equal(merged.to_scipy().toarray(), whole)
