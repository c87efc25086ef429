import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import matfac as mf
from matfac.recommenders.choice import RECOMMENDERS


@pytest.fixture(scope="module")
def events():
    random = np.random.default_rng(0)
    truth = random.normal(size=(120, 3)) @ random.normal(size=(3, 60))
    users, items = np.nonzero(random.random(truth.shape) < 0.3 + 0.25 * np.tanh(truth))
    stars = (3 + 0.7 * truth[users, items] + random.normal(0, 0.4, len(users))).round().clip(1, 5)
    times = random.integers(10**7, size=len(users))
    return pd.DataFrame({"user": users, "item": items, "rating": stars, "time": times})


def outcomes(model):
    return [(trial["settings"], trial["score"], trial["state"]) for trial in model.trials_]


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_every_recommender_has_a_space_that_it_accepts(events, name):
    model = getattr(mf, name)()
    if "max_iter" in model.get_params():
        model.set_params(max_iter=8)
    tuned = mf.tune(model, events, n_trials=5)
    assert type(tuned) is type(model) and not hasattr(model, "snapshot_")
    assert any(trial["settings"] for trial in tuned.trials_)
    assert {trial["state"] for trial in tuned.trials_} == {"complete"}
    scores = [trial["score"] for trial in tuned.trials_]
    assert tuned.best_score_ == (min if model.predicts_ratings else max)(scores)


def test_it_finds_the_rank_and_refits_on_all_the_data(events, tmp_path):
    tuned = mf.tune(mf.MF(1), events, n_trials=10, space={"n_components": [1, 2, 8]})
    assert tuned.best_params_ == {"n_components": 8}
    assert_array_equal(tuned.user_factors_, mf.MF(8).fit(events).user_factors_)
    train, test = mf.split(events)
    assert tuned.best_score_ == mf.evaluate(mf.MF(8).fit(train), test)["rmse"]
    tuned.save(tmp_path / "model")
    assert mf.load(tmp_path / "model").trials_ == tuned.trials_


def test_poor_trials_are_pruned_and_a_seed_repeats_the_search(events):
    def search(**options):
        return mf.tune(mf.MF(4), events, n_trials=16, space={"reg": (0.01, 100.0)}, **options)

    pruned, whole = search(), search(prune=False)
    assert "pruned" in [trial["state"] for trial in pruned.trials_]
    assert {trial["state"] for trial in whole.trials_} == {"complete"}
    assert pruned.best_score_ < 1.02 * whole.best_score_
    assert outcomes(search()) == outcomes(pruned) != outcomes(search(random_state=1))


def test_a_run_that_overfits_is_scored_as_the_refit_would_be(events):
    train, held_out = mf.split(events)
    space = {"reg": [0.0], "max_iter": [300]}
    tuned = mf.tune(mf.MF(32, reg=1e3, tol=0), train, validation=held_out, space=space, n_trials=2)
    assert tuned.best_params_ and tuned.best_score_ == mf.evaluate(tuned, held_out)["rmse"]


def test_settings_that_were_changed_stay_fixed(events):
    tuned = mf.tune(mf.MF(5, reg=0.5), events, n_trials=5, refit=False)
    assert {name for trial in tuned.trials_ for name in trial["settings"]} == {"max_iter"}
    assert tuned.n_components == 5 and not hasattr(tuned, "snapshot_")


def test_it_finds_a_half_life_when_tastes_drift():
    random = np.random.default_rng(0)
    times = random.uniform(0, 100, 6000)
    items = (times + random.normal(0, 25, 6000)).clip(0, 110).astype(int)
    drifting = mf.Interactions.from_arrays(random.integers(500, size=6000), items, times=times)
    assert mf.tune(mf.Popularity(), drifting, n_trials=8).half_life < 50


def test_limits_and_failures(events):
    assert len(mf.tune(mf.MF(), events, timeout=0).trials_) == 1
    tuned = mf.tune(mf.MF(), events, n_trials=2, space={"n_components": [10**10]})
    assert "memory" in tuned.trials_[1]["state"] and tuned.best_params_ == {}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "rmsle"}, "unknown metric"),
        ({"space": {"rank": [1]}}, "no setting 'rank'"),
        ({"space": {"reg": (2.0, 1.0)}}, "the space of reg"),
        ({"space": {"reg": 1}}, "the space of reg"),
        ({"space": {"n_components": (0, 5)}}, "n_components must be"),
        ({"n_trials": 0}, "n_trials"),
        ({"checkpoint": "run"}, "no checkpoint"),
    ],
)
def test_bad_arguments_are_named(events, options, cause):
    with pytest.raises(ValueError, match=cause):
        mf.tune(mf.MF(), events, **options)


def test_the_command_writes_the_best_model(events, cli, tmp_path):
    events.to_csv(tmp_path / "events.csv", index=False)
    search = "--search", "n_components=2:8", "--search", "biases=true,false"
    done = cli("tune", "events.csv", "-k", 1, "--trials", 5, *search, "-o", "best", "--json")
    result, model = json.loads(done.stdout), mf.load(tmp_path / "best")
    assert (result["model"], result["metric"]) == ("MF", "rmse")
    assert result["settings"]["n_components"] == model.user_factors_.shape[1] > 1
    assert done.stderr.count("trial ") == len(result["trials"]) > 2
    assert "n_components" not in cli("tune", "events.csv", "-k", 64, "--trials", 4).stderr
    assert "--search takes" in cli("tune", "events.csv", "--search", "reg", status=2).stderr
