"""Arguments as people pass them: each is understood or refused, and never silently misread."""

import datetime
import importlib.metadata
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import matfac as mf


@pytest.fixture(scope="module")
def model(events):
    return mf.BayesianMF(2, max_iter=8).fit(events)


def test_a_table_of_one_column_is_not_taken_for_its_name(events, model):
    with pytest.raises(ValueError, match="is a table"):
        mf.Interactions.from_arrays(events[["user"]], events[["item"]])
    with pytest.raises(ValueError, match="is a table"):
        model.recommend("u000", block=events[["item"]])


def test_a_lazy_frame_is_collected(events):
    lazy = pl.from_pandas(events).lazy()
    assert mf.split(lazy)[1].to_frame().equals(mf.split(events)[1].to_frame())


def test_a_history_may_map_items_to_values(model):
    expected = model.recommend_for([5, 15], [5, 1])
    assert_array_equal(model.recommend_for({5: 5, 15: 1}), expected)


def test_a_grouped_series_is_a_list_for_each_user(model, events):
    seen = events.groupby("user").item.unique()
    assert model.recommend_batch(block=seen, exclude_seen=False).equals(model.recommend_batch())


@pytest.mark.parametrize("name", ["allow", "block"])
@pytest.mark.parametrize("convert", [np.array, pd.Series, pl.Series])
def test_a_mask_is_not_taken_for_ids(model, name, convert):
    with pytest.raises(ValueError, match="not a mask"):
        model.recommend("u000", **{name: convert(model.item_ids_ > 100)})


@pytest.mark.parametrize("time", [1_605_000_000, "2020-11-01", datetime.date(2020, 11, 1)])
def test_one_time_serves_all_pairs(model, time):
    expected = model.predict("u000", [5, 15], times=[time, time])
    assert_array_equal(model.predict("u000", [5, 15], times=time), expected)


def test_only_true_stops_training(events):
    def passes(callback):
        return len(mf.MF(2, max_iter=3, tol=0).fit(events, callback=callback).history_)

    assert passes(lambda record: io.StringIO().write(str(record))) == 3
    assert passes(lambda record: np.isfinite(record["loss"])) == 1


def test_a_frame_given_as_a_setting_is_saved_as_its_values(tmp_path):
    mf.KMeans(2, init=pd.DataFrame(np.eye(2))).fit(np.eye(2)).save(tmp_path / "model")
    assert_array_equal(mf.load(tmp_path / "model").init, np.eye(2))


def test_the_version_is_where_scripts_look_for_it():
    assert mf.__version__ == importlib.metadata.version("matfac")
