import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf
from tests.reference import rating_models as reference

CONVERGED = {"reg": 0.3, "max_iter": 2000, "tol": 0, "learning_rate": 0.02}


def pairs_at(mask):
    return mf.Interactions.from_arrays(*np.nonzero(mask))


def predict_all(model, shape):
    return model.predict(*np.indices(shape).reshape(2, -1)).reshape(shape)


def neighbour_model(model, ratings):
    """Return the residuals, who is whose neighbour, and w and c, all dense."""
    (term,) = model.snapshot.terms
    left = ratings - term.item_baselines
    residuals = left - (np.nansum(left, 1) / (np.isfinite(left).sum(1) + term.user_reg))[:, None]
    w, c = (term.neighbours.with_values(part).to_scipy().toarray() for part in term.weights.T)
    return residuals, term.neighbours.to_scipy().toarray() > 0, {"w": w, "c": c}


@pytest.mark.parametrize(("n_neighbors", "has_others"), [(0, False), (0, True), (4, True)])
def test_training_reaches_a_stationary_point_of_the_objective(
    tiny, unknowns_of, assert_stationary, n_neighbors, has_others
):
    others = (np.random.default_rng(1).random(tiny.all.shape) < 0.3) & has_others
    model = mf.SVDpp(2, n_neighbors=n_neighbors, implicit_reg=0.7, **CONVERGED)
    model.fit(tiny.events, implicit=pairs_at(others) if has_others else None)
    touched, scale = tiny.is_rated | others, np.nanstd(tiny.matrix)
    ratings = (tiny.matrix - np.nanmean(tiny.matrix)) / scale
    x = unknowns_of(model) | {"y": model.implicit_factors_ / np.sqrt(scale)}
    whole = reference.scores(x)
    x["p"] = x["p"] - reference.implicit_sums(touched, x["y"])
    if n_neighbors:
        residuals, is_neighbour, weights = neighbour_model(model, ratings)
        x |= weights

    def terms(x):
        if not n_neighbors:
            return 0.0
        return reference.neighbour_terms(residuals, touched, is_neighbour, x["w"], x["c"])

    def objective(x):
        squares = (x["w"] ** 2 + x["c"] ** 2).sum(1) if n_neighbors else 0
        paid = model.neighbor_reg * np.sum(np.sqrt(tiny.is_rated.sum(0)) * squares)
        return reference.svdpp(x, ratings, touched, 0.3, 0.7, terms(x)) + paid

    assert_stationary(objective, x)
    assert model.history_["loss"][-1] == pytest.approx(objective(x) / len(tiny.events), rel=2e-3)
    expected = np.nanmean(tiny.matrix) + scale * (whole + terms(x))
    assert_allclose(predict_all(model, ratings.shape), expected.clip(1, 5), atol=1e-4)


@pytest.mark.parametrize("n_neighbors", [0, 4])
def test_fold_in_finds_a_trained_user_again(tiny, n_neighbors):
    model = mf.SVDpp(2, n_neighbors=n_neighbors, **CONVERGED).fit(tiny.events)
    items = np.flatnonzero(tiny.is_rated[3])
    folded, trained = model.recommend_for(items, tiny.all[3, items]), model.recommend(3)
    assert_array_equal(folded.items, trained.items)
    assert_allclose(folded.scores, trained.scores, atol=0.01)


def test_contributions_add_up_to_the_folded_in_score(stars):
    model = mf.SVDpp(4).fit(stars.events)
    items = np.flatnonzero(stars.is_rated[3])
    (item,), (score,) = model.recommend_for(items, stars.all[3, items], n=1)
    total = model.explain(3, item, None).contribution.sum()
    assert total + model.offset_ + model.item_biases_[item] == pytest.approx(score, abs=1e-4)


def test_implicit_feedback_beats_plain_factors(stars):
    train, test = mf.split(stars.events, 0.5)
    plain, rich = (mf.evaluate(kind(8).fit(train), test)["rmse"] for kind in (mf.MF, mf.SVDpp))
    assert rich < 0.97 * plain


def test_users_without_ratings_are_predicted_from_their_other_events(stars):
    is_known = np.arange(400)[:, None] >= 40
    model = mf.SVDpp(8).fit(stars.at(stars.is_rated & is_known), implicit=stars.events)
    predictions = predict_all(model, (40, 150))
    assert np.corrcoef(predictions.ravel(), stars.truth[:40].ravel())[0, 1] > 0.5
    assert len(model.recommend(0, 150, min_count=0).items) == 150


def test_implicit_events_of_strangers_are_refused(tiny):
    with pytest.raises(ValueError, match="no user of the implicit events"):
        mf.SVDpp().fit(tiny.events, implicit=mf.Interactions.from_arrays(["a"], [1]))


def test_three_tiers_give_the_same_bits_on_any_threads_and_after_a_checkpoint(
    stars, tmp_path, monkeypatch
):
    monkeypatch.setattr("matfac.training.checkpoint._WORK_PER_SAVE", 0)
    options = {"implicit": pairs_at(stars.truth > 2)}
    whole = mf.SVDpp(4, n_neighbors=8, n_threads=1).fit(stars.events, **options)
    options["checkpoint"] = tmp_path / "run"
    resumed = mf.SVDpp(4, n_neighbors=8, n_threads=3)
    resumed.fit(stars.events, callback=lambda record: record["iteration"] == 12, **options)
    resumed.fit(stars.events, **options).save(tmp_path / "model")
    assert mf.load(tmp_path / "model").recommend_batch().equals(whole.recommend_batch())
    with pytest.raises(ValueError, match="other data"):
        resumed.fit(stars.events, **options | {"implicit": pairs_at(stars.truth > 1)})


def test_an_update_that_renumbers_all_ids_leaves_other_predictions_alone(stars):
    model = mf.SVDpp(4, n_neighbors=8).fit(stars.events, implicit=pairs_at(stars.truth > 2))
    updated = copy.copy(model).update(mf.Interactions.from_arrays(["new"], ["thing"], [4]))
    assert_allclose(predict_all(updated, (400, 150)), predict_all(model, (400, 150)), atol=1e-5)
    history = np.arange(10), stars.all[0, :10]
    before, after = (m.recommend_for(*history, block=["thing"]).scores for m in (model, updated))
    assert_allclose(after, before, atol=1e-5)
