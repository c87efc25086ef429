"""What every recommender survives."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import matfac as mf


@pytest.mark.parametrize("bad, cause", [(np.nan, "NaN"), (np.inf, "infinite")])
def test_a_value_that_is_not_finite_is_refused_by_row(make, events, bad, cause):
    with pytest.raises(ValueError, match=f"row 17 is.* {cause}"):
        make().fit(events.assign(value=events.value.mask(events.index == 17, bad)))


def test_empty_input_is_refused(make, events):
    with pytest.raises(ValueError, match="empty"):
        make().fit(events[:0])


def test_a_rating_model_without_values_points_to_implicit_als(make, events):
    pairs = events[["user", "item"]]
    if make().predicts_ratings:
        with pytest.raises(ValueError, match="ImplicitALS"):
            make().fit(pairs)
    else:
        assert len(make().fit(pairs).recommend("u000").items) == 10


@pytest.mark.parametrize("factor", [1e6, 1e-6])
def test_the_scale_of_the_values_does_not_matter(make, fitted, events, all_scores, factor):
    scaled = make().fit(events.assign(value=events.value * factor))
    if fitted.predicts_ratings:
        difference = all_scores(scaled) / factor - all_scores(fitted)
        assert np.sqrt(np.mean(difference**2)) < 0.02
    else:
        assert np.corrcoef(all_scores(scaled).ravel(), all_scores(fitted).ravel())[0, 1] > 0.95


@settings(max_examples=8)
@given(
    shape=st.tuples(st.integers(1, 5), st.integers(1, 5)),
    rank=st.sampled_from([1, 7, 70]),
    spread=st.sampled_from([0, 1]),
    scale=st.sampled_from([1e-20, 1, 1e20]),
)
def test_tiny_constant_and_extreme_data_give_finite_answers(make, shape, rank, spread, scale):
    users, items = np.indices(shape).reshape(2, -1)
    values = scale * (3.0 + spread * np.random.default_rng(0).integers(-2, 3, len(users)))
    model = make(n_components=rank).fit(mf.Interactions.from_arrays(users, items, values))
    predictions = model.predict(users, items)
    assert np.isfinite(predictions).all() and np.isfinite(model.user_factors_).all()
    if model.predicts_ratings:
        assert_allclose(predictions, predictions.clip(values.min(), values.max()), rtol=1e-6)
    assert len(model.recommend(0).items) == 0


def test_repeated_pairs_keep_the_latest_or_add_up(make, fitted, events, all_scores):
    earlier = events[:300].assign(value=1.0, time=events.time[:300] - 1)
    repeated = pd.concat([events, earlier])
    if not fitted.predicts_ratings:
        repeated.iloc[:300, 2] -= 1
    assert_array_equal(all_scores(make().fit(repeated)), all_scores(fitted))


def test_unknown_ids(fitted):
    with pytest.raises(mf.UnknownIdError, match="nobody"):
        fitted.recommend("nobody")
    assert len(fitted.recommend("nobody", unknown="popular").items) == 10
    with pytest.raises(KeyError, match="none of these items"):
        fitted.predict(["u000"], [6])
    predictions = fitted.predict(["u000", "nobody", "nobody", "u000"], ["5", 5, 6, 6])
    assert_allclose(predictions[0], fitted.predict(["u000"], [5])[0])
    assert np.isfinite(predictions).all()
    if fitted.predicts_ratings:
        assert (np.abs(predictions[1:] - 3.5) < 1.2).all()


def test_a_list_is_short_rather_than_padded(fitted, events):
    unseen = set(events.item) - set(events[events.user == "u000"].item)
    assert sorted(fitted.recommend("u000", 1000).items) == sorted(unseen)


def test_inputs_may_be_read_only_and_strided(make, fitted, events, all_scores):
    columns = [np.repeat(events[name].to_numpy(), 2)[::2] for name in events]
    for column in columns:
        column.flags.writeable = False
    model = make().fit(mf.Interactions.from_arrays(*columns))
    assert_array_equal(all_scores(model), all_scores(fitted))


def test_a_rank_that_cannot_fit_is_refused_with_its_size(make, events):
    if "n_components" not in make().get_params() or make.name == "PureSVD":
        pytest.skip("its size does not follow a rank above the data's")
    with pytest.raises(ValueError, match=r"GB|at most"):
        make(n_components=10**9).fit(events)


def test_an_interrupted_fit_leaves_the_model_as_it_was(fitted, events, all_scores):
    def interrupt(record):
        raise KeyboardInterrupt

    if "max_iter" not in fitted.get_params():
        pytest.skip("it has no passes")
    model = copy.copy(fitted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(events[:500], callback=interrupt)
    assert_array_equal(all_scores(model), all_scores(fitted))


def test_a_forked_child_can_fit(make, events, all_scores, in_forked_child):
    def fit():
        return all_scores(make(n_threads=2).fit(events))

    assert_array_equal(fit(), in_forked_child(fit))


def test_readers_see_a_whole_model_during_updates(fitted, events):
    model = copy.copy(fitted)
    batches = [events[:30].assign(user=f"a{n}", item=events.item[:30] - n) for n in range(2)]
    stages = [copy.copy(model).update(batches[0])]
    stages.append(copy.copy(stages[0]).update(batches[1]))
    possible = {tuple(stage.recommend("u000").scores) for stage in [fitted, *stages]}
    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(lambda: [model.update(batch) for batch in batches])
        seen = set(pool.map(lambda _: tuple(model.recommend("u000").scores), range(60)))
        writer.result()
    assert seen <= possible


def test_a_cut_model_file_is_refused(fitted, tmp_path):
    fitted.save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut short"):
        mf.load(path)
