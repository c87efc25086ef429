import numpy as np
import pandas as pd
import pytest

import matfac as mf
from bench.inputs import movielens
from matfac.data.features import FeatureEncoder

GENRES = np.array(["jazz", "folk", "rock", "soul"])


def encoded(train, new=None):
    frame = pd.DataFrame({"x": train})
    return (
        FeatureEncoder.fit(frame)
        .encode(frame if new is None else pd.DataFrame({"x": new}))
        .toarray()
    )


def test_numbers_get_a_slope_and_steps_and_missing_ones_get_zeros():
    slope = 1.5**0.5
    expected = [[-slope, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0], [slope, 0, 0, 1]]
    np.testing.assert_allclose(encoded([1, 2, 3], [-50, 2, np.nan, 1e9]), expected, atol=1e-6)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, 2, None, 3], dtype="Int64"),
        pd.Series([1e300, 2e300, None, 3e300]),
        pd.Series([1, 2.0, None, 3], dtype=object),
        pd.to_datetime(["2020-01-01", "2020-01-02", None, "2020-01-03"]),
        pd.to_datetime(["2020-01-01", "2020-01-02", None, "2020-01-03"], utc=True),
        pd.to_timedelta([1, 2, None, 3], unit="D"),
    ],
)
def test_all_kinds_of_numbers_are_encoded_alike(column):
    np.testing.assert_allclose(encoded(column), encoded([1, 2, np.nan, 3]), atol=1e-6)


@pytest.mark.parametrize(
    "column",
    [
        ["a|b", "a", " b |b|once", None, ""],
        [["a", "b"], ("a",), {"b", "once"}, np.nan, []],
        pd.Categorical(["a|b", "a", "b", None, "once"]),
    ],
)
def test_labels_that_are_shared_get_a_column_each(column):
    expected = [[0.5**0.5, 0.5**0.5], [1, 0], [0, 1], [0, 0], [0, 0]]
    np.testing.assert_allclose(encoded(column), expected, atol=1e-6)


def test_whole_numbers_stay_the_same_labels_beside_a_missing_one():
    np.testing.assert_array_equal(
        encoded(pd.Categorical([7, 7, 8, 8]), [8, None]), [[0, 1], [0, 0]]
    )


@pytest.fixture(scope="module")
def world():
    """Ratings that mostly follow from features, with users 0-29 and items 0-19 held out whole."""
    rng = np.random.default_rng(0)
    age, has_genre = rng.uniform(15, 70, 300), rng.random((150, 4)) < 0.4
    region = rng.integers(3, size=300)
    users = pd.DataFrame({"age": age, "region": np.array(list("nsw"))[region]})
    items = pd.DataFrame({"genres": ["|".join(GENRES[row]) for row in has_genre]})
    tastes = np.column_stack([(age - 42) / 16, region == 0, np.abs(age - 42) / 8 - 1.7])
    scores = tastes @ (has_genre @ rng.normal(size=(4, 3))).T + (region == 1)[:, None]
    user, item = np.nonzero(rng.random(scores.shape) < 0.3)
    values = scores[user, item] + rng.normal(0, 0.3, len(user))
    events = pd.DataFrame({"user": user, "item": item, "value": values})
    is_cold = (user < 30) | (item < 20)
    return events[~is_cold], events[is_cold], users, items


@pytest.mark.parametrize("kind", [mf.RLFM, mf.BayesianMF])
def test_ids_without_ratings_are_predicted_from_their_features(world, kind):
    train, test, users, items = world
    model = kind(6).fit(train, user_features=users, item_features=items)
    for cold in ["user < 30 and item >= 20", "user >= 30 and item < 20", "user < 30 and item < 20"]:
        result = mf.evaluate(model, test.query(cold))
        assert result["rmse"] < 0.4 * test.query(cold).value.std()
        assert result["unknown_pairs"] == 0


def test_features_given_to_predict_do_what_those_given_to_fit_do(world):
    train, test, users, items = world
    early = mf.RLFM(6).fit(train, user_features=users, item_features=items)
    renamed = {"user_features": users[::-1].rename(lambda id: f"new {id}")}
    predicted = early.predict([f"new {id}" for id in range(30)], 5, **renamed)
    np.testing.assert_allclose(predicted, early.predict(range(30), 5), atol=1e-5)
    late = mf.RLFM(6).fit(train, user_features=users[30:], item_features=items[20:])
    predicted, std = late.predict(
        test.user, test.item, user_features=users, item_features=items, return_std=True
    )
    assert np.sqrt(np.mean((predicted - test.value) ** 2)) < 0.4 * test.value.std()
    assert np.mean(np.abs(predicted - test.value) < 1.96 * std) == pytest.approx(0.95, abs=0.04)


def test_a_first_rating_does_not_erase_what_the_features_say(world):
    train, test, users, items = world
    model = mf.RLFM(6).fit(train, user_features=users, item_features=items)
    cold = test.query("user < 30 and item >= 20")
    is_first = ~cold.user.duplicated()
    before = mf.evaluate(model, cold[~is_first])["rmse"]
    assert mf.evaluate(model.update(cold[is_first]), cold[~is_first])["rmse"] < 1.02 * before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda users: users.to_numpy(), "pandas frame indexed by id"),
        (lambda users: users[:0], "is empty"),
        (lambda users: users.assign(user=users.index + 1), "set_index"),
        (lambda users: users.rename(lambda id: id + 1000), "ids look like"),
        (lambda users: pd.concat([users, users[7:8]]), "more than one row for the id 7"),
        (lambda users: users.assign(age=np.inf), "'age' in row 0 is not a finite number"),
        (lambda users: users[["age", "age"]], "same name"),
    ],
)
def test_bad_features_are_refused(world, spoil, message):
    with pytest.raises(ValueError, match=message):
        mf.RLFM().fit(world[0], user_features=spoil(world[2]))


def test_predict_refuses_features_that_training_did_not_use(world):
    train, _, users, items = world
    model = mf.RLFM(2, max_iter=4).fit(train, user_features=users)
    with pytest.raises(ValueError, match="lack 'region'"):
        model.predict(40, 40, user_features=users[["age"]])
    with pytest.raises(ValueError, match="no item_features"):
        model.predict(40, 40, item_features=items)


def test_cold_items_of_movielens_beat_the_baseline(data_dir):
    train, test = movielens.cold_items_100k()
    model = mf.RLFM(time_effects=False).fit(train, **movielens.features_100k())
    assert mf.evaluate(model, test)["rmse"] < 0.96 * movielens.cold_baseline_rmse(train, test)


def test_features_of_pure_noise_cost_little(data_dir):
    train, test = movielens.ml_100k()
    plain = mf.evaluate(mf.RLFM().fit(train), test)["rmse"]
    noisy = mf.evaluate(mf.RLFM().fit(train, **movielens.noise_features_100k()), test)["rmse"]
    assert noisy < 1.005 * plain
