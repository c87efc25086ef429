import numpy as np
import pandas as pd
import pytest
import scipy.stats

import matfac as mf
from bench.inputs import movielens
from tests.reference.gibbs import posterior_mean

DAY = 86_400


def made_events(shape=(400, 200), density=0.25, noise=0.5, seed=0):
    """Rank 3 with biases, with up to ten times more ratings for some users than for others."""
    rng = np.random.default_rng(seed)
    scores = 0.6 * rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    scores += rng.normal(0, 0.5, (shape[0], 1)) + rng.normal(0, 0.5, shape[1])
    users, items = np.nonzero(rng.random(shape) < density * rng.uniform(0.2, 2, (shape[0], 1)))
    values = scores[users, items] + noise * rng.normal(size=len(users))
    return pd.DataFrame({"user": users, "item": items, "value": values})


def with_sessions(events):
    """Give each user four sessions, each with a mood of its own."""
    rng = np.random.default_rng(1)
    sessions = 4 * events.user.to_numpy() + rng.integers(4, size=len(events))
    starts, moods = rng.uniform(0, 1000 * DAY, 4000), rng.normal(0, 0.6, 4000)
    return events.assign(time=starts[sessions], value=events.value + moods[sessions])


def as_stars(events):
    return events.assign(value=1.0 + np.searchsorted([-1.8, -1.4, -1, 1.5], events.value))


def halves(events):
    is_test = np.random.default_rng(2).random(len(events)) < 0.25
    return events[~is_test], events[is_test]


def rmse(model, test):
    return mf.evaluate(model, test)["rmse"]


def test_the_mean_agrees_with_a_plain_sampler():
    events = made_events((60, 40), density=0.5)
    ratings = events.pivot(index="user", columns="item", values="value").to_numpy()
    expected = posterior_mean(ratings, 3, 300).clip(events.value.min(), events.value.max())
    model = mf.BayesianMF(3, implicit=False, max_iter=400).fit(events)
    predicted = model.predict(*np.indices(ratings.shape).reshape(2, -1))
    assert np.sqrt(np.mean((predicted - expected.ravel()) ** 2)) < 0.06 * expected.std()


@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_a_rank_far_too_high_costs_little(noise):
    train, test = halves(made_events(noise=noise))
    assert rmse(mf.BayesianMF().fit(train), test) < 1.03 * rmse(mf.BayesianMF(3).fit(train), test)


@pytest.mark.parametrize("case", ["plain", "sessions", "sessions without times"])
def test_intervals_cover_their_share_of_new_ratings(case):
    train, test = halves(made_events() if case == "plain" else with_sessions(made_events()))
    times = test.time if case == "sessions" else None
    model = mf.BayesianMF(10).fit(train)
    predicted, std = model.predict(test.user, test.item, times=times, return_std=True)
    errors = np.abs(predicted - test.value.to_numpy())
    has_few = test.user.map(train.user.value_counts()).to_numpy() < 25
    for share in (0.5, 0.8, 0.95):
        is_inside = errors < scipy.stats.norm.ppf(0.5 + share / 2) * std
        assert is_inside.mean() == pytest.approx(share, abs=0.035)
        assert is_inside[has_few].mean() == pytest.approx(share, abs=0.07)
    assert std[has_few].mean() > 1.03 * std[~has_few].mean()


def test_intervals_widen_for_unknown_and_for_noisy_users():
    events = made_events()
    is_noisy = events.user < 40
    events.loc[is_noisy, "value"] += np.random.default_rng(0).normal(size=is_noisy.sum())
    train, test = halves(events)
    model = mf.BayesianMF(10).fit(train[train.user < 320])
    predicted, std = model.predict(test.user, test.item, return_std=True)
    is_inside = np.abs(predicted - test.value) < 1.96 * std
    assert is_inside[test.user >= 320].mean() == pytest.approx(0.95, abs=0.03)
    assert std[test.user < 40].mean() > 1.3 * std[test.user.between(40, 319)].mean()


def test_time_effects_help_with_times_and_cost_little_without():
    train, test = halves(with_sessions(made_events()))
    timed, untimed = (mf.BayesianMF(5, time_effects=on).fit(train) for on in (True, False))
    assert rmse(timed, test) < 0.85 * rmse(untimed, test)
    assert rmse(timed, test.drop(columns="time")) < 1.01 * rmse(untimed, test)


def test_the_unit_of_time_does_not_matter():
    train, test = halves(with_sessions(made_events()))
    in_seconds = rmse(mf.BayesianMF(5).fit(train), test)
    train, test = (part.assign(time=part.time / DAY / 365) for part in (train, test))
    assert rmse(mf.BayesianMF(5).fit(train), test) == pytest.approx(in_seconds, rel=0.005)


def test_the_ordinal_likelihood_suits_uneven_levels():
    train, test = halves(as_stars(made_events()))
    model = mf.BayesianMF(5, ordinal=True).fit(train)
    assert rmse(model, test) < 0.95 * rmse(mf.BayesianMF(5).fit(train), test)
    predicted, std = model.predict(test.user, test.item, return_std=True)
    assert np.mean(std**2) == pytest.approx(np.mean((predicted - test.value) ** 2), rel=0.1)


def test_ordinal_refuses_continuous_values():
    with pytest.raises(ValueError, match="at most 64 distinct"):
        mf.BayesianMF(ordinal=True).fit(made_events())


def test_implicit_sets_help_where_the_choice_of_items_shows_taste():
    rng = np.random.default_rng(0)
    agreement = np.outer(rng.choice([-1, 1], 1500), rng.choice([-1, 1], 100))
    users, items = np.nonzero(rng.random(agreement.shape) < 0.08 + 0.06 * agreement)
    values = agreement[users, items] + rng.normal(size=len(users))
    train, test = halves(pd.DataFrame({"user": users, "item": items, "value": values}))
    with_sets, without = (rmse(mf.BayesianMF(4, implicit=on).fit(train), test) for on in (1, 0))
    assert with_sets < 0.97 * without


def test_validation_pairs_are_not_trained_on():
    train, test = halves(made_events())
    watched = mf.BayesianMF(4, max_iter=20, tol=0).fit(train, test)
    np.testing.assert_array_equal(
        watched.history_.loss, mf.BayesianMF(4, max_iter=20).fit(train).history_.loss
    )
    assert rmse(watched, test) == pytest.approx(watched.history_.validation.min())


def test_the_saved_model_does_not_grow_with_the_sweeps(tmp_path):
    events, sizes = with_sessions(made_events()), []
    for sweeps in (10, 200):
        model = mf.BayesianMF(8, max_iter=sweeps).fit(events)
        model.save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size - model.history_.nbytes)
    assert abs(sizes[1] - sizes[0]) < 200


@pytest.mark.parametrize("stop", [3, 13, 25])
def test_every_part_resumes_to_the_same_bits_on_other_threads(tmp_path, monkeypatch, stop):
    monkeypatch.setattr("matfac.training.checkpoint._WORK_PER_SAVE", 0)
    train, test = halves(as_stars(with_sessions(made_events((200, 100)))))
    features = pd.DataFrame({"age": np.arange(210) % 50})

    def fit(n_threads, **options):
        model = mf.BayesianMF(20, ordinal=True, max_iter=30, n_threads=n_threads)
        return model.fit(train, user_features=features, **options)

    fit(1, checkpoint=tmp_path / "run", callback=lambda record: record["iteration"] == stop)
    fit(3, checkpoint=tmp_path / "run").save(tmp_path / "model")
    resumed, unbroken = (
        model.predict(test.user, test.item, times=test.time, return_std=True)
        for model in (mf.load(tmp_path / "model"), fit(2))
    )
    np.testing.assert_array_equal(resumed, unbroken)


@pytest.mark.parametrize("ordinal", [False, True])
def test_update_gains_most_of_what_a_new_fit_would(ordinal):
    events = with_sessions(made_events())
    train, test = halves(as_stars(events) if ordinal else events)
    is_late = (np.arange(len(train)) % 5 == 0) | (train.user < 20)
    model = mf.BayesianMF(6, ordinal=ordinal).fit(train[~is_late])
    before, after = rmse(model, test), rmse(model.update(train[is_late]), test)
    refitted = rmse(mf.BayesianMF(6, ordinal=ordinal).fit(train), test)
    assert before - after > 0.5 * (before - refitted) > 0


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (6, 1), (3, 4)])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_constant_data_give_finite_answers(shape, spread, ordinal):
    users, items = np.indices(shape).reshape(2, -1)
    values = 3.0 + spread * (np.arange(len(users)) % 3)
    events = mf.Interactions.from_arrays(users, items, values, np.arange(len(users)) // 2)
    model = mf.BayesianMF(8, ordinal=ordinal, max_iter=40).fit(events)
    model.update(mf.Interactions.from_arrays([50], [50], [3.0], [1]))
    predicted, std = model.predict([0, 50, 99], [0, 0, 50], return_std=True)
    assert ((predicted >= 3) & (predicted <= values.max())).all()
    assert ((std >= 0) & (std < 10)).all()


def test_accuracy_on_movielens_100k(data_dir):
    train, test = movielens.ml_100k()
    model = mf.BayesianMF().fit(train, **movielens.features_100k())
    assert rmse(model, test) < 0.882


def test_accuracy_and_coverage_on_movielens_1m(data_dir):
    train, test = movielens.ml_1m()
    predicted, std = mf.BayesianMF().fit(train).predict(test.user, test.item, return_std=True)
    assert np.sqrt(np.mean((predicted - test.rating) ** 2)) < 0.824
    assert np.mean(np.abs(predicted - test.rating) < 1.96 * std) == pytest.approx(0.95, abs=0.01)
