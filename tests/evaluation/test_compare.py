import numpy as np
import pytest

import matfac as mf
from matfac.evaluation.split import folds


@pytest.fixture
def ratings():
    """Ratings around zero, of items that come into fashion one after another."""
    rng = np.random.default_rng(0)
    times = np.arange(3000)
    items = (times / 50 + rng.normal(0, 6, 3000)).astype(int)
    values = items % 5 - 2 + rng.normal(0, 0.1, 3000)
    return mf.Interactions.from_arrays(rng.integers(300, size=3000), items, values, times)


def test_cross_validation_scores_each_fold_with_a_copy(ratings):
    model = mf.Baseline(reg=1)
    table = mf.cross_validate(model, ratings, 3, iter(["rmse", "ndcg@5"]), min_value=0)
    assert not hasattr(model, "snapshot")
    for fold, (train, test) in enumerate(folds(ratings, 3, "random", 0)):
        expected = mf.evaluate(model.fit(train), test, ["rmse", "ndcg@5"], min_value=0)
        assert table.drop(columns="fit_seconds").loc[fold].to_dict() == expected


@pytest.mark.filterwarnings("error")
def test_models_stand_beside_the_baselines(ratings):
    train, test = mf.split(ratings, 0.05, by="time")
    fitted = mf.Baseline(reg=500).fit(train)
    table = mf.compare([fitted, mf.Baseline(reg=500)], train, test)
    names = [
        "Baseline(reg=500)",
        "Baseline(reg=500) #2",
        "biases",
        "popularity",
        "recent popularity",
    ]
    assert table.index.tolist() == names
    assert table.rmse.iloc[0] == table.rmse.iloc[1] == mf.evaluate(fitted, test)["rmse"]
    assert table.rmse.isna().tolist() == [False, False, False, True, True]
    assert table["ndcg@10"].idxmax() == "recent popularity"


def test_bare_events_have_one_baseline_and_cold_users_are_shown():
    train = mf.Interactions.from_arrays([1, 2, 2], [1, 1, 2])
    test = mf.Interactions.from_arrays([1, 3, 4], [2, 2, 2])
    table = mf.compare({"popularity": mf.Popularity()}, train, test, "recall@1")
    assert table.index.tolist() == ["popularity", "popularity (baseline)"]
    assert table[["recall@1", "cold_users"]].values.tolist() == [[1, 2], [1, 2]]
