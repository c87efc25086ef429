import numpy as np
import pytest
from numpy.testing import assert_allclose

import matfac as mf


def biased_ratings(user_spread, item_spread):
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((400, 300)) < 0.1)
    values = random.normal(3, user_spread, 400)[users] + random.normal(0, item_spread, 300)[items]
    return users, items, values + random.normal(size=len(users))


def test_it_solves_the_ridge_problem():
    users, items, values = biased_ratings(0.5, 0.5)
    design = np.hstack([np.eye(400)[users], np.eye(300)[items]])
    biases = np.linalg.solve(
        design.T @ design + 7 * np.eye(700), design.T @ (values - values.mean())
    )
    model = mf.Baseline(reg=7, max_iter=100, tol=0).fit(
        mf.Interactions.from_arrays(users, items, values)
    )
    assert_allclose(np.r_[model.user_biases_, model.item_biases_], biases, atol=1e-4)
    assert model.predict([0, 999], [999, 0]) == pytest.approx(
        values.mean() + biases[[0, 400]], abs=1e-4
    )


def test_automatic_penalties_are_the_ratios_of_the_variances():
    model = mf.Baseline().fit(mf.Interactions.from_arrays(*biased_ratings(1.0, 0.25)))
    assert model.snapshot.fold_in.regs == pytest.approx({"user": 1, "item": 16}, rel=0.25)
