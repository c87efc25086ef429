"""What the three models share: accuracy, updates, and recovery from bad settings and odd data."""

import numpy as np
import pytest

import matfac as mf

MODELS = {
    "svdpp": lambda **settings: mf.SVDpp(8, **settings),
    "three tiers": lambda **settings: mf.SVDpp(8, n_neighbors=10, **settings),
    "pmf": lambda **settings: mf.PMF(8, **settings),
    "linear pmf": lambda **settings: mf.PMF(8, link="identity", **settings),
    "mmmf": lambda **settings: mf.MMMF(8, **settings),
}


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


def error(model, test):
    return mf.evaluate(model, test)["mae"]


@pytest.mark.parametrize("side", ["users", "items"])
def test_an_update_learns_new_ids_almost_as_well_as_a_fit(make, stars, side):
    train, test = mf.split(stars.events)
    is_new, is_tested = (getattr(events, side).raw() % 8 == 0 for events in (train, test))
    updated = make().fit(train.take(~is_new)).update(train.take(is_new))
    test = test.take(is_tested)
    assert error(updated, test) < 1.15 * error(make().fit(train), test)


def test_an_update_with_a_few_ratings_for_known_ids_helps(make, stars):
    (old, new), test = mf.split(stars.events, 0.15), stars.at(~stars.is_rated)
    model = make().fit(old)
    before = error(model, test)
    assert error(model.update(new), test) < 0.98 * before


def test_a_huge_step_is_cut_back(make, stars):
    train, test = mf.split(stars.events)
    assert error(make(learning_rate=1e4).fit(train), test) < 1.2 * error(make().fit(train), test)


@pytest.mark.parametrize(
    "observe",
    [
        lambda t: 1.0 * (t > 0),
        lambda t: 1.0 * (t > 1.5),
        lambda t: np.exp(t / 3),
        lambda t: 1e4 + t,
    ],
    ids=["binary", "rare", "skewed", "far from zero"],
)
def test_other_kinds_of_values_are_learned(make, stars, observe):
    users, items = np.nonzero(np.random.default_rng(0).random((400, 150)) < 0.4)
    train, test = mf.split(
        mf.Interactions.from_arrays(users, items, observe(stars.truth[users, items]))
    )
    assert error(make().fit(train), test) < 0.9 * error(mf.Baseline().fit(train), test)


@pytest.mark.parametrize(
    "model",
    [
        mf.SVDpp(n_neighbors=-1),
        mf.SVDpp(implicit_reg=0),
        mf.PMF(link="probit"),
        mf.PMF(user_variance=0),
        mf.MMMF(reg=-1),
    ],
    ids=repr,
)
def test_a_bad_setting_is_named(model, tiny):
    with pytest.raises(ValueError, match=repr(model).split("(")[1].split("=")[0]):
        model.fit(tiny.events)


def test_accuracy_on_ml_1m(data_dir):
    train, test = (mf.read_interactions(data_dir / f"ml-1m/{p}.csv.gz") for p in ("train", "test"))
    assert mf.evaluate(mf.SVDpp().fit(train), test)["rmse"] < 0.835
    assert mf.evaluate(mf.SVDpp(n_neighbors=40).fit(train), test)["rmse"] < 0.830
    assert mf.evaluate(mf.PMF().fit(train), test)["rmse"] < 0.845
    assert mf.evaluate(mf.MMMF().fit(train), test)["mae"] < 0.605
