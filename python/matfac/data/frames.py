"""Picking the columns of events from a pandas, polars or Arrow table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from matfac.data.columns import as_column
from matfac.data.roles import EARLIEST_EPOCH, find_roles


def is_frame(data: Any) -> bool:
    return hasattr(type(data), "collect") or hasattr(data, "columns")


def frame_columns(frame: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return each role's column, by the rules of `find_roles`."""
    if not is_frame(frame):
        raise ValueError(f"expected a pandas, polars or Arrow table, not {type(frame).__name__}")
    if hasattr(type(frame), "collect"):  # a lazy polars frame
        frame = frame.collect()
    if hasattr(frame, "iloc") and any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # groupby leaves the ids in the index
    names = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)

    def column(at: int) -> Any:
        return frame.iloc[:, at] if hasattr(frame, "iloc") else frame[names[at]]

    def kind_of(at: int) -> str:
        first = np.asarray(as_column(column(at)[:100], str(names[at])))
        if first.dtype.kind in "biuf":
            return "time" if (first >= EARLIEST_EPOCH).all() else "number"
        return "time" if first.dtype.kind == "M" else "text"

    return {role: column(at) for role, at in find_roles(names, given, kind_of).items()}
