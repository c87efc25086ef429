import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import decomposition

import matfac as mf
from matfac.runtime.products import Operator
from matfac.spectral.leading import prefers_direct
from tests.reference import spectral as reference


def table(n_rows, n_columns):
    random = np.random.default_rng(0)
    factors = random.normal(size=(n_rows, 8)) * 0.7 ** np.arange(8)
    noise = 0.02 * random.normal(size=(n_rows, n_columns))
    return factors @ random.normal(size=(8, n_columns)) + noise + 5 * random.random(n_columns)


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "arpack", "randomized"])
@pytest.mark.parametrize("shape", [(40, 9), (9000, 70), (60, 400)])
def test_every_solver_matches_scikit_learn(shape, solver):
    X = table(*shape)
    ours = mf.PCA(5, svd_solver=solver, whiten=True).fit(X)
    theirs = decomposition.PCA(5, svd_solver="full", whiten=True).fit(X)
    for name in vars(theirs).keys() - vars(decomposition.PCA()).keys() - {"_fit_svd_solver"}:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    scores = theirs.transform(X)
    assert_allclose(ours.transform(X), scores, atol=1e-7)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-7)


@pytest.mark.parametrize("rank", [3, None, 0.9, "mle"])
def test_choice_of_rank_and_likelihood_match_scikit_learn(rank):
    X = table(300, 12)
    ours, theirs = mf.PCA(rank).fit(X), decomposition.PCA(rank, svd_solver="full").fit(X)
    assert ours.n_components_ == theirs.n_components_
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-6)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))


@pytest.mark.parametrize("shape", [(900, 400), (400, 900), (500, 20)])
def test_sparse_input_is_centred(shape):
    X = sp.random_array(shape, density=0.05, rng=0) @ sp.diags_array(0.97 ** np.arange(shape[1]))
    variances, axes = reference.pca(X.toarray())
    model = mf.PCA(0.8).fit(X)
    rank = np.searchsorted(np.cumsum(variances), 0.8 * variances.sum()) + 1
    assert_allclose(model.explained_variance_, variances[:rank], rtol=2e-4)
    assert_allclose(np.abs(np.sum(model.components_[:3] * axes[:3], axis=1)), 1, atol=1e-4)
    assert_allclose(model.transform(X), (X - model.mean_) @ model.components_.T, atol=1e-12)


def test_sparse_input_too_large_to_make_dense():
    size = 200_000
    X = sp.diags_array(np.r_[400, 300, np.ones(size - 2)], dtype=np.float32)
    assert_allclose(mf.PCA(2).fit(X).singular_values_, [400, 300], rtol=1e-4)


@pytest.mark.parametrize(
    ("dtype", "offset", "span"), [("f", 1e3, 1e-2), ("f", 0, 1e-4), ("d", 1e3, 1e-8)]
)
def test_large_means_and_mixed_units_lose_nothing(dtype, offset, span):
    X = np.random.default_rng(0).normal(size=(5000, 12)) * np.geomspace(10, 10 * span, 12) + offset
    X = X.astype(dtype)
    model = mf.PCA(whiten=True)
    scores = model.fit_transform(X)
    exact = np.linalg.svdvals(X - X.mean(axis=0, dtype=np.float64))
    assert_allclose(model.singular_values_, exact, rtol=1e-4)
    assert_allclose(np.cov(scores.T), np.eye(12), atol=5e-3)


@pytest.mark.parametrize("rank", [None, 0.5])
def test_constant_data_gives_zeros(rank):
    model = mf.PCA(rank, whiten=True)
    assert not model.fit_transform(np.full((10, 3), 0.1)).any()
    assert not model.explained_variance_ratio_.any()


def test_whitening_does_not_blow_up_directions_without_variance():
    X = table(100, 3) @ np.random.default_rng(0).normal(size=(3, 6))
    model = mf.PCA(whiten=True).fit(X)
    assert model.rank_ == 3
    assert_allclose(model.transform(X).std(axis=0, ddof=1), [1, 1, 1, 0, 0, 0], atol=1e-9)
    assert_allclose(model.inverse_transform(model.transform(X + 1)), X + 1)


@pytest.mark.parametrize("shape", [(1001, 1), (40_001, 3), (333, 17), (100, 130)])
@pytest.mark.parametrize("layout", ["contiguous", "strided", "sparse"])
def test_transform_centres_and_projects_any_layout(shape, layout):
    X = np.random.default_rng(0).normal(5, size=(shape[0], shape[1] + 2))[:, :-2]
    given = {"contiguous": X.copy(), "strided": X, "sparse": sp.csr_array(X)}[layout]
    model = mf.PCA(min(shape[1], 70)).fit(given)
    assert_allclose(model.mean_, X.mean(axis=0))
    values = np.linalg.svdvals(X - X.mean(axis=0))[:70]
    assert_allclose(model.singular_values_, values)
    assert_allclose(model.explained_variance_ratio_, values**2 / X.var(axis=0).sum() / len(X))
    coordinates = model.transform(given)
    assert coordinates.flags.c_contiguous
    assert_allclose(coordinates, (X - X.mean(axis=0)) @ model.components_.T, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("shape", [(1511, 1403), (1403, 1511)])
def test_lanczos_centres_dense_data_as_it_reads_it(shape, dtype):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(side, 30))).Q for side in shape)
    X = (left * 100 * 0.8 ** np.arange(30) @ right.T + 100 * random.random(shape[1])).astype(dtype)
    assert not prefers_direct(Operator(X, 1), 4)
    one, three = (mf.PCA(4, n_threads=n).fit(X) for n in (1, 3))
    truth = np.linalg.svdvals((left - left.mean(axis=0)) * 100 * 0.8 ** np.arange(30))
    assert_allclose(one.singular_values_, truth[:4], rtol=1e-4)
    assert np.array_equal(one.components_, three.components_)
