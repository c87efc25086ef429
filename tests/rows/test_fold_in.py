from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
from scipy.special import log_expit, xlogy

import matfac as mf
from matfac.data.history import History
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.ranking_fold_in import RankingFoldIn
from tests.reference import als

LOSSES = {
    "squared": lambda values, scores: (values - scores) ** 2,
    "absolute": lambda values, scores: np.abs(values - scores),
    "kl": lambda values, scores: scores - xlogy(values, np.maximum(scores, 1e-9)),
    "logistic": lambda values, scores: -log_expit(scores) + (1 - values) * scores,
}


def random_snapshot(matrix, rank=4):
    rng = np.random.default_rng(0)
    history = History.from_interactions(mf.Interactions.from_sparse(sp.csr_array(matrix)), False, 1)
    rows = [rng.random((size, rank + 1), np.float32) for size in matrix.shape]
    return Snapshot(history, *(Side(side[:, -1].copy(), side[:, :-1].copy()) for side in rows))


def first_rows(snapshot, side, count):
    pairs = snapshot.history.pairs
    return (pairs if side == "user" else pairs.transpose(1)).take_rows(np.arange(count))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("side", "count", "biases", "nonnegative"),
    [("user", 1, True, False), ("item", 4, False, False), ("user", 4, True, True)],
)
def test_rows_minimise_their_objective(ratings, loss, side, count, biases, nonnegative):
    scale, offset = (1.0, 0.0) if loss == "logistic" else (2.5, 0.5)
    values = ratings / ratings.max() if loss == "logistic" else ratings
    snapshot = replace(random_snapshot(values), scale=scale, offset=offset)
    pairs, other = first_rows(snapshot, side, count), snapshot.sides(side)[1]
    fold_in = RatingFoldIn(0.1, 0.5, biases, nonnegative, loss)
    rows = fold_in.solve(snapshot, pairs, None, side, 2)
    columns, values = (part[: pairs.offsets[1]] for part in (pairs.columns, pairs.values))

    def objective(x):
        scores = (offset + other.biases[columns] + other.factors[columns] @ x[:-1] + x[-1]) / scale
        size = x[:-1] @ x[:-1] / scale + (x[-1] / scale) ** 2
        return LOSSES[loss](values / scale, scores).sum() + 0.1 * len(columns) ** 0.5 * size

    bounds = [(0 if nonnegative or loss == "kl" else None, None)] * 4
    bounds.append((0 if loss == "kl" else None, None) if biases else (0, 0))
    best = scipy.optimize.minimize(objective, np.full(5, 0.1), method="SLSQP", bounds=bounds)
    found = objective(np.append(rows.factors[0], rows.biases[0]).astype(float))
    assert found == pytest.approx(best.fun, rel=2e-3 if loss == "absolute" else 1e-4)


@pytest.mark.parametrize(("loss", "value"), [("kl", -1), ("logistic", 2)])
def test_values_that_the_loss_cannot_take_are_refused(loss, value):
    snapshot = random_snapshot(np.full((2, 2), value))
    with pytest.raises(ValueError, match="loss needs values"):
        RatingFoldIn(1, 0, loss=loss).solve(snapshot, snapshot.history.pairs, None, "user", 1)


@pytest.mark.parametrize("side", ["user", "item"])
def test_implicit_rows_solve_the_normal_equations(counts, side):
    snapshot = mf.ImplicitALS(5, alpha=4, reg=0.01).fit(sp.csr_array(counts)).snapshot
    rows = snapshot.fold_in.solve(snapshot, first_rows(snapshot, side, 9), None, side, 1)
    problem = als.implicit_problem(counts if side == "user" else counts.T, 4, 0.01, 1)
    expected = als.solve_rows(*problem[:2], snapshot.sides(side)[1].factors, problem[2])
    np.testing.assert_allclose(rows.factors, expected[:9], atol=1e-4)


def test_a_ranking_user_minimises_the_loss_over_all_rivals(counts):
    snapshot, seen = random_snapshot(counts), counts[0] > 0
    pairs = first_rows(snapshot, "user", 3)
    found = RankingFoldIn(0.05, 0.5).solve(snapshot, pairs, None, "user", 1).factors[0]

    def objective(x):
        scores = snapshot.items.factors @ x + snapshot.items.biases
        margins = scores[seen, None] - scores[~seen]
        return -log_expit(margins).sum() / 60 + 0.05 * seen.sum() ** 0.5 * x @ x

    best = scipy.optimize.minimize(objective, np.zeros(len(found)), tol=1e-3)
    assert objective(found.astype(float)) - best.fun < 0.05 * (objective(0 * best.x) - best.fun)


def test_rating_contributions_add_up_to_the_folded_in_score(ratings):
    model = mf.MF(3, solver="als", reg=0.2).fit(sp.csr_array(ratings))
    rated = np.flatnonzero(ratings[5])
    (item,), (score,) = model.recommend_for(rated, ratings[5, rated], 1)
    total = model.explain(5, item, None).contribution.sum()
    assert model.offset_ + model.item_biases_[item] + total == pytest.approx(score, rel=1e-4)


@pytest.mark.parametrize("settings", [{}, {"nonnegative": True}, {"loss": "absolute"}])
def test_an_update_learns_new_raters(ratings, settings):
    events = mf.Interactions.from_sparse(sp.csr_array(ratings)).to_frame()
    old, new = events[events.user >= 10], events[events.user < 10]
    model = mf.MF(6, **settings).fit(old)
    updated = mf.evaluate(model.update(new), new)["rmse"]
    assert updated < 1.2 * mf.evaluate(model.fit(events), new)["rmse"]


def test_an_update_follows_changed_ratings_but_not_outdated_ones(ratings):
    events = mf.Interactions.from_sparse(sp.csr_array(ratings)).to_frame().assign(time=10)
    own = events[events.user == 0]
    model = mf.MF(3, solver="als", reg=0.2).fit(events)
    before, others = model.predict(0, own.item).mean(), model.user_factors_[1:]
    assert model.update(own.assign(value=1, time=5)).predict(0, own.item).mean() > before - 0.1
    assert model.update(own.assign(value=1, time=20)).predict(0, own.item).mean() < 1.3
    assert np.array_equal(model.user_factors_[1:], others)


@pytest.mark.parametrize("unit", [1, 1e-12, 1e20])
def test_an_update_fits_a_new_rater_as_folding_in_does(ratings, unit):
    model = mf.MF(4).fit(sp.csr_array(ratings * unit))
    others = model.user_factors_, model.item_factors_[1:]
    model.update(mf.Interactions.from_arrays([1000], [0], [unit]))
    items, scores = model.recommend_for([0], [unit])
    np.testing.assert_allclose(model.predict(1000, items) / unit, scores / unit, atol=0.03)
    assert np.array_equal(model.user_factors_[:-1], others[0])
    assert np.array_equal(model.item_factors_[1:], others[1])


def test_ratings_that_were_predicted_leave_a_model_nearly_at_rest(ratings):
    model = mf.MF(4, max_iter=3).fit(sp.csr_array(ratings))
    users, items = np.arange(len(ratings)), ratings.argmin(axis=1)
    before = model.user_factors_
    model.update(mf.Interactions.from_arrays(users, items, model.predict(users, items)))
    assert np.linalg.norm(model.user_factors_ - before) < 0.05 * np.linalg.norm(before)
