import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matfac as mf
from matfac.data.append import append_events
from matfac.data.history import History
from tests.reference import als


@pytest.fixture
def log(counts):
    users, items = counts.nonzero()
    times = np.random.default_rng(0).permutation(len(users))
    return pd.DataFrame(
        {"user": users, "item": items, "value": counts[users, items], "time": times}
    )


def history_of(rows, adds_up):
    return History.from_interactions(events_of(rows), adds_up, 1)


def events_of(rows):
    return mf.Interactions.from_arrays(*map(list, zip(*rows, strict=True)))


def event_lists(ids, first_time):
    event = st.tuples(ids, ids, st.integers(-2, 3), st.integers(first_time, first_time + 3))
    return st.lists(event, min_size=1, max_size=40)


@given(
    event_lists(st.integers(5, 12), 0),
    event_lists(st.integers(0, 15), 4) | event_lists(st.sampled_from([5, 10, "a", "07"]), 4),
    st.booleans(),
)
def test_appending_equals_reading_everything_and_a_retry_adds_nothing(old, new, adds_up):
    merged = append_events(history_of(old, adds_up), events_of(new), 2).history
    expected = history_of(old + new, adds_up)
    retried = append_events(merged, events_of(new), 2)
    assert retried.added.size == 0
    for history in (merged, retried.history):
        assert history.users.ids.tolist() == expected.users.ids.tolist()
        assert history.items.ids.tolist() == expected.items.ids.tolist()
        assert np.array_equal(history.pair_times, expected.pair_times)
        for part in ("offsets", "columns", "values"):
            assert np.array_equal(getattr(history.pairs, part), getattr(expected.pairs, part))


def test_an_overlapping_batch_adds_only_what_is_new():
    history = history_of([(1, 1, 2, 10)], True)
    batch = events_of([(1, 1, 2, 10), (1, 1, 2, 10), (1, 1, 5, 10), (1, 1, 2, 11)])
    assert append_events(history, batch, 1).history.pairs.values.tolist() == [11]


@pytest.mark.parametrize("was_timed", [True, False])
@pytest.mark.parametrize("half_life", [None, 500])
def test_a_retried_update_changes_nothing(log, was_timed, half_life):
    old, new = log[log.time < 900], log[log.time >= 900]
    model = mf.ImplicitALS(4, half_life=half_life if was_timed else None)
    once = model.fit(old if was_timed else old.drop(columns="time")).update(new).snapshot
    assert once.history.events.size == len(log)
    assert model.update(new).snapshot is once


def test_events_without_times_always_count(log):
    model = mf.ImplicitALS(4).fit(log)
    click = pd.DataFrame({"user": [1000], "item": [3]})
    assert model.update(click).update(click).explain(1000, 6).value.tolist() == [2]


@pytest.mark.parametrize("half_life", [None, 2000])
def test_new_users_and_items_join_their_communities(log, half_life):
    is_new = (log.user < 9) | (log.item < 3)
    model = mf.ImplicitALS(3, half_life=half_life).fit(log[~is_new]).update(log[is_new])
    assert (len(model.user_ids_), len(model.item_ids_)) == (90, 60)
    lists = model.recommend_batch(range(9), n=3)
    assert (lists.user % 3 == lists.item % 3).all()
    for item in range(3):
        assert (model.similar_items(item, 5).items % 3 == item).all()


def test_only_touched_rows_move_and_they_solve_their_equations(log, counts):
    is_new = (log.user == 7) & (log.item < 30)
    model = mf.ImplicitALS(5, alpha=4, reg=0.01).fit(log[~is_new])
    users, items = model.user_factors_, model.item_factors_
    model.update(log[is_new])
    assert np.flatnonzero((model.user_factors_ != users).any(1)).tolist() == [7]
    assert set(np.flatnonzero((model.item_factors_ != items).any(1))) == set(log.item[is_new])
    weights, targets, penalties, _ = als.implicit_problem(counts, 4, 0.01, 1)
    exact = als.solve_rows(weights, targets, model.item_factors_, penalties)[7]
    np.testing.assert_allclose(model.user_factors_[7], exact, atol=0.02)


def test_a_text_id_renumbers_integer_ids_without_mixing_them_up(log):
    model = mf.ImplicitALS(3).fit(log)
    before = model.predict([2, 10], [5, 11])
    model.update(pd.DataFrame({"user": ["ann", "ann"], "item": ["x", "0"], "time": [2000, 2000]}))
    assert np.array_equal(model.predict([2, 10], [5, 11]), before)
    assert int(model.recommend("ann", 1).items[0]) % 3 == 0


def test_a_pair_that_is_returned_in_full_leaves_the_history(log):
    model, first = mf.ImplicitALS(3).fit(log), log[:1]
    model.update(first.assign(value=-first.value, time=5000))
    assert first.item[0] not in model.explain(first.user[0], 0, None).item.tolist()


def test_a_new_rating_replaces_the_old_one_and_widens_the_range(log):
    model = mf.Baseline(reg=0).fit(log[log.value <= 5])
    model.update(log[log.user == 0].assign(value=9, time=5000))
    assert model.predict(0, [0, 3]).min() > 7


def test_a_failed_update_leaves_the_model_as_it_was(log):
    model = mf.Baseline().fit(log)
    snapshot = model.snapshot
    with pytest.raises(ValueError, match="no values"):
        model.update(log[["user", "item"]])
    assert model.snapshot is snapshot


def test_concurrent_updates_lose_no_events(log):
    model = mf.ImplicitALS(3).fit(log[log.user < 30])
    batches = [batch for _, batch in log[log.user >= 30].groupby(log.user % 6)]
    threads = [threading.Thread(target=model.update, args=[batch]) for batch in batches]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        assert len(model.recommend(0, 3).items) == 3
    assert model.snapshot.history.events.size == len(log)


@pytest.mark.parametrize("half_life", [None, 300])
def test_contributions_add_up_to_the_folded_in_score(log, half_life):
    model, own = mf.ImplicitALS(6, half_life=half_life).fit(log), log[log.user == 4]
    items, scores = model.recommend_for(own.item, own.value, 1, times=own.time)
    reasons = model.explain(4, items[0], n=None)
    assert reasons.contribution.sum() == pytest.approx(scores[0], rel=1e-4)
    assert sorted(reasons.item) == sorted(own.item)
    assert reasons.contribution.is_monotonic_decreasing
    assert (model.explain(4, items[0], n=3).item % 3 == 1).all()


def test_explain_names_what_it_cannot_do(log):
    with pytest.raises(mf.UnknownIdError, match="item 'x'"):
        mf.ImplicitALS(2).fit(log).explain(0, "x")
    with pytest.raises(ValueError, match="no factors"):
        mf.Popularity().fit(log).explain(0, 0)


def test_the_command_updates_a_saved_model(log, cli, tmp_path):
    model = mf.ImplicitALS(3, half_life=900).fit(log[log.user > 0])
    model.save(tmp_path / "m.matfac")
    log[log.user == 0].to_csv(tmp_path / "new.csv", index=False)
    assert "1 users and 0 items" in cli("update", "m.matfac", "new.csv").stderr
    assert "added 0 events" in cli("update", "m.matfac", "new.csv", "-o", "again.matfac").stderr
    expected = model.update(log[log.user == 0]).user_factors_
    assert np.array_equal(mf.load(tmp_path / "again.matfac").user_factors_, expected)


def test_a_pairwise_model_takes_in_new_users_and_items(log):
    is_new = (log.user < 9) | (log.item < 3)
    model = mf.BPR(8).fit(log[~is_new]).update(log[is_new])
    lists = model.recommend_batch(range(9), n=3)
    assert (lists.user % 3 == lists.item % 3).mean() > 0.9
    assert (model.similar_items(0, 5).items % 3 == 0).all()


@pytest.mark.parametrize("model", [mf.ImplicitALS(3), mf.ImplicitALS(3, half_life=500), mf.BPR(3)])
def test_a_batch_of_returns_by_strangers_leaves_a_usable_model(log, model):
    model.fit(log).update(pd.DataFrame({"user": [500], "item": [700], "value": -1, "time": 5000}))
    assert np.isfinite(model.predict([500, 0], [0, 700])).all()
    assert model.explain(500, 0).empty


@pytest.mark.parametrize("model", [mf.BPR(6), mf.PureSVD(3)])
def test_other_factor_models_explain_by_the_users_own_community(log, model):
    best = model.fit(log).recommend(4, 1).items[0]
    assert (model.explain(4, best, 3).item % 3 == 1).all()


def test_a_pairwise_update_moves_only_the_rows_that_it_names(log):
    is_new = (log.user == 7) & (log.item < 30)
    model = mf.BPR(5).fit(log[~is_new])
    users, items = model.user_factors_, model.item_factors_
    model.update(log[is_new])
    assert np.flatnonzero((model.user_factors_ != users).any(1)).tolist() == [7]
    assert set(np.flatnonzero((model.item_factors_ != items).any(1))) == set(log.item[is_new])


@pytest.mark.parametrize("n_items", [300, 10**9])  # with repeated pairs, and without
def test_long_rows_merge_as_they_would_be_sorted(n_items):
    rng = np.random.default_rng(0)
    events = mf.Interactions.from_arrays(*rng.integers([2000, n_items, 5], size=(300_000, 3)).T)
    is_old = np.arange(len(events)) < 280_000
    old = History.from_interactions(events.take(is_old), False, 2)
    merged = append_events(old, events.take(~is_old), 2).history
    expected = History.from_interactions(events, False, 2)
    for part in ("offsets", "columns", "values"):
        assert np.array_equal(getattr(merged.pairs, part), getattr(expected.pairs, part))
