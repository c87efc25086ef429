import numpy as np
import pytest
import scipy.optimize
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import matfac as mf
from matfac.spectral.infomax import Infomax, Signals
from matfac.spectral.operators import Centred
from tests.reference.spectral import amari_distance, bell_sejnowski


def log_cosh(y):
    return np.logaddexp(y, -y) - np.log(2)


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
    is_sub, identity = np.arange(shape[1]) % 2 == 1, np.eye(shape[1])
    signals = Signals(Centred(x, np.zeros(shape[1], dtype), 2), identity)
    y = x @ unmixing.T
    tanh, close = np.tanh(y), 300 * np.finfo(dtype).eps
    own = [log_cosh(y), y**2, tanh**2, y**2 * np.where(is_sub, tanh**2, 1 - tanh**2)]
    expected = np.c_[np.where(is_sub, y - tanh, tanh).T @ y / len(y), np.mean(own, axis=1).T]
    moments = np.empty_like(expected)
    given = unmixing.astype(dtype), is_sub.astype(np.uint8)
    signals.kernels.source_moments(signals, *given, moments, 2)
    assert_allclose(moments, expected, rtol=close, atol=close * np.mean(y**2))


@pytest.mark.parametrize("n_samples", [4000, 10_000, 40_000])  # all, a sample, and steps on it
def test_the_start_nearly_unmixes_and_tells_the_densities(n_samples):
    X, mixing = mixture(3, 2, n_samples)
    variances, axes = np.linalg.eigh(np.cov(X.T, bias=True))
    whitening = (axes / np.sqrt(variances)).T
    start = Infomax(Signals(Centred(X, X.mean(axis=0), 2), whitening), True, 0).unmixing
    gains = np.abs(start.matrix @ whitening @ mixing)
    found = gains.argmax(axis=1)
    assert sorted(found) == [0, 1, 2, 3, 4]
    assert (gains.max(axis=1) > 0.98 * np.linalg.norm(gains, axis=1)).all()
    assert start.is_sub.tolist() == (found >= 3).tolist()


@pytest.mark.parametrize("n_samples", [500, 40_000])
def test_ends_at_a_minimum_of_the_likelihood(n_samples):
    X, _ = mixture(2, 2, n_samples)
    model = mf.ICA(tol=1e-9).fit(X)
    sources, white = model.transform(X), np.linalg.pinv(model.whitening_)

    def loss(scales, turn=0):
        relative = np.diag(scales) + turn
        y = sources @ relative.T
        penalties = np.where(model.sub_gaussian_, y**2 / 2 - log_cosh(y), log_cosh(y))
        volume = np.linalg.slogdet(relative @ model.components_ @ white)[1]
        return penalties.mean(axis=0).sum() - volume

    best = scipy.optimize.minimize(loss, np.ones(4))
    assert model.history_.loss[-1] == pytest.approx(best.fun, abs=1e-8)
    turns = 1e-4 * np.random.default_rng(0).normal(size=(8, 4, 4)) * (1 - np.eye(4))
    assert min(loss(best.x, turn) for turn in [*turns, *-turns]) > best.fun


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
