import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf
from tests.reference.spectral import soft_impute


def gappy(shape=(120, 60), rank=3, noise=0.0, missing=0.4):
    random = np.random.default_rng(0)
    truth = random.normal(size=(shape[0], rank)) @ random.normal(size=(rank, shape[1]))
    gaps = random.random(shape) < missing
    return np.where(gaps, np.nan, truth + noise * random.normal(size=shape)), truth, gaps


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("penalty", [1.0, 8.0, 1e3])
def test_solves_the_nuclear_norm_problem(penalty):
    X, _, gaps = gappy((40, 25), noise=0.5)
    model, expected = mf.SoftImpute(reg=penalty, tol=1e-12, max_iter=999), soft_impute(X, penalty)
    assert_allclose(model.fit_transform(X)[gaps], expected[gaps], atol=2e-3)
    assert model.n_components_ == np.linalg.matrix_rank(expected)
    assert (np.diff(model.history_.loss) <= 1e-9 * model.history_.loss[0]).all()


@pytest.mark.parametrize(("dtype", "scale"), [("d", 1), ("f", 1e6), ("f", 1e-6)])
@pytest.mark.parametrize(("noise", "limit"), [(0, 2e-3), (0.5, 0.25)])
def test_picks_a_penalty_that_recovers_the_matrix(noise, limit, dtype, scale):
    X, truth, gaps = gappy(noise=noise)
    X, model = (X * scale).astype(dtype), mf.SoftImpute()
    filled = model.fit_transform(X)
    assert_array_equal(filled[~gaps], X[~gaps])
    assert np.isnan(X[gaps]).all() and filled.dtype == dtype
    assert rmse((filled / scale - truth)[gaps]) < limit and model.n_components_ == 3


def test_columns_in_mixed_units_and_new_rows():
    X, truth, gaps = gappy(noise=0.1)
    units = np.geomspace(1e-3, 1e3, 60)
    X = (X + 1e4) * units
    filled = mf.SoftImpute().fit(X[:100]).transform(X[100:]) / units - 1e4
    assert rmse((filled - truth[100:])[gaps[100:]]) < 0.1


def test_masked_cells_are_gaps():
    X, _, gaps = gappy((20, 8))
    masked = np.ma.array(np.nan_to_num(X), mask=gaps)
    assert_array_equal(mf.SoftImpute().fit_transform(masked), mf.SoftImpute().fit_transform(X))


def test_empty_column_is_refused():
    with pytest.raises(ValueError, match=r"column 1 .* all NaN"):
        mf.SoftImpute().fit([[1, np.nan], [2, np.nan]])


@pytest.mark.parametrize("value", [0, 0.1, -3e8])
def test_constant_matrix_is_filled_with_its_value(value):
    X = np.where(gappy((9, 5), missing=0.2)[2], np.nan, value)
    assert_allclose(mf.SoftImpute().fit_transform(X), value, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:SoftImpute did not converge")
@settings(max_examples=12)
@given(st.integers(1, 8), st.integers(1, 8), st.sampled_from([0, 0.5, 1]))
def test_tiny_matrices_get_finite_fillings(n_rows, n_columns, missing):
    X, truth, _ = gappy((n_rows, n_columns), missing=missing)
    X[0] = truth[0]
    filled = mf.SoftImpute(tol=1e-4).fit_transform(X)
    assert np.abs(filled).max() <= 10 * np.abs(truth).max()
