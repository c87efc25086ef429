import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, nnls
from scipy.special import kl_div
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import matfac as mf
from tests.reference.nmf import divergence

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
layouts = pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
betas = pytest.mark.parametrize("beta", [2, 1, 1.5])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [mf.NMF(), mf.NMF(2, beta_loss=1, max_iter=20)], ids=repr)
def test_scikit_learns_checks(model):
    check_estimator(model)


@layouts
@betas
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_bits_depend_on_neither_threads_nor_batch(planted, layout, beta, dtype):
    X = planted(700, 300, level=0.3)[0].astype(dtype)
    X[5:40:3, ::7] = np.nan
    for data in (X, X[40:]):
        one, many = (mf.NMF(7, beta_loss=beta, max_iter=4, n_threads=n) for n in (1, 3))
        W = one.fit_transform(layout(data))
        assert W.dtype == dtype
        np.testing.assert_array_equal(many.fit(layout(data)).transform(layout(data)), W)
        for rows in ([5], [6], [600, 8, 3]):
            np.testing.assert_array_equal(one.transform(layout(data[rows])), W[rows])


@layouts
def test_transform_is_non_negative_least_squares_on_the_known_cells(planted, layout):
    X = planted(level=5)[0]
    model = mf.NMF(6).fit(X)
    X[::2, ::3] = np.nan
    expected = [nnls(model.components_.T[row >= 0], row[row >= 0])[0] for row in X]
    np.testing.assert_allclose(model.transform(layout(X)), expected, atol=0.01 * np.max(expected))


@layouts
@pytest.mark.parametrize("alpha", [0, 0.02])
def test_kl_transform_reaches_each_rows_optimum(layout, alpha):
    rng = np.random.default_rng(0)
    means = rng.gamma(0.4, size=(30, 5)) @ rng.gamma(0.4, size=(5, 80))
    X = rng.poisson(means * np.geomspace(0.3, 300, 30)[:, None]).astype(float)  # sparse to full
    model = mf.NMF(5, beta_loss=1, alpha_W=alpha, alpha_H=0.01, l1_ratio=0.5).fit(X)
    H, strength = model.components_, 0.5 * alpha * X.shape[1]

    def objective(w, x):
        return kl_div(x, w @ H + 1e-12).sum() + strength * (w.sum() + w @ w / 2)

    for w, x in zip(model.transform(layout(X)), X, strict=True):
        best = minimize(objective, w + 0.01, (x,), bounds=[(0, None)] * 5).fun
        assert objective(w, x) <= 1.002 * best + 1e-6


@layouts
@betas
def test_a_masked_cells_value_changes_nothing(planted, layout, beta):
    X = planted()[0]
    mask = np.random.default_rng(0).random(X.shape) < 0.2
    model = mf.NMF(4, beta_loss=beta, max_iter=5)
    expected = model.fit_transform(layout(np.where(mask, np.nan, X)))
    for filling, marks in ((0, mask), (1e30, sp.coo_array(mask)), (-np.inf, mask.astype(int))):
        data = layout(np.where(mask, filling, X))
        np.testing.assert_array_equal(model.fit_transform(data, mask=marks), expected)
        np.testing.assert_array_equal(model.transform(data, mask=marks), expected)
    if layout is np.asarray:
        np.testing.assert_array_equal(model.fit_transform(np.ma.array(X, mask=mask)), expected)
        np.testing.assert_array_equal(model.fit_transform(X - 99 * mask, weights=~mask), expected)


@pytest.mark.parametrize(
    ("layout", "share"), [(np.asarray, 0.1), (np.asarray, 0.7), (sp.csr_array, 0.3)]
)
@pytest.mark.parametrize("beta", [2, 1])
def test_missing_cells_are_recovered(planted, layout, share, beta):
    X = planted(120, 100)[1]
    mask = np.random.default_rng(0).random(X.shape) < share
    model = mf.NMF(4, beta_loss=beta)
    filled = model.inverse_transform(model.fit_transform(layout(X), mask=mask))
    assert np.linalg.norm((filled - X)[mask]) < 0.01 * np.linalg.norm(X[mask])


@betas
@pytest.mark.parametrize("scale", [1, 1e-20])
def test_a_weight_of_three_is_three_copies_of_a_column(planted, beta, scale):
    X = planted(40, 30, level=5)[0]
    weights = np.ones_like(X)
    weights[:, :10] = 3
    model = mf.NMF(4, beta_loss=beta, tol=1e-7, max_iter=500)
    weighted = model.fit(X, weights=scale * weights).reconstruction_err_ / np.sqrt(scale)
    copied = model.fit(np.hstack([X, X[:, :10], X[:, :10]])).reconstruction_err_
    assert weighted == pytest.approx(copied, rel=1e-3)


@layouts
@pytest.mark.parametrize(("solver", "beta"), [("cd", 2), ("mu", 2), ("mu", 1), ("emu", 0.5)])
@pytest.mark.parametrize("init", [None, "nndsvda"])
def test_every_scale_fits_equally_well(planted, layout, solver, beta, init):
    X = planted(40, 50, level=3)[0].astype(np.float32)
    X[3] = X[:, 7] = 0
    losses = []
    for scale in (1, 1e-6, 1e6, 1e-30, 1e30):
        model = mf.NMF(4, solver=solver, beta_loss=beta, init=init, max_iter=60)
        W = model.fit_transform(layout(X * np.float32(scale))).astype(float)
        assert not W[3].any()
        losses.append(divergence(X, W @ model.components_ / scale, beta))
        assert model.reconstruction_err_**2 / 2 == pytest.approx(losses[-1] * scale**beta, rel=0.01)
    np.testing.assert_allclose(losses, losses[0], rtol=0.005)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.sampled_from([1, 2, 30]),
    st.sampled_from([1, 3, 17]),
    st.sampled_from([1, 5, 40]),
    st.sampled_from([0, 0.2, 1]),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from([None, "nndsvda", "random"]),
)
def test_odd_shapes_and_flat_data_are_fitted(rows, columns, rank, density, dtype, init):
    X = np.zeros((rows, columns), dtype)
    X[: round(rows * density), : round(columns * density)] = 7
    for solver, beta in (("cd", 2), ("gd", 2), ("mu", 2), ("emu", 1), ("mu", 3)):
        for data in (X, sp.csc_array(X)):
            model = mf.NMF(rank, solver=solver, beta_loss=beta, init=init, max_iter=40)
            W = model.fit_transform(data)
            assert W.min() >= 0 and model.components_.min() >= 0
            np.testing.assert_allclose(W @ model.components_, X, atol=0.2)


@pytest.mark.parametrize("beta", [2, 1])
def test_sparse_input_is_never_made_dense(beta):
    X = sp.random_array((30_000, 30_000), density=5e-5, random_state=np.random.default_rng(0))
    X.data[:10] = np.nan
    tracemalloc.start()
    mf.NMF(3, beta_loss=beta, max_iter=2).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8


def test_an_l1_penalty_makes_factors_sparse(planted):
    X = planted(level=5)[0]
    plain, penalised = (mf.NMF(8, alpha_W=a, l1_ratio=1).fit(X).components_ for a in (0, 0.3))
    assert (plain == 0).mean() + 0.1 < (penalised == 0).mean() < 0.95


def test_pipeline_frames_saving_and_pickling(planted, tmp_path):
    X, means = planted(level=20)
    frame = pd.DataFrame(X).add_prefix("gene")
    pipeline = make_pipeline(mf.NMF(4), Ridge()).set_output(transform="pandas")
    assert pipeline.fit(frame, means[:, 0]).score(frame, means[:, 0]) > 0.95
    assert list(pipeline[0].transform(frame)) == ["nmf0", "nmf1", "nmf2", "nmf3"]
    pipeline[0].save(tmp_path / "nmf.matfac")
    for copy in (
        mf.load(tmp_path / "nmf.matfac", mmap=True),
        pickle.loads(pickle.dumps(pipeline[0])),
    ):
        np.testing.assert_array_equal(copy.transform(frame), pipeline[0].transform(frame))


def test_inputs_are_left_alone(planted):
    X = planted()[0]
    X[0, 0] = np.nan
    given = {"W": np.ones((70, 8)), "H": np.ones((8, 150)), "weights": np.ones_like(X)}
    for array in (X, *given.values()):
        array.flags.writeable = False
    assert mf.NMF(init="custom", max_iter=3).fit_transform(X[::-1], **given).shape == (70, 8)


def test_stopping(planted):
    X = planted(level=5)[0]
    assert mf.NMF(4).fit(X).n_iter_ < 100
    assert len(mf.NMF(4, tol=0, max_iter=120).fit(X).history_) == 120
    with pytest.warns(ConvergenceWarning, match="max_iter=3"):
        mf.NMF(4, max_iter=3).fit(X)


@layouts
@pytest.mark.parametrize(("value", "cause"), [(-2, "Negative.* -2"), (np.inf, "infinity")])
def test_a_bad_cell_is_refused_with_its_position(layout, value, cause):
    X = np.ones((5, 4))
    X[0, 0], X[3, 2] = np.nan, value
    with pytest.raises(ValueError, match=f"{cause} at row 3, column 2"):
        mf.NMF(2).fit(layout(X))


@pytest.mark.parametrize(
    ("settings", "arguments", "cause"),
    [
        ({"n_components": 0}, {}, "n_components"),
        ({"solver": "cd", "beta_loss": 1}, {}, "does not handle"),
        ({"beta_loss": "itakura-saito"}, {}, "zeros, first in row 0"),
        ({"beta_loss": "kl"}, {}, "kullback-leibler"),
        ({"alpha_H": -1}, {}, "alpha_H"),
        ({"init": "custom"}, {"H": np.ones((2, 3))}, "W is missing"),
        ({"init": "custom"}, {"H": np.ones((2, 3)), "W": np.ones((3, 1))}, "wrong shape"),
        ({"n_components": 1, "fixed_components": np.ones((2, 3))}, {}, "cannot hold"),
        ({}, {"mask": np.ones((3, 3), bool)}, "every cell"),
        ({}, {"mask": np.ones((3, 2), bool)}, "mask has shape"),
        ({}, {"mask": np.full((3, 3), 0.5)}, "True"),
        ({}, {"weights": -np.ones((3, 3))}, "weights has -1"),
        ({"n_components": 10**7}, {}, "GB"),
    ],
)
def test_bad_settings_name_their_cause(settings, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        mf.NMF(**settings).fit(np.eye(3), **arguments)
