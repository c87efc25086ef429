import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import decomposition

import matfac as mf
from tests.reference import nmf as reference

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def random_start(X, rank):
    rng = np.random.default_rng(1)
    return rng.random((len(X), rank)) + 0.1, rng.random((rank, X.shape[1])) + 0.1


@pytest.mark.parametrize("beta", [-1, 0, 0.5, 1, 1.5, 2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("alpha", [0, 0.01])
def test_multiplicative_updates_match_the_reference_and_never_raise_the_loss(
    planted, beta, layout, missing, alpha
):
    X = planted()[0] + (beta <= 0)
    mask = np.random.default_rng(2).random(X.shape) < missing
    W, H = random_start(X, 9)
    model = mf.NMF(solver="mu", beta_loss=beta, init="custom", max_iter=12, tol=0)
    model.set_params(alpha_W=alpha, alpha_H=2 * alpha, l1_ratio=0.25)
    model.fit(layout(np.where(mask, np.nan, X)), W=W, H=H)
    shares = alpha * np.array([0.25, 0.75])
    penalties = X.shape[1] * shares, 2 * len(X) * shares
    _, expected, losses = reference.multiplicative(X, W, H, beta, 12, 1.0 - mask, *penalties)
    np.testing.assert_allclose(model.components_, expected, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(model.history_.loss, losses, rtol=1e-7)
    assert (np.diff(model.history_.loss) < 0).all()


@pytest.mark.parametrize("beta", [0.5, 1, 2])
@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_single_precision_takes_scikit_learns_steps(planted, beta, layout):
    X = planted(level=3, columns=600)[0]
    W, H = random_start(X, 20)
    settings = {"solver": "mu", "beta_loss": beta, "init": "custom", "max_iter": 8, "tol": 0}
    ours = mf.NMF(**settings).fit(layout(X.astype(np.float32)), W=W, H=H)
    theirs = decomposition.NMF(**settings).fit(X, W=W, H=H)
    assert ours.components_.dtype == np.float32
    np.testing.assert_allclose(ours.components_, theirs.components_, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("solver", "beta", "missing", "shuffle"),
    [
        ("cd", 2, 0, False),
        ("cd", 2, 0, True),
        ("cd", 2, 0.1, False),
        ("cd", 2, 0.6, False),
        ("gd", 2, 0, False),
        ("gd", 2, 0.1, False),
        ("emu", 2, 0.1, False),
        ("emu", 1, 0, False),
        ("emu", 1, 0.6, False),
        ("emu", 1.5, 0, False),
    ],
)
@pytest.mark.parametrize("alpha", [0, 0.002])
def test_each_solver_ends_where_no_feasible_direction_descends(
    planted, solver, beta, missing, shuffle, alpha
):
    X = planted(40, 50, level=5)[0] + 1
    C = np.random.default_rng(2).random(X.shape) >= missing
    model = mf.NMF(4, solver=solver, beta_loss=beta, init="random", shuffle=shuffle)
    model.set_params(alpha_W=alpha, l1_ratio=0.5, max_iter=1500, tol=1e-11)
    W, H = model.fit_transform(X, mask=~C), model.components_
    for data, own, other, weights in ((X, W, H, C), (X.T, H.T, W.T, C.T)):
        pull, push = reference.gradient_parts(data, own, other, beta, weights)
        slope = (push - pull + alpha * data.shape[1] * (1 + own) / 2) / push.mean()
        assert np.abs(np.minimum(own / own.mean(), slope)).max() < 0.02
    error = np.sqrt(2 * reference.divergence(X, W @ H, beta, C))
    assert model.reconstruction_err_ == pytest.approx(error, rel=1e-6)


@pytest.mark.parametrize("beta", [2, 1, 0.5])
@pytest.mark.parametrize("level", [0.1, 3])
def test_sparse_and_dense_input_take_the_same_steps(planted, beta, level):
    X = planted(level=level)[0]
    dense, sparse = (
        mf.NMF(5, beta_loss=beta, max_iter=5).fit(data) for data in (X, sp.coo_array(X))
    )
    np.testing.assert_allclose(sparse.components_, dense.components_, atol=1e-6)


def test_accelerated_hals_is_ahead_of_plain_hals(planted):
    X = planted(rank=10, level=20)[0]
    W, H = random_start(X, 10)
    model = mf.NMF(init="custom", max_iter=25, tol=0).fit(X, W=W, H=H)
    plain = np.linalg.norm(X - np.matmul(*reference.hals(X, W, H, 50)))
    assert model.reconstruction_err_ < plain


@pytest.mark.parametrize("init", [None, "hals", "random", "nndsvd", "nndsvda", "nndsvdar"])
@pytest.mark.parametrize(("solver", "beta"), [("cd", 2), ("mu", 1)])
def test_the_fit_is_as_good_as_scikit_learns(planted, init, solver, beta):
    X = planted(level=5)[0]
    ours = mf.NMF(4, beta_loss=beta, init=init).fit(X)
    theirs = decomposition.NMF(4, beta_loss=beta, solver=solver, random_state=0).fit(X)
    assert ours.reconstruction_err_ <= 1.0002 * theirs.reconstruction_err_


@pytest.mark.parametrize("init", ["nndsvd", "nndsvda"])
def test_nndsvd_starts_where_scikit_learns_does(planted, init):
    from matfac.nmf.cells import Cells
    from matfac.nmf.starts import start

    X = planted()[1]
    W, Ht = start(Cells(X, 1), 4, init, 0, np.empty((X.shape[1], 0)), 2)
    expected = decomposition._nmf._initialize_nmf(X, 4, init="nndsvd", random_state=0)
    for ours, theirs in zip((W[:, :4], Ht[:, :4].T), expected, strict=True):
        np.testing.assert_allclose(ours[theirs > 0], theirs[theirs > 0], rtol=1e-6)
        assert ((ours[theirs == 0] > 1e-6) == (init == "nndsvda")).all()


@pytest.mark.parametrize(("solver", "beta"), [("cd", 2), ("gd", 2), ("mu", 2), ("emu", 1)])
def test_fixed_components_stay_and_the_rest_is_learned(solver, beta):
    rng = np.random.default_rng(0)
    W, H = rng.gamma(0.5, size=(60, 3)), rng.gamma(0.5, size=(3, 40))
    model = mf.NMF(3, solver=solver, beta_loss=beta, fixed_components=H[:2], max_iter=500)
    found = model.fit_transform(1e6 * W @ H)
    np.testing.assert_array_equal(model.components_[:2], H[:2])
    assert np.linalg.norm(found @ model.components_ / 1e6 - W @ H) < 0.02 * np.linalg.norm(W @ H)


def test_the_function_solves_for_given_components():
    rng = np.random.default_rng(0)
    W, H = rng.random((30, 3)), rng.random((3, 20))
    found, kept, _ = mf.nmf.non_negative_factorization(W @ H, H=H, update_H=False)
    np.testing.assert_array_equal(kept, H)
    np.testing.assert_allclose(found, W, atol=1e-4)
