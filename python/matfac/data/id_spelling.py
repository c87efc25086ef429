"""The rule that ids are equal when their text is, for columns of any type."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from matfac.data.columns import RowError, as_column, is_ready
from matfac.runtime.arrow import from_numpy, is_arrow, text_array, to_numpy

_PLAIN_INTEGER = r"(0|-?[1-9][0-9]{0,18})"
_INTEGERS = int, np.signedinteger


def read_ids(column: Any, name: str) -> Any:
    """Return NumPy int32 or int64 ids, or else Arrow text, which may be dictionary-encoded."""
    if is_ready(column, (np.int32, np.int64)):
        return column
    array = as_column(column, f"{name} id")
    if is_arrow(array):
        array = _from_arrow(array, name)
    if is_arrow(array):
        return array
    kind = array.dtype.kind
    if kind == "f":
        return _from_floats(array, name)
    if kind == "i" or (kind == "u" and array.max(initial=0) < 2**63):
        return np.require(
            array, np.int32 if np.can_cast(array.dtype, np.int32) else np.int64, ["C", "A"]
        )
    return _from_objects(array, name)


def as_text(ids: Any) -> Any:
    """Spell NumPy or Arrow ids as Arrow text."""
    import pyarrow as pa

    return (ids if is_arrow(ids) else from_numpy(ids)).cast(pa.large_string())


def parse_integers(text: Any, suffix: str = "") -> tuple[np.ndarray, np.ndarray]:
    """Return the int64 that each text spells plainly before `suffix`, and which ones do so."""
    import pyarrow as pa
    import pyarrow.compute as pc

    zero, largest, smallest = as_text(np.array([0, 2**63 - 1, -(2**63)]))
    is_plain = pc.match_substring_regex(text, f"^{_PLAIN_INTEGER}{suffix}$")
    digits = pc.replace_substring_regex(text, f"{suffix}$", "") if suffix else text
    size = pc.ascii_ltrim(digits, "-")
    is_short = pc.less(pc.binary_length(size), pc.binary_length(largest))
    fits = pc.or_(pc.or_(is_short, pc.less_equal(size, largest)), pc.equal(digits, smallest))
    is_plain = pc.and_(is_plain, fits)
    return to_numpy(pc.if_else(is_plain, digits, zero).cast(pa.int64())), to_numpy(is_plain)


def as_integer(raw_id: Any) -> int | None:
    """Return one id as an int64, if it is one or plainly spells one."""
    is_plain = isinstance(raw_id, _INTEGERS) or (
        isinstance(raw_id, str) and re.fullmatch(_PLAIN_INTEGER, raw_id)
    )
    return number if is_plain and -(2**63) <= (number := int(raw_id)) < 2**63 else None


def integers_if_all_plain(text: Any) -> np.ndarray | None:
    """Return int64 ids if all are spelled like 196, or all like 196.0."""
    for suffix in ("", r"\.0"):
        if parse_integers(text[:1], suffix)[1].all():
            integers, is_plain = parse_integers(text, suffix)
            if is_plain.all():
                return integers
    return None


def _from_arrow(array: Any, name: str) -> Any:
    import pyarrow as pa

    if array.null_count:
        raise RowError(f"the {name} id", to_numpy(array.is_null()).argmax(), "is missing")
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return array
    if pa.types.is_string_view(kind):
        if kind == array.type:
            return as_text(array)
        array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
        return pa.DictionaryArray.from_arrays(array.indices, as_text(array.dictionary))
    if isinstance(kind, pa.BaseExtensionType):  # such as UUIDs, which NumPy would get as bytes
        return np.array(array.to_pylist(), object)
    return to_numpy(array.cast(kind))


def _from_floats(array: np.ndarray, name: str) -> Any:
    exact_below = 2.0 ** (np.finfo(array.dtype).nmant + 1)
    if (bad := ~(np.abs(array) < exact_below)).any():
        value = array[bad][0]
        cause = "missing (NaN)" if np.isnan(value) else f"{value}, too large for an exact float"
        raise RowError(f"the {name} id", bad.argmax(), f"is {cause}")
    integers = array.astype(np.int64)
    if (is_whole := integers == array).all():
        return integers
    return as_text(np.where(is_whole, integers.astype(str), array.astype(str)))


def _from_objects(array: np.ndarray, name: str) -> Any:
    if array.dtype.kind in "Mm" and np.isnat(array).any():
        raise RowError(f"the {name} id", np.isnat(array).argmax(), "is missing")
    objects = array.astype(str if array.dtype.kind in "Mm" else object).tolist()
    if set(map(type, objects)) - {str}:
        objects = [_spell(value, name, row) for row, value in enumerate(objects)]
    return text_array(objects)


def _spell(value: Any, name: str, row: int) -> str:
    """Spell one id of a column that mixes types."""
    import pandas as pd

    subject = f"the {name} id"
    if isinstance(value, list | tuple | dict | set | np.ndarray):
        raise RowError(subject, row, f"must be a number or text, not {value!r}")
    if pd.isna(value):
        raise RowError(subject, row, "is missing")
    if isinstance(value, float | np.floating):
        if not abs(float(value)) < 2.0 ** (np.finfo(np.result_type(value)).nmant + 1):
            raise RowError(subject, row, f"is {value}, too large for an exact float")
        return str(int(value) if value.is_integer() else value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
