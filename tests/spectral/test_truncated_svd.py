import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf
from matfac.runtime.native import core
from matfac.runtime.products import Operator
from matfac.runtime.sparse import Csr
from matfac.spectral.normal import normal_step
from tests.reference.spectral import subspace_svd

SIDE = 700
TAIL = np.linspace(1, 0.1, SIDE)
SPECTRA = {
    "flat": TAIL,
    "repeated beyond a block": np.r_[20, [9.0] * 35, 5, 4, 3 * TAIL][:SIDE],
    "nearly repeated": np.r_[9 + 1e-3 * TAIL[:350:10], 6, 5, 4, 3, 2, 1.5, TAIL][:SIDE],
    "all equal": np.ones(SIDE),
    "mostly zero": np.r_[3, 2, 2, np.zeros(SIDE - 3)],
    "zero": np.zeros(SIDE),
    "graded": 0.5 ** np.arange(SIDE),
    "one giant": np.r_[3e3, TAIL[1:]],
}


def with_spectrum(values, dtype, n_rows=SIDE + 100):
    """A sparse matrix whose singular vectors mix 20 scattered coordinates each."""
    random = np.random.default_rng(0)

    def rotation(size):
        blocks = np.linalg.qr(random.normal(size=(size // 20, 20, 20))).Q
        return sp.block_diag(list(blocks), "csr")[random.permutation(size)][
            :, random.permutation(size)
        ]

    middle = sp.diags(values, shape=(n_rows, len(values)))
    return (rotation(n_rows) @ middle @ rotation(len(values))).astype(dtype)


def assert_is_svd(model, matrix, values):
    rank, eps = len(model.components_), np.finfo(matrix.dtype).eps
    close = {"rtol": 1e-4, "atol": (30 if eps > 1e-10 else 1e4) * eps * values[0]}
    assert_allclose(model.singular_values_, values[:rank], **close)
    assert_allclose(model.components_ @ model.components_.T, np.eye(rank), atol=2e-4)
    reached = np.linalg.norm(matrix @ model.components_.T.astype(np.float64), axis=0)
    assert_allclose(reached, values[:rank], **close)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", ["tall", "wide", "dense", "dense wide"])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_hard_spectra_are_accurate_by_default(spectrum, layout, dtype):
    matrix = with_spectrum(SPECTRA[spectrum], dtype)
    matrix = matrix.T if "wide" in layout else matrix
    if "dense" in layout:  # a corner small enough for the covariance route
        matrix = with_spectrum(SPECTRA[spectrum][:100], dtype, 200).toarray()
        matrix = matrix.T if "wide" in layout else matrix
    assert_is_svd(mf.TruncatedSVD(40, n_threads=1).fit(matrix), matrix, SPECTRA[spectrum])


@given(
    st.integers(1, 40), st.integers(1, 40), st.integers(1, 40),
    st.sampled_from([1e-25, 1e-6, 1, 1e6, 1e25]), st.sampled_from("fd"), st.booleans(),
)  # fmt: skip
def test_any_shape_and_scale(n_rows, n_columns, rank, scale, dtype, sparse):
    dense = (np.random.default_rng(rank).poisson(1, (n_rows, n_columns)) * scale).astype(dtype)
    dense.flags.writeable = False
    matrix, model = sp.coo_array(dense) if sparse else dense, mf.TruncatedSVD(min(rank, n_columns))
    scores = model.fit_transform(matrix)
    assert_is_svd(model, dense, np.linalg.svdvals(dense.astype(np.float64)))
    assert_array_equal(scores, model.transform(matrix))
    variances = scores.var(axis=0, dtype=np.float64)
    assert_allclose(model.explained_variance_, variances, rtol=1e-4, atol=1e-9 * scale**2)


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ({}, 1e-3),
        ({"algorithm": "arpack"}, 1e-11),
        ({"algorithm": "randomized", "n_iter": 12}, 1e-3),
    ],
)
def test_vectors_match_the_reference(settings, error):
    matrix = with_spectrum(1 / np.arange(1, SIDE + 1), np.float64)
    values, vectors = subspace_svd(matrix, 8, tol=1e-13)
    model = mf.TruncatedSVD(8, **settings).fit(matrix)
    assert_allclose(model.singular_values_, values, rtol=error)
    assert_allclose(np.abs(model.components_ @ vectors.T), np.eye(8), atol=error**0.5)
    assert (model.components_.max(axis=1) >= -model.components_.min(axis=1)).all()


def test_large_dense_input_iterates_to_the_same_values():
    random = np.random.default_rng(0)
    matrix = (random.normal(size=(900, 30)) @ random.normal(size=(30, 800)) + 50).astype(np.float32)
    assert_is_svd(mf.TruncatedSVD(5).fit(matrix), matrix, np.linalg.svdvals(matrix))


def test_full_rank_round_trip_and_variance_shares():
    matrix = np.random.default_rng(0).random((30, 6))
    model = mf.TruncatedSVD(6)
    assert_allclose(model.inverse_transform(model.fit_transform(matrix)), matrix)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="2 columns, for 6 components"):
        model.inverse_transform(matrix[:, :2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (9001, 49), (700, 610), (300_000, 2)])
def test_scatter_matrix_matches_numpy(shape, dtype):
    cells = (np.random.default_rng(0).random((shape[0], shape[1] + 1)) + 100).astype(dtype)[:, 1:]
    mean, results = cells[0].copy(), np.empty((2, shape[1], shape[1]))
    for n_threads, result in zip((1, 3), results, strict=True):
        core.scatter_matrix(cells, mean, result, n_threads)
    centred = cells.astype(np.float64) - mean
    assert_array_equal(*results)
    assert_allclose(results[0], centred.T @ centred, atol=10 * np.finfo(dtype).eps * len(cells))


@pytest.mark.parametrize(("dtype", "width"), [("f", 16), ("d", 8), ("d", 16)])
def test_fused_step_matches_two_products(dtype, width):
    matrix = sp.random_array((6000, 50), density=0.03, rng=0, dtype=dtype)
    start = np.random.default_rng(0).random((50, width), dtype)
    blocks = [start.copy(), start.copy()]
    for n_threads, block in zip((1, 3), blocks, strict=True):
        normal_step(Operator(Csr.from_scipy(matrix, dtype), n_threads), width)(block)
    assert_array_equal(*blocks)
    assert_allclose(blocks[0], matrix.T @ (matrix @ start), rtol=100 * np.finfo(dtype).eps)
