"""What every recommender does."""

import copy
import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import matfac as mf
from matfac.recommenders.base import Recommender
from matfac.recommenders.choice import RECOMMENDERS


def test_every_public_recommender_is_under_contract():
    classes = {name: getattr(mf, name) for name in mf.__all__ if name[0].isupper()}
    assert {n for n, kind in classes.items() if issubclass(kind, Recommender)} == set(RECOMMENDERS)


def test_it_learns_the_two_camps(make, events):
    train, test = mf.split(events, test_size=0.2)
    model = make().fit(train)
    if make.name == "Popularity":
        assert model.recommend("u000", 1, exclude_seen=False).scores[0] > 0
    elif model.predicts_ratings:
        bound = 1.05 if make.name == "Baseline" else 0.8
        assert mf.evaluate(model, test, ["rmse"])["rmse"] < bound * events.value.std()
    else:
        top = model.recommend_batch(n=3)
        assert np.mean(top.user.str[1:].astype(int) % 2 == top.item // 10 % 2) > 0.85


def test_fitted_attributes(fitted, events):
    assert fitted.user_ids_.tolist() == sorted(set(events.user))
    assert fitted.item_ids_.dtype == np.int64
    assert fitted.item_ids_.tolist() == sorted(set(events.item))
    assert (len(fitted.user_factors_), len(fitted.item_factors_)) == (120, 60)
    assert np.isfinite(fitted.history_["loss"]).all()
    assert (fitted.history_["seconds"] >= 0).all()


def test_an_unfitted_model_says_so(make, tmp_path):
    for call in (
        lambda m: m.predict([1], [1]),
        lambda m: m.recommend(1),
        lambda m: m.save(tmp_path / "m"),
    ):
        with pytest.raises(ValueError, match="not fitted"):
            call(make())


def test_clone_and_pickle(fitted, all_scores):
    fresh = clone(fitted)
    assert fresh.get_params() == fitted.get_params()
    assert not hasattr(fresh, "user_factors_")
    assert_array_equal(all_scores(pickle.loads(pickle.dumps(fitted))), all_scores(fitted))


@pytest.mark.parametrize("mmap", [False, True])
def test_a_saved_model_answers_as_before(fitted, all_scores, events, tmp_path, mmap):
    fitted.save(tmp_path / "model")
    loaded = mf.load(tmp_path / "model", mmap=mmap)
    assert loaded.get_params() == fitted.get_params()
    assert_array_equal(all_scores(loaded), all_scores(fitted))
    assert loaded.recommend_batch().equals(fitted.recommend_batch())
    batch = events[:20].assign(user="new")
    assert_array_equal(
        all_scores(loaded.update(batch)), all_scores(copy.copy(fitted).update(batch))
    )


@pytest.mark.parametrize("n_threads", [1, 2, 8])
def test_one_seed_gives_the_same_bits_for_any_threads_and_row_order(
    make, fitted, events, all_scores, n_threads
):
    shuffled = events.sample(frac=1, random_state=n_threads)
    assert_array_equal(all_scores(make(n_threads=n_threads).fit(shuffled)), all_scores(fitted))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_any_kind_of_frame_gives_the_same_model(make, fitted, events, all_scores, convert):
    assert_array_equal(all_scores(make().fit(convert(events))), all_scores(fitted))


def test_a_sparse_matrix_may_have_empty_rows_and_columns(make, events):
    cells = events.user.str[1:].astype(int), events.item // 10
    model = make().fit(sp.csr_array((events.value, cells), shape=(122, 61)))
    assert np.isfinite(model.predict([0, 121, 121], [60, 0, 60])).all()
    assert np.isfinite(model.recommend(121, 61).scores).all()


def test_lists_are_the_best_unseen_items(fitted, events, all_scores):
    batch, scores = fitted.recommend_batch(n=5, min_count=0), all_scores(fitted)
    for row, user in enumerate(fitted.user_ids_[:15]):
        items, listed = fitted.recommend(user, 5, min_count=0)
        assert_array_equal(batch[batch.user == user].item, items)
        assert (np.diff(listed) <= 0).all()
        is_unseen = ~np.isin(fitted.item_ids_, events[events.user == user].item)
        assert set(items) <= set(fitted.item_ids_[is_unseen])
        best = np.sort(scores[row, is_unseen])[::-1][:5]
        assert_allclose(fitted.predict(user, items), best, rtol=1e-4, atol=1e-5)


def test_similar_lists_leave_out_the_query(fitted):
    items, users = fitted.similar_items(5, 100).items, fitted.similar_users("u000", 200).users
    assert len(items) and 5 not in items
    assert len(users) and "u000" not in users


def test_fold_in_leaves_the_model_unchanged(fitted, events, all_scores):
    before, history = all_scores(fitted), events[events.user == "u002"]
    items, scores = fitted.recommend_for(history.item, history.value, n=5)
    assert len(items) == 5 and np.isfinite(scores).all()
    assert not set(items) & set(history.item)
    assert_array_equal(all_scores(fitted), before)


def test_explain_lists_past_items(make, fitted, events):
    if make.name in ("Baseline", "Popularity"):
        with pytest.raises(ValueError, match="no factors"):
            fitted.explain("u002", 5)
        return
    reasons = fitted.explain("u002", fitted.recommend("u002").items[0], n=None)
    assert set(reasons.item) == set(events[events.user == "u002"].item)
    assert reasons.contribution.is_monotonic_decreasing and reasons.contribution[0] > 0


def test_update_adds_ids_and_is_safe_to_retry(fitted, events, all_scores):
    batch = events[events.user == "u002"].assign(user="new", time=1_700_000_000)
    batch.iloc[0, 1] = 7
    model = copy.copy(fitted).update(batch)
    assert "new" in model.user_ids_ and 7 in model.item_ids_
    assert not set(model.recommend("new", 100).items) & set(batch.item)
    once = all_scores(model)
    assert_array_equal(all_scores(model.update(batch)), once)


def test_passes_callbacks_and_validation(make, events):
    if "max_iter" not in make().get_params():
        pytest.skip("it has no passes")
    records = []
    model = make(max_iter=7, tol=0).fit(events[200:], events[:200], callback=records.append)
    assert [record["iteration"] for record in records] == list(range(1, 8))
    assert_array_equal(model.history_["loss"], [record["loss"] for record in records])
    assert np.isfinite(model.history_["validation"]).all()
    stopped = make(max_iter=7, tol=0).fit(events, callback=lambda r: r["iteration"] == 2)
    assert len(stopped.history_) == 2


@pytest.mark.parametrize("stop_after", [1, 5])
def test_a_checkpoint_resumes_to_the_same_bits(
    make, events, all_scores, tmp_path, monkeypatch, stop_after
):
    if "max_iter" not in make().get_params():
        pytest.skip("it has no passes")
    monkeypatch.setattr("matfac.training.checkpoint._WORK_PER_SAVE", 0)
    path, settings, resumed = tmp_path / "run", {"max_iter": 9, "tol": 0}, []
    make(**settings).fit(events, checkpoint=path, callback=lambda r: r["iteration"] == stop_after)
    model = make(**settings, n_threads=3).fit(events, checkpoint=path, callback=resumed.append)
    assert len(resumed) == 9 - stop_after
    assert_array_equal(all_scores(model), all_scores(make(**settings).fit(events)))
    with pytest.raises(ValueError, match="other data"):
        make(**settings).fit(events[1:], checkpoint=path)
    with pytest.raises(ValueError, match="other settings"):
        make(max_iter=8, tol=0).fit(events, checkpoint=path)
