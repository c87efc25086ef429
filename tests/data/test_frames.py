"""Finding the roles of a frame's columns, and checking values and times."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from matfac import Interactions

EVENT = {"user": "a", "item": "b", "value": 3}


def event(frame, **roles):
    return Interactions.from_frame(frame, **roles).to_frame().iloc[0].to_dict()


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "row",
    [
        {"Rating": 3, "note": "x", "movieId": "b", "USER_ID": "a"},
        {"customer no": "a", "product_code": "b", "qty": 3},
        {"user_id:token": "a", "item_id:token": "b", "rating:float": 3},
        {"thing": "b", "user": "a", "score": 3},
        {"Unnamed: 0": 0, "user": "a", "item": "b", "hours": 3},
    ],
)
def test_columns_are_found_by_name_or_by_elimination(make, row):
    assert event(make({name: [cell] for name, cell in row.items()})) == EVENT


def test_columns_without_names_go_by_position():
    assert event(pd.DataFrame([["a", "b", 3]])) == EVENT
    assert event(pd.DataFrame([["a", "b", 10**9, 3]])) == EVENT | {"time": 10**9}


def test_ids_may_be_in_the_index():
    frame = pd.DataFrame([EVENT]).groupby(["user", "item"]).sum()
    assert event(frame) == EVENT


def test_two_unknown_ids_must_be_named_since_they_could_be_swapped():
    frame = pd.DataFrame({"what": ["b"], "who": ["a"], "how": [3]})
    with pytest.raises(ValueError, match="name it with user="):
        event(frame)
    assert event(frame, user="who", item="what") == EVENT
    assert event(frame, user="who", item="what", value=False) == {"user": "a", "item": "b"}
    with pytest.raises(ValueError, match="no item column 'which'"):
        event(frame, user="who", item="which")
    with pytest.raises(ValueError, match="two roles"):
        event(frame, user="who", item="who")


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e31, None, "good"])
@pytest.mark.parametrize("make", [list, pd.Series])
def test_bad_values_are_refused_with_their_row(make, bad):
    with pytest.raises(ValueError, match="the value in row 1"):
        Interactions.from_arrays([1, 2], [1, 2], make([1.0, bad]))


@pytest.mark.parametrize(
    "times",
    [
        [86400],
        ["86400.0"],
        ["1970-01-02T01:00+01:00"],
        [datetime.date(1970, 1, 2)],
        pd.Series(pd.to_datetime(["1970-01-02T01:00+01:00"])),
        pl.Series([datetime.date(1970, 1, 2)]),
        np.array(["1970-01-02"], "M8[ns]"),
    ],
)
def test_times_of_every_kind_count_seconds(times):
    assert Interactions.from_arrays([1], [1], times=times).seconds().tolist() == [86400]
