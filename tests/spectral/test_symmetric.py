import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

from matfac.spectral.symmetric import leading_eigenpairs

SPECTRA = {
    "even": lambda n: np.linspace(1, 2, n),
    "graded": lambda n: np.logspace(0, -20, n),
    "one large": lambda n: np.r_[1e8, np.linspace(1, 2, n - 1)],
    "repeated": lambda n: np.arange(n) // 5,
    "close pairs": lambda n: 1 + np.arange(n) // 2 / n + np.arange(n) % 2 * 3e-12,
    "huge": lambda n: np.linspace(0, 1e200, n),
    "tiny": lambda n: np.linspace(0, 1e-200, n),
    "zero": np.zeros,
}


def check(matrix, count):
    values, vectors = leading_eigenpairs(np.tril(matrix), count, 2)
    truth = scipy.linalg.eigvalsh(matrix)[::-1]
    assert_allclose(values, truth[:count], rtol=0, atol=3e-14 * truth[0])
    assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=3e-14 * truth[0])
    assert_allclose(vectors.T @ vectors, np.eye(count), rtol=0, atol=3e-14)


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize(("size", "count"), [(5, 2), (41, 41), (64, 1), (131, 40), (131, 131)])
def test_solves_the_defining_equations(spectrum, size, count):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size))).Q
    check(basis * SPECTRA[spectrum](size) @ basis.T, count)


@pytest.mark.parametrize("count", [1, 9, 41])
def test_matrices_that_split_or_meet_zero_pivots(count):
    beside = np.eye(41, k=1) + np.eye(41, k=-1)
    scales = np.logspace(-150, 0, 41)
    check(np.diag(np.arange(41.0)), count)
    check(2 * np.eye(41) - beside, count)
    check(np.diag(2 + abs(np.arange(-20.0, 21))) + beside, count)  # Wilkinson's
    check(np.ones((41, 41)), count)
    check((np.eye(41) + 1) * np.outer(scales, scales), count)


def test_threads_share_a_large_matrix_without_changing_a_bit():
    cells = np.random.default_rng(0).normal(size=(1000, 933))
    check(inner := cells.T @ cells, 70)
    for one, three in zip(*(leading_eigenpairs(inner, 70, n) for n in (1, 3)), strict=True):
        assert_array_equal(one, three)
