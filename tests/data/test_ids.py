"""Ids are equal when their text is, in every kind of column."""

import decimal
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matfac.data.ids import IdColumn, IdIndex

INTEGERS = [100, 7, 100]
TEXTS = ["b", "007", "b"]


def containers(ids):
    arrow = pa.array(ids)
    yield from [ids, tuple(ids), iter(ids), np.array(ids), np.array(ids, object)]
    yield from [pd.Series(ids, index=[5, 3, 4]), pd.Index(ids), pd.array(ids), pl.Series(ids)]
    yield pd.Categorical(ids, categories=[*{*ids}, ids[0] * 2])
    yield from [arrow, pa.array(ids[:1] + ids)[1:], pa.chunked_array([arrow[:1], arrow[1:]])]
    yield pa.chunked_array([arrow[:1].dictionary_encode(), arrow[1:].dictionary_encode()])
    yield np.repeat(ids, 2)[::2]


@pytest.mark.parametrize(
    "column",
    [
        *containers(INTEGERS),
        *containers(["100", "7", "100"]),
        *(
            np.array(INTEGERS, kind)
            for kind in ["i1", "u1", "i2", "u4", ">i4", "u8", "f2", "f4", "f8"]
        ),
        ["100.0", "7.0", "100.0"],
        [100, "7", 100.0],
        pa.array(map(decimal.Decimal, INTEGERS)),
    ],
)
def test_plain_integers_come_back_as_int64(column):
    ids = IdColumn.from_raw(column, "user")
    assert ids.index.ids.dtype == np.int64
    assert (ids.index.ids.tolist(), ids.codes().tolist()) == ([7, 100], [1, 0, 1])


@pytest.mark.parametrize(
    "column",
    [
        *containers(TEXTS),
        np.array(TEXTS, "S"),
        np.array(TEXTS, "T"),
        pa.array(TEXTS, pa.string_view()),
        pl.Series(TEXTS, dtype=pl.Categorical),
    ],
)
def test_text_comes_back_as_text(column):
    ids = IdColumn.from_raw(column, "user")
    assert (ids.index.ids.tolist(), ids.codes().tolist()) == (["007", "b"], [1, 0, 1])


def test_every_kind_of_column_can_be_looked_up():
    for known, ids in [(np.array([7, 8]), INTEGERS), (np.array(["007", "a"], object), TEXTS)]:
        assert all(
            IdIndex(known).codes(column).tolist() == [-1, 0, -1] for column in containers(ids)
        )
        assert IdIndex(known).codes([]).tolist() == []


@pytest.mark.parametrize(
    ("column", "ids"),
    [
        (np.array([2**64 - 1, 1], np.uint64), ["18446744073709551615", "1"]),
        ([10**20, 1], ["100000000000000000000", "1"]),
        ([2**63 - 1, -(2**63)], [2**63 - 1, -(2**63)]),
        (["9223372036854775807", "-9223372036854775808"], [2**63 - 1, -(2**63)]),
        (["9223372036854775808", "1"], ["9223372036854775808", "1"]),
        ([1.5, 2.0], ["1.5", "2"]),
        (["a\0", "a"], ["a\0", "a"]),
        ([uuid.UUID(int=1)], [str(uuid.UUID(int=1))]),
        (pd.Series([uuid.UUID(int=1)]), [str(uuid.UUID(int=1))]),
        (pa.array([uuid.UUID(int=255).bytes], pa.uuid()), [str(uuid.UUID(int=255))]),
    ],
)
def test_unusual_ids_survive(column, ids):
    assert IdColumn.from_raw(column, "user").raw().tolist() == ids


@pytest.mark.parametrize(
    "column",
    [
        [1, None],
        ["a", ""],
        ["a", np.nan],
        [1, (2, 3)],
        np.array([1, np.nan]),
        np.array([1, 2.0**53]),
        np.array([1, 2.0**24], np.float32),
        np.array(["2024", "NaT"], "M8[Y]"),
        np.ma.array([1, 2], mask=[0, 1]),
        pd.array([1, None]),
        pd.Categorical(["a", None]),
        pl.Series(["a", None]),
        pa.DictionaryArray.from_arrays([0, 1], ["a", None]),
    ],
)
def test_missing_and_inexact_ids_are_refused_with_their_row(column):
    with pytest.raises(ValueError, match="the user id in row 1"):
        IdColumn.from_raw(column, "user")


ANY_ID = st.integers(-3, 3) | st.integers() | st.text("07a-é", min_size=1, max_size=3)


@given(st.lists(ANY_ID, min_size=1, max_size=40), st.lists(ANY_ID, min_size=1, max_size=40))
def test_lookups_agree_with_comparing_text(known, asked):
    index = IdColumn.from_raw(known, "user").index
    position = {str(id_): code for code, id_ in enumerate(index.ids)}
    assert set(position) == set(map(str, known))
    expected = [position.get(str(id_), -1) for id_ in asked]
    assert index.codes(asked).tolist() == [index.code(id_) for id_ in asked] == expected
    other = IdColumn.from_raw(asked, "user").index
    both, *codes = index.union(other)
    assert sorted(map(str, both.ids)) == sorted(set(map(str, known + asked)))
    assert both.ids.tolist() == sorted(both.ids)
    for part, its_codes in zip((index, other), codes, strict=True):
        assert list(map(str, both.ids[its_codes])) == list(map(str, part.ids))
