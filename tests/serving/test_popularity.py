import datetime

import pandas as pd
import pytest

import matfac as mf


def log(*rows):
    frame = pd.DataFrame(rows, columns=["user", "item", "time"])
    return frame.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.time, "D"))


SALES = log((1, "old", 0), (2, "old", 0), (3, "old", 0), (3, "old", 10), (1, "new", 20))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"old": 3, "new": 1}),
        ({"half_life": "5d"}, {"new": 1, "old": 1 / 4 + 2 / 16}),
        ({"window": datetime.timedelta(days=15)}, {"new": 1, "old": 1}),
        ({"window": "15d", "half_life": "10d"}, {"new": 1, "old": 1 / 2}),
    ],
)
def test_each_user_counts_once_by_age(settings, expected):
    model = mf.Popularity(**settings).fit(SALES)
    for items, scores in [
        model.recommend(1, exclude_seen=False),
        model.recommend("stranger", unknown="popular"),
        model.recommend_for(["old"], exclude_seen=False),
    ]:
        assert list(zip(items, scores, strict=True)) == list(expected.items())


@pytest.mark.parametrize("settings", [{}, {"half_life": "5d"}, {"window": "15d"}])
def test_an_update_equals_a_refit(settings):
    later = log((4, "newer", 30), (2, "new", 25))
    updated = mf.Popularity(**settings).fit(SALES).update(later)
    refit = mf.Popularity(**settings).fit(pd.concat([SALES, later]))
    assert updated.recommend_batch().equals(refit.recommend_batch())


def test_recency_needs_times():
    with pytest.raises(ValueError, match="need events with times"):
        mf.Popularity(window=5).fit(SALES.drop(columns="time"))
