import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import matfac as mf
from matfac.spectral.infomax import Moments, Signals
from tests.reference.spectral import amari_distance, bell_sejnowski


def mixture(n_peaked, n_flat, n_samples=5000, n_channels=None):
    random = np.random.default_rng(0)
    sources = np.c_[random.laplace(size=(n_samples, n_peaked)), random.random((n_samples, n_flat))]
    mixing = random.normal(size=(n_channels or sources.shape[1], sources.shape[1]))
    return sources / sources.std(axis=0) @ mixing.T + 7, mixing


@pytest.mark.parametrize("dtype", ["f", "d"])
@pytest.mark.parametrize("shape", [(1, 1), (700, 3), (4097, 9), (270_000, 2)])
def test_kernel_matches_its_equations(shape, dtype):
    random = np.random.default_rng(0)
    x, unmixing = random.laplace(size=shape).astype(dtype), 3 * random.normal(size=shape[1:] * 2)
    at = Moments(Signals(x, 2), unmixing)
    y, close = (
        x @ unmixing.T,
        {"rtol": 300 * np.finfo(dtype).eps, "atol": 300 * np.finfo(dtype).eps},
    )
    assert_allclose(at.tanh_x, np.tanh(y).T @ x / len(x), **close)
    assert_allclose(at.log_cosh, np.mean(np.logaddexp(y, -y) - np.log(2), axis=0), **close)
    assert_allclose(at.tanh2, np.mean(np.tanh(y) ** 2, axis=0), **close)
    assert_allclose(at.y2_tanh2, np.mean((y * np.tanh(y)) ** 2, axis=0), **close)


def test_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    signals, is_sub = Signals(random.laplace(size=(500, 3)), 1), np.array([True, False, True])
    unmixing, step = random.normal(size=(3, 3)), 1e-6 * random.normal(size=(3, 3))
    up, down = (Moments(signals, unmixing + s @ unmixing).loss(is_sub) for s in (step, -step))
    slope = np.vdot(Moments(signals, unmixing).gradient(is_sub), step)
    assert (up - down) / 2 == pytest.approx(slope, rel=1e-6)


@pytest.mark.parametrize(("dtype", "scale"), [("d", 1), ("f", 1), ("f", 1e6), ("f", 1e-6)])
@pytest.mark.parametrize(("n_peaked", "n_flat"), [(4, 0), (0, 4), (5, 4)])
def test_separates_both_kinds_of_source(n_peaked, n_flat, dtype, scale):
    X, mixing = mixture(n_peaked, n_flat, 20_000)
    X, model = (X * scale).astype(dtype), mf.ICA()
    sources = model.fit_transform(X)
    assert amari_distance(model.components_, mixing) < 1e-3
    assert model.converged_ and model.n_iter_ < 15 and model.sub_gaussian_.sum() == n_flat
    assert_allclose(sources.std(axis=0), 1, atol=1e-3)
    assert_allclose(model.inverse_transform(sources), X, atol=1e-3 * scale)
    assert_allclose(np.cov(model.whitening_ @ X.T), np.eye(len(mixing)), atol=1e-2)


def test_reaches_the_optimum_of_bell_and_sejnowski():
    X, mixing = mixture(3, 0, 2000)
    theirs, ours = bell_sejnowski(X), mf.ICA(extended=False).fit(X)
    assert amari_distance(theirs, ours.mixing_) < amari_distance(theirs, mixing) / 10


def test_heavy_tails_converge():
    random = np.random.default_rng(0)
    mixing = random.normal(size=(4, 4))
    model = mf.ICA().fit(random.standard_cauchy((20_000, 4)) @ mixing.T)
    assert model.converged_ and amari_distance(model.components_, mixing) < 1e-3


def test_says_when_the_rank_is_too_low():
    X, mixing = mixture(2, 1, n_channels=5)
    with pytest.raises(ValueError, match="rank 3, too low for 4"):
        mf.ICA(4).fit(X)
    with pytest.warns(UserWarning, match="rank 3, too low for 5"):
        assert amari_distance(mf.ICA().fit(X).components_, mixing) < 2e-3
    with pytest.raises(ValueError, match="rank 0"):
        mf.ICA().fit(np.ones((9, 2)))


def test_says_when_it_did_not_converge():
    X, _ = mixture(3, 1)
    with pytest.warns(ConvergenceWarning, match="did not converge in 1 passes"):
        assert not mf.ICA(max_iter=1).fit(X).converged_
    assert mf.ICA(max_iter=40, tol=0).fit(X).n_iter_ == 40


def test_sources_with_a_shared_loudness_converge():
    random = np.random.default_rng(0)
    sources = random.laplace(size=(20_000, 8)) * random.lognormal(size=(20_000, 1))
    mixing = random.normal(size=(8, 8))
    model = mf.ICA().fit(sources @ mixing.T)
    assert model.converged_ and amari_distance(model.components_, mixing) < 0.01
