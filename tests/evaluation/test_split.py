import numpy as np
import pandas as pd
import pytest

import matfac as mf
from matfac.evaluation.split import folds


@pytest.fixture
def log():
    """Events with repeated pairs, each known by its value."""
    rng = np.random.default_rng(0)
    users = np.append(rng.integers(40, size=1999), 99)
    return pd.DataFrame(
        {
            "user": [f"u{user}" for user in users],
            "item": rng.integers(100, size=2000),
            "value": np.arange(2000.0),
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.permutation(2000), "h"),
        }
    )


def frames(parts):
    return [part.to_frame() for part in parts]


def pairs(frame):
    return set(zip(frame.user, frame.item, strict=True))


@pytest.mark.parametrize(
    "options", [{}, {"by": "time"}, {"by": "user"}, {"by": "user", "latest": True}]
)
def test_parts_hold_every_event_once_whatever_the_row_order(log, options):
    train, test = frames(mf.split(log, **options))
    assert train.value.is_monotonic_increasing
    whole = pd.concat([train, test]).sort_values("value", ignore_index=True)
    pd.testing.assert_frame_equal(whole, log, check_dtype=False)
    assert len(test) == pytest.approx(400, rel=0.06)
    assert set(frames(mf.split(log[::-1], **options))[1].value) == set(test.value)


@pytest.mark.parametrize("by", ["random", "user"])
def test_a_repeated_pair_stays_on_one_side_and_seeds_differ(log, by):
    train, test = frames(mf.split(log, by=by))
    assert not pairs(train) & pairs(test)
    other = frames(mf.split(log, by=by, random_state=1))[1]
    assert 0.1 < len(pairs(test) & pairs(other)) / len(pairs(test)) < 0.3


def test_sizes_are_exact_without_repeats(log):
    log = log.drop_duplicates(["user", "item"])[:1000]
    assert [len(mf.split(log, size)[1]) for size in (0.25, 7, 1e-9)] == [250, 7, 1]


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_by_user_holds_out_that_many_and_keeps_everyone_in_training(log, size):
    train, test = frames(mf.split(log, size, by="user"))
    expected = (log.groupby("user").item.nunique() - 1).clip(upper=size)
    assert test.groupby("user").item.nunique().to_dict() == expected[expected > 0].to_dict()
    assert set(train.user) == set(log.user)


def test_latest_event_of_each_user(log):
    test = mf.split(log, 1, by="user", latest=True)[1].to_frame()
    expected = log.groupby("user").time.max().drop("u99")
    assert test.set_index("user").time.to_dict() == expected.to_dict()


@pytest.mark.parametrize("at", ["2024-02-01", np.datetime64("2024-02-01"), 1706745600])
def test_from_a_given_time(log, at):
    train, test = frames(mf.split(log, at=at))
    assert train.time.max() < test.time.min() == pd.Timestamp("2024-02-01")


def test_one_moment_is_never_parted():
    data = mf.Interactions.from_arrays(range(5), range(5), times=[1, 2, 2, 2, 3])
    assert mf.split(data, 2, by="time")[0].times.tolist() == [1]


@pytest.mark.parametrize("by", ["random", "user"])
def test_folds_test_each_event_once(log, by):
    parts = [frames(fold) for fold in folds(mf.Interactions.from_frame(log), 4, by, 0)]
    assert sorted(pd.concat([test for _, test in parts]).value) == list(log.value)
    for train, test in parts:
        assert len(train) + len(test) == len(log) and not pairs(train) & pairs(test)


def test_time_folds_train_on_the_past(log):
    parts = [frames(fold) for fold in folds(mf.Interactions.from_frame(log), 3, "time", 0)]
    assert [len(train) for train, _ in parts] == [500, 1000, 1500]
    assert all(train.time.max() < test.time.min() for train, test in parts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 1.0}, "test_size"),
        ({"test_size": 0}, "test_size"),
        ({"test_size": 2000}, "leaves none"),
        ({"by": "item"}, "by must be"),
        ({"by": "user", "at": 5}, "belongs to"),
        ({"at": "2031-01-01"}, "no test events: the times run from 2024-01-01"),
    ],
)
def test_refusals(log, options, message):
    with pytest.raises(ValueError, match=message):
        mf.split(log, **options)


def test_a_time_split_needs_times(log):
    with pytest.raises(ValueError, match="no times"):
        mf.split(log.drop(columns="time"), by="time")
