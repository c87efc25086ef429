"""Check the value and time columns of events, whatever kind of array they come in."""

from __future__ import annotations

import datetime
from collections.abc import Iterable
from typing import Any

import numpy as np

from matfac.runtime.arrow import is_arrow, to_numpy

# Training is in float32, which must also hold sums and products of values.
MAX_VALUE = 1e30


class RowError(ValueError):
    """A bad cell. A reader that knows the row's place in a file rephrases it from the parts."""

    def __init__(self, subject: str, row: Any, cause: str) -> None:
        super().__init__(subject, row, cause)
        self.subject, self.row, self.cause = subject, int(row), cause

    def __str__(self) -> str:
        return f"{self.subject} in row {self.row} {self.cause}"

    def at(self, row: Any) -> RowError:
        return RowError(self.subject, row, self.cause)


def is_ready(column: Any, dtypes: tuple[type, ...]) -> bool:
    """Whether the core could read this column as it is, so that only its range is in doubt."""
    is_vector = type(column) is np.ndarray and column.ndim == 1
    return (
        is_vector and column.dtype in dtypes and column.flags.c_contiguous and column.flags.aligned
    )


def as_column(column: Any, name: str) -> Any:
    """Return a one-dimensional NumPy or Arrow array, without copying where one is at hand."""
    if hasattr(type(column), "columns"):  # iterating over a frame gives its columns' names
        raise ValueError(f"the {name} column is a table; pick one of its columns")
    if hasattr(column, "to_arrow"):  # polars
        return column.to_arrow()
    if is_arrow(column):
        return column
    if (
        hasattr(column, "dtype")
        and not isinstance(column.dtype, np.dtype)
        and hasattr(column, "isna")
    ):
        import pyarrow as pa

        return pa.array(column)  # pandas' own types: text, categories, nullable numbers
    if hasattr(column, "mask") and np.ma.is_masked(column):
        raise RowError(f"the {name}", np.ma.getmaskarray(column).argmax(), "is masked")
    array = np.asarray(column) if hasattr(column, "dtype") else _from_sequence(column)
    if array.ndim != 1:
        raise ValueError(f"the {name} column must have one dimension, not shape {array.shape}")
    return array


def _from_sequence(column: Any) -> np.ndarray:
    # NumPy would spell numbers as text beside a string, and round huge integers to floats.
    is_single = isinstance(column, str | bytes) or not isinstance(column, Iterable)
    array = np.array(column if is_single else list(column), object)
    kinds = set(map(type, array.flat))
    is_uniform = len(kinds) == 1 and issubclass(next(iter(kinds)), int | float | np.number)
    typed = np.array(array.tolist()) if is_uniform else array
    return array if kinds == {int} and typed.dtype.kind == "f" else typed


def read_values(column: Any) -> np.ndarray:
    """Return finite values, as float32 where that is exact for their type and else as float64."""
    values = column if is_ready(column, (np.float32, np.float64)) else _as_floats(column)
    _check_range(values, "value", MAX_VALUE)
    return values


def _as_floats(column: Any) -> np.ndarray:
    array = _as_numpy(column, "value")
    if array.dtype.kind in "OUT":
        array = _parse_numbers(array, "value")
    if array.dtype.kind not in "biuf":
        raise ValueError(f"values must be real numbers, not {array.dtype}")
    is_narrow = np.can_cast(array.dtype, np.float32)
    return np.require(array, np.float32 if is_narrow else np.float64, ["C", "A"])


def read_times(column: Any) -> np.ndarray:
    """Return times as numbers or datetime64 (UTC); text must be ISO 8601."""
    array = _as_numpy(column, "time")
    if array.dtype.kind in "OUT":
        array = _parse_times(array)
    if array.dtype.kind == "M":
        if np.isnat(array).any():
            raise RowError("the time", np.isnat(array).argmax(), "is missing")
    elif array.dtype.kind in "iuf":
        _check_range(array, "time", np.finfo(np.float64).max)
    else:
        raise ValueError(f"times must be numbers or dates, not {array.dtype}")
    return array


def as_seconds(times: np.ndarray) -> np.ndarray:
    """Return float64 times: dates as seconds since 1970, numbers as they are."""
    if times.dtype.kind == "M":
        return (times.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return np.require(times, np.float64, ["C", "A"])


def _as_numpy(column: Any, name: str) -> np.ndarray:
    array = as_column(column, name)
    if not is_arrow(array):
        return array
    if array.null_count:
        raise RowError(f"the {name}", to_numpy(array.is_null()).argmax(), "is missing or NaN")
    return to_numpy(array)


def _parse_numbers(array: np.ndarray, name: str) -> np.ndarray:
    import pandas as pd

    numbers = np.asarray(pd.to_numeric(array.astype(object), errors="coerce"))
    if (bad := np.isnan(numbers)).any():
        raise RowError(f"the {name}", bad.argmax(), f"is not a number: {array[bad].tolist()[0]!r}")
    return numbers


def _parse_times(array: np.ndarray) -> np.ndarray:
    import pandas as pd

    first = array[0] if len(array) else 0
    is_number = str(first).replace(".", "", 1).isdigit()
    if is_number or not isinstance(first, str | datetime.date | np.datetime64):
        return _parse_numbers(array, "time")
    dates = pd.to_datetime(array.astype(object), format="ISO8601", utc=True, errors="coerce")
    if (bad := dates.isna()).any():
        raise RowError("the time", bad.argmax(), f"is not an ISO date: {array[bad].tolist()[0]!r}")
    return dates.tz_localize(None).to_numpy()


def _check_range(array: np.ndarray, name: str, limit: float) -> None:
    if len(array) and not (float(array.min()) >= -limit and float(array.max()) <= limit):
        row = int(np.argmin(np.abs(array.astype(np.float64)) <= limit))
        value = array[row]
        cause = f"{value:g}, beyond the limit of {limit:g}"
        cause = "NaN" if np.isnan(value) else "infinite" if np.isinf(value) else cause
        raise RowError(f"the {name}", row, f"is {cause}")
