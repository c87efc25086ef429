import numpy as np
import pytest
import scipy.sparse as sp

import matfac as mf
from tests.reference import als


def fit(ratings, rank=3, **settings):
    settings = {"reg": 0.2, "max_iter": 40, "tol": 0} | settings
    return mf.MF(rank, solver="als", **settings).fit(sp.csr_array(ratings))


def training_error(model, ratings):
    return np.sqrt(np.mean((model.predict(*ratings.nonzero()) - ratings[ratings > 0]) ** 2))


@pytest.mark.parametrize("row_solver", ["cg", "cholesky"])
@pytest.mark.parametrize(("reg", "exponent"), [(2.0, 0), (0.4, 0.5), (0.08, 1)])
def test_it_reaches_the_reference_optimum(ratings, row_solver, reg, exponent):
    mask = ratings > 0
    mean, spread = ratings[mask].mean(), ratings[mask].std()
    users, items, best = als.explicit_als(mask, (ratings - mean) / spread, reg, exponent, 3, 80)
    model = fit(ratings, reg=reg, reg_exponent=exponent, row_solver=row_solver)
    assert model.history_.loss[-1] * mask.sum() == pytest.approx(best, rel=1e-4)
    np.testing.assert_allclose(model.item_biases_, spread * items[:, -1], atol=0.01)
    products = spread * users[:, :-1] @ items[:, :-1].T
    np.testing.assert_allclose(model.user_factors_ @ model.item_factors_.T, products, atol=0.01)


@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize("way", [{}, {"row_solver": "cholesky"}, {"nonnegative": True}])
@pytest.mark.parametrize(("rank", "reg"), [(6, 0.05), (16, 0.05), (80, 0)])
def test_the_loss_never_rises_and_the_ratings_are_fitted(ratings, biases, way, rank, reg):
    model = fit(ratings, rank, biases=biases, reg=reg, max_iter=15, **way)
    assert (np.diff(model.history_.loss) < 1e-4).all()
    assert training_error(model, ratings) < 0.25
    assert model.user_biases_.any() == biases
    if "nonnegative" in way:
        assert min(model.user_factors_.min(), model.item_factors_.min()) >= 0


def test_any_thread_count_gives_the_same_bits():
    ratings = sp.random_array((3000, 1500), density=0.02, rng=np.random.default_rng(0))
    one, three = (fit(ratings, 20, reg=0.05, max_iter=3, n_threads=n) for n in (1, 3))
    assert np.array_equal(one.user_factors_, three.user_factors_)
    assert np.array_equal(one.history_.loss, three.history_.loss)
