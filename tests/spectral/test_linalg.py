import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from matfac import linalg
from matfac.linalg.signs import leading_signs

TEXTBOOK = [[1, -2, 3], [2, -5, 12], [0, 2, -10]]
RANK_THREE = [[1, 1, 1, 1, 0], [1, 0, 1, 0, 1], [1, 1, 0, 1, 0], [1, 0, 1, 0, 1]]
CALLS = {name: getattr(linalg, name) for name in ("lu", "inv", "det", "svd", "eig", "eigh", "rank")}
CALLS |= {"solve": lambda a: linalg.solve(a, [1, 1]), "low_rank": lambda a: linalg.low_rank(a, 1)}


@st.composite
def matrices(draw, square=False):
    rows = draw(st.integers(1, 9))
    shape = rows, rows if square else draw(st.integers(1, 9))
    real, imaginary = np.random.default_rng(draw(st.integers(0, 99))).normal(size=(2, *shape))
    matrix = real + 1j * imaginary if draw(st.booleans()) else real
    matrix = np.asarray(
        matrix * draw(st.sampled_from([1e-6, 1, 1e6])), order=draw(st.sampled_from("CF"))
    )
    matrix.flags.writeable = False
    return matrix


def assert_same(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9 * np.abs(expected).max())


def assert_signed(rows):
    largest = rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)]
    assert_allclose(largest, np.abs(largest), atol=1e-12)


def test_unpivoted_factors_are_the_textbook_ones():
    P, L, U = linalg.lu(TEXTBOOK, pivot=False)
    assert_array_equal(P, np.eye(3))
    assert_array_equal(L, [[1, 0, 0], [2, 1, 0], [0, -2, 1]])
    assert_array_equal(U, [[1, -2, 3], [0, -1, 6], [0, 0, 2]])
    assert_array_equal(linalg.lu(TEXTBOOK, pivot=False, unit="upper").L.diagonal(), [1, -1, 2])
    assert linalg.det(TEXTBOOK) == pytest.approx(-2)


def test_known_rank_and_singular_values():
    assert linalg.rank(RANK_THREE) == linalg.rank(sp.csr_array(RANK_THREE)) == 3
    assert linalg.rank(RANK_THREE, tol=1) == 2
    assert_allclose(linalg.svd(RANK_THREE).S, [3.06, 1.81, 0.57, 0], atol=0.01)


@given(matrices(), st.booleans(), st.sampled_from(["lower", "upper"]))
def test_lu_is_triangular_and_rebuilds(matrix, pivot, unit):
    factors = linalg.lu(matrix, pivot=pivot, unit=unit)
    assert_same(factors.reconstruct(), matrix)
    assert not np.triu(factors.L, 1).any() and not np.tril(factors.U, -1).any()
    assert_allclose((factors.L if unit == "lower" else factors.U).diagonal(), 1)


@pytest.mark.parametrize("matrix", [[[0, 1], [1, 0]], [[0.1, 0.3, 1], [0.3, 0.9, 1], [1, 1, 1]]])
def test_zero_pivot_needs_pivoting(matrix):
    with pytest.raises(ValueError, match=r"zero pivot.*pivot=True"):
        linalg.lu(matrix, pivot=False)
    assert_same(linalg.lu(matrix).reconstruct(), matrix)


@given(matrices(square=True))
def test_solve_and_inverse(matrix):
    right = np.arange(1.0, 2 * len(matrix) + 1).reshape(-1, 2)
    assert_same(matrix @ linalg.solve(matrix, right), right)
    assert_same(matrix @ linalg.solve(matrix, 1j * right[:, 0]), 1j * right[:, 0])
    assert_same(linalg.inv(matrix) @ matrix, np.eye(len(matrix)))


def test_badly_scaled_matrix_is_not_singular():
    rows, columns = np.array([[1e-20], [1], [1e9]]), np.array([1, 1e-5, 1e3])
    matrix = rows * TEXTBOOK * columns
    assert_allclose(linalg.solve(matrix, matrix @ (1 / columns)), 1 / columns)
    assert_allclose(linalg.inv(matrix), np.linalg.inv(TEXTBOOK) / columns[:, None] / rows.T)


@pytest.mark.parametrize(
    "matrix", [np.zeros((2, 2)), [[1, 2], [2, 4]], np.arange(9).reshape(3, 3) / 7]
)
def test_singular_matrix_is_refused(matrix):
    for call in (linalg.inv, lambda a: linalg.solve(a, np.ones(len(a)))):
        with pytest.raises(ValueError, match="singular"):
            call(matrix)


@given(matrices(), st.booleans())
def test_svd_is_orthogonal_signed_and_rebuilds(matrix, full):
    U, S, Vh = result = linalg.svd(matrix, full_matrices=full)
    assert (U.shape[1], len(Vh)) == (matrix.shape if full else (len(S), len(S)))
    assert_same(U.conj().T @ U, np.eye(U.shape[1]))
    assert_same(result.reconstruct(), matrix)
    assert_signed(Vh)


@given(matrices(square=True), st.booleans())
def test_eigenpairs_fall_and_rebuild(matrix, symmetric):
    matrix = matrix + matrix.conj().T if symmetric else matrix
    values, vectors = result = (linalg.eigh if symmetric else linalg.eig)(matrix)
    assert_same(matrix @ vectors, vectors * values)
    assert (np.diff(values.real) <= 0).all()
    assert_signed(vectors.T)
    assert_same(result.reconstruct(), matrix)


def test_eigen_special_cases():
    assert linalg.eig([[2, 1], [0, 3]]).eigenvalues.dtype == np.float64
    assert_same(linalg.eigh([[2, 1], [1, 2]]).eigenvectors * 2**0.5, [[1, 1], [1, -1]])
    with pytest.raises(ValueError, match="not symmetric"):
        linalg.eigh([[2, 1], [0, 3]])
    with pytest.raises(ValueError, match="defective"):
        linalg.eig([[1, 1], [0, 1]]).reconstruct()


@given(matrices(), st.integers(0, 10))
def test_low_rank_reports_its_least_error(matrix, rank):
    result, scale = linalg.low_rank(matrix, rank), np.abs(matrix).max()
    least = np.linalg.norm(np.linalg.svd(matrix).S[rank:])
    for error in (result.error, np.linalg.norm(matrix - result.reconstruct())):
        assert error == pytest.approx(least, abs=1e-9 * scale)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 2], [np.nan, 1]], r"NaN at \[1, 0\]"),
        ([[1, np.inf], [2, 1]], "infinity"),
        (np.empty((0, 0)), "not empty"),
        ([1, 2], "2-D"),
        ([["a", "b"], ["c", "d"]], "numbers"),
    ],
)
def test_bad_input_names_its_cause(name, matrix, cause):
    with pytest.raises(ValueError, match=cause):
        CALLS[name](matrix)


@pytest.mark.parametrize("position", [0, 2500, -1])
def test_signs_of_long_vectors(position):
    vectors = np.random.default_rng(0).random((5001, 3)) - 0.5
    vectors[position] = [2, -2, 2]
    assert_array_equal(leading_signs(vectors.T), [1, -1, 1])
    assert_signed(linalg.svd(vectors).Vh)
