import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import matfac as mf
from bench.inputs import movielens
from matfac.runtime.sparse import Csr
from matfac.solvers.neighbours import nearest_neighbours
from tests.reference import neighbours as reference

SETTINGS = {"n_neighbors": 12, "shrinkage": 5.0, "damping": 0.01}
both_sides = pytest.mark.parametrize("by", ["item", "user"])


def made_ratings(shape=(70, 50), density=0.35, seed=0):
    rng = np.random.default_rng(seed)
    full = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    return np.where(rng.random(shape) < density, 3 + full + rng.normal(0, 0.3, shape), np.nan)


def as_frame(ratings):
    users, items = np.nonzero(np.isfinite(ratings))
    return pd.DataFrame({"user": users, "item": items, "value": ratings[users, items]})


def baseline(model):
    return model.offset_ + model.user_biases_[:, None] + model.item_biases_


def expected_scores(ratings, base, by):
    residuals = ratings - base
    if by == "user":
        return base + reference.averages(residuals, **SETTINGS)
    return base + reference.averages(residuals.T, **SETTINGS).T


@given(
    shape=st.tuples(st.integers(1, 80), st.integers(1, 40)),
    density=st.sampled_from([0.02, 0.2, 1.0]),
    n_neighbors=st.integers(1, 30),
    shrinkage=st.sampled_from([0.0, 25.0]),
)
def test_the_search_finds_the_largest_similarities(shape, density, n_neighbors, shrinkage):
    dense = made_ratings(shape, density) - 3
    rows = Csr.from_scipy(sp.csr_array(np.nan_to_num(dense)), np.float32)
    found = nearest_neighbours(rows, n_neighbors, shrinkage, 2).to_scipy()
    assert found.has_sorted_indices
    found = found.toarray()
    best = reference.similarities(dense, n_neighbors, shrinkage)
    np.testing.assert_allclose(np.sort(found), np.sort(best), atol=1e-5)
    every = reference.similarities(dense, shape[0], shrinkage)
    np.testing.assert_allclose(found, np.where(found > 0, every, 0), atol=1e-5)


def test_ties_go_to_the_lower_row():
    rows = Csr.from_scipy(sp.csr_array(np.ones((20, 3))), np.float32)
    found = nearest_neighbours(rows, 2, 1.0, 1)
    assert found.columns.reshape(20, 2).tolist() == [[1, 2], [0, 2]] + [[0, 1]] * 18


@both_sides
def test_predictions_and_lists_follow_the_equation(by):
    ratings = made_ratings()
    model = mf.KNN(by=by, **SETTINGS).fit(as_frame(ratings))
    expected = expected_scores(ratings, baseline(model), by)
    users, items = np.random.default_rng(0).integers(ratings.shape, size=(5000, 2)).T
    clipped = expected.clip(np.nanmin(ratings), np.nanmax(ratings))
    np.testing.assert_allclose(model.predict(users, items), clipped[users, items], atol=1e-4)
    lists = model.recommend_batch(n=5, min_count=0)
    best = -np.sort(np.where(np.isnan(ratings), -expected, np.inf))[:, :5]
    np.testing.assert_allclose(lists.score, best.ravel(), atol=1e-4)
    np.testing.assert_allclose(lists.score, expected[lists.user, lists.item], atol=1e-4)


@both_sides
def test_an_unknown_id_gets_the_baseline(by):
    model = mf.KNN(by=by).fit(as_frame(made_ratings()))
    expected = model.offset_ + np.array([model.item_biases_[3], model.user_biases_[4]])
    np.testing.assert_allclose(model.predict([999, 4], [3, 999]), expected, atol=1e-5)


@both_sides
def test_a_new_history_is_scored_by_its_neighbours(by):
    ratings = made_ratings()
    model = mf.KNN(by=by, **SETTINGS).fit(as_frame(ratings[:-1]))
    seen = np.flatnonzero(np.isfinite(ratings[-1]))
    items, scores = model.recommend_for(seen, ratings[-1, seen], n=8, min_count=0)
    residuals = ratings[:-1] - baseline(model)
    base = model.offset_ + model.item_biases_
    bias = np.nansum(ratings[-1] - base) / (len(seen) + model.snapshot.fold_in.regs["user"])
    own = ratings[-1] - base - bias
    if by == "user":
        term = reference.averages(np.vstack([residuals, own]), **SETTINGS)[-1]
    else:
        weights = reference.similarities(residuals.T, 12, 5.0) ** 2
        term = weights @ np.nan_to_num(own) / (0.01 + weights @ np.isfinite(own))
    np.testing.assert_allclose(scores, (base + bias + term)[items], atol=1e-4)


@both_sides
def test_update_finds_the_neighbours_of_new_ids_and_keeps_the_rest(by):
    ratings = made_ratings()
    events = as_frame(ratings)
    model = mf.KNN(by=by, **SETTINGS).fit(events[events[by] != 0])
    similar = model.similar_items if by == "item" else model.similar_users
    before = similar(7, n=5, min_count=0)
    model.update(events[events[by] == 0])  # the new id sorts first, so every code moves
    np.testing.assert_array_equal(similar(7, n=5, min_count=0), before)
    residuals = ratings - baseline(model)
    expected = reference.similarities(residuals.T if by == "item" else residuals, 12, 5.0)[0]
    ids, values = similar(0, n=5, min_count=0)
    assert ids.tolist() == np.argsort(-expected)[:5].tolist()
    np.testing.assert_allclose(values, expected[ids], atol=1e-5)


def test_contributions_add_up_to_the_neighbours_term():
    ratings = made_ratings()
    model = mf.KNN(**SETTINGS).fit(as_frame(ratings))
    snapshot, base = model.snapshot, baseline(model)
    pairs = snapshot.history.pairs.take_rows(np.array([4]))
    totals = [snapshot.terms[0].contributions(snapshot, pairs, 4, i).sum() for i in range(50)]
    np.testing.assert_allclose(
        totals, (expected_scores(ratings, base, "item") - base)[4], atol=1e-4
    )


def test_accuracy_on_movielens(data_dir):
    train, test = movielens.ml_1m()
    assert mf.evaluate(mf.KNN().fit(train), test)["rmse"] < 0.845
