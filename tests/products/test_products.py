import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from matfac.runtime import products
from matfac.runtime.sparse import Csr

sizes = st.sampled_from([1, 5, 16, 49, 100, 530])
dtypes = st.sampled_from([np.float32, np.float64])


def assert_close(actual, expected, dtype):
    assert actual.dtype == dtype
    bound = 100 * np.finfo(dtype).eps * (1 + np.abs(expected).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=bound)


def random_matrices(rows, depth, width, dtype):
    rng = np.random.default_rng(0)
    a = rng.standard_normal((rows, depth)) * (rng.random((rows, depth)) < 0.3)
    others = rng.standard_normal((depth, width)), rng.standard_normal((rows, width))
    return [matrix.astype(dtype) for matrix in (a, *others)]


@given(sizes, sizes, sizes, dtypes, st.booleans())
def test_products_match_numpy(rows, depth, width, dtype, sparse):
    a, b, c = random_matrices(rows, depth, width, dtype)
    cells = Csr.from_scipy(sp.csr_array(a), dtype)
    operator = products.Operator(cells if sparse else np.asfortranarray(a), 2)
    assert_close(operator.times(b), a.astype(float) @ b, dtype)
    assert_close(operator.transposed_times(c), a.T.astype(float) @ c, dtype)
    assert_close(products.gram(b, 2), b.T.astype(float) @ b, dtype)
    assert_close(products.sampled(cells, c, b, 2), (c.astype(float) @ b.T)[a != 0], dtype)


@pytest.mark.parametrize("sparse", [False, True])
def test_bits_depend_on_neither_threads_nor_batch(sparse):
    a, b, c = random_matrices(3001, 700, 70, np.float32)

    def operator(matrix, threads):
        cells = Csr.from_scipy(sp.csr_array(matrix), a.dtype) if sparse else matrix
        return products.Operator(cells, threads)

    one, many = operator(a, 1), operator(a, 3)
    np.testing.assert_array_equal(one.times(b), many.times(b))
    np.testing.assert_array_equal(one.times(b)[7:9], operator(a[7:9], 1).times(b))
    np.testing.assert_array_equal(one.transposed_times(c), many.transposed_times(c))
    np.testing.assert_array_equal(products.gram(c, 1), products.gram(c, 3))
    assert_close(many.transposed_times(c), a.T.astype(float) @ c, np.float32)
    assert_close(products.gram(c, 3), c.T.astype(float) @ c, np.float32)


def test_a_product_can_be_added_in_place():
    a, b, c = random_matrices(50, 600, 16, np.float64)
    expected = c + a @ b
    products.times(a, b, 2, out=c, add=True)
    assert_close(c, expected, np.float64)


def test_shapes_must_agree():
    with pytest.raises(ValueError, match="shapes"):
        products.times(np.ones((3, 4)), np.ones((5, 2)), 1)
