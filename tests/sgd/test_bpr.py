import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize

import matfac as mf
from tests.reference.sgd import bpr_objective


def test_training_comes_near_the_least_objective():
    random = np.random.default_rng(0)
    is_chosen = random.random((12, 10)) < np.where(
        np.arange(12)[:, None] % 2 == np.arange(10) % 2, 0.7, 0.1
    )
    model = mf.BPR(2, reg=0.03, reg_exponent=0.5, max_iter=2000, learning_rate=0.1, n_bands=1).fit(
        sp.csr_array(is_chosen)
    )

    class Point:
        def __init__(self, x):
            self.user_factors_, self.item_factors_ = x[:24].reshape(12, 2), x[24:44].reshape(10, 2)
            self.item_biases_ = x[44:]

    best = minimize(
        lambda x: bpr_objective(Point(x), is_chosen, 0.03, 0.5), random.normal(size=54)
    ).fun
    assert bpr_objective(model, is_chosen, 0.03, 0.5) == pytest.approx(best, rel=0.02)


def test_a_half_life_favours_what_is_current():
    users = np.arange(300)
    items = np.where(users < 180, "old", np.where(users < 280, "new", "other"))
    events = mf.Interactions.from_arrays(users, items, times=np.where(users < 180, 0, 100))
    assert mf.BPR(1).fit(events).recommend(299).items[0] == "old"
    assert mf.BPR(1, half_life=10).fit(events).recommend(299).items[0] == "new"
