"""Events with raw ids."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from matfac.data.columns import as_seconds, read_times, read_values
from matfac.data.frames import frame_columns, is_frame
from matfac.data.ids import IdColumn, IdIndex
from matfac.runtime.memory import require_memory
from matfac.runtime.sparse import checked_sparse

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Events, each with a user, an item and optionally a value and a time, in their given order.

    Build one with `from_arrays`, `from_frame`, `from_sparse` or `matfac.read_interactions`. Like a
    SciPy matrix it may share memory with its input, which it never modifies.
    """

    users: IdColumn
    items: IdColumn
    values: np.ndarray | None = None
    times: np.ndarray | None = None

    def __post_init__(self) -> None:
        columns = {"items": self.items.keys, "values": self.values, "times": self.times}
        for name, column in columns.items():
            if column is not None and len(column) != len(self):
                raise ValueError(f"there are {len(self):,} users but {len(column):,} {name}")
        if not len(self):
            raise ValueError("there are no events: the input is empty")

    @classmethod
    def from_arrays(
        cls, users: Any, items: Any, values: Any = None, times: Any = None
    ) -> Interactions:
        """Take columns of one length. Ids are integers or text; times are numbers or dates."""
        return cls(
            IdColumn.from_raw(users, "user"),
            IdColumn.from_raw(items, "item"),
            None if values is None else read_values(values),
            None if times is None else read_times(times),
        )

    @classmethod
    def from_frame(
        cls, frame: Any, user: Any = None, item: Any = None, value: Any = None, time: Any = None
    ) -> Interactions:
        """Take a pandas, polars or Arrow table.

        A column that is not named is found by its usual names; False leaves out the value or time.
        """
        columns = frame_columns(frame, {"user": user, "item": item, "value": value, "time": time})
        return cls.from_arrays(**{f"{role}s": column for role, column in columns.items()})

    @classmethod
    def from_sparse(cls, matrix: Any) -> Interactions:
        """Take the stored cells of a SciPy matrix. Every row and column number is an id."""
        require_memory(16 * sum(matrix.shape), f"a sparse matrix of shape {matrix.shape}")
        cells = checked_sparse(matrix).tocoo(copy=False)
        users, items = (
            IdColumn(
                IdIndex(np.arange(size, dtype=np.int64)), np.require(codes, np.int32, ["C", "A"])
            )
            for codes, size in zip((cells.row, cells.col), cells.shape, strict=True)
        )
        try:
            values = read_values(cells.data)
        except ValueError as error:
            if cells.dtype.kind != "f" or (is_finite := np.isfinite(cells.data)).all():
                raise
            at = is_finite.argmin()
            cause = "NaN" if np.isnan(cells.data[at]) else "infinite"
            raise ValueError(
                f"the value in row {cells.row[at]}, column {cells.col[at]} is {cause}"
            ) from error
        return cls(users, items, values)

    def __len__(self) -> int:
        return len(self.users.keys)

    def __repr__(self) -> str:
        return f"Interactions({len(self):,} events, {self.n_users:,} users, {self.n_items:,} items)"

    @property
    def n_users(self) -> int:
        return len(self.users.index)

    @property
    def n_items(self) -> int:
        return len(self.items.index)

    def seconds(self) -> np.ndarray | None:
        """Return the times as float64, dates counting seconds since 1970."""
        return None if self.times is None else as_seconds(self.times)

    def take(self, rows: np.ndarray) -> Interactions:
        """Return the events at these positions, or where this mask is true."""
        values, times = (None if part is None else part[rows] for part in (self.values, self.times))
        return Interactions(self.users.take(rows), self.items.take(rows), values, times)

    def numbered_by(self, users: IdIndex, items: IdIndex, n_threads: int) -> Interactions:
        """Return the same events in the codes of two indexes that hold all their ids."""
        return Interactions(
            IdColumn(users, self.users.codes_in(users, n_threads)),
            IdColumn(items, self.items.codes_in(items, n_threads)),
            self.values,
            self.times,
        )

    def to_frame(self) -> pd.DataFrame:
        """Return the columns user, item and, if present, value and time."""
        import pandas as pd

        columns = {"value": self.values, "time": self.times}
        present = {name: column for name, column in columns.items() if column is not None}
        return pd.DataFrame({"user": self.users.raw(), "item": self.items.raw(), **present})


def as_interactions(data: Any) -> Interactions:
    """Accept whatever `fit` accepts."""
    if isinstance(data, Interactions):
        return data
    if hasattr(data, "tocoo"):
        return Interactions.from_sparse(data)
    if is_frame(data):
        return Interactions.from_frame(data)
    raise ValueError(
        f"expected Interactions, a data frame or a SciPy sparse matrix, not {type(data).__name__};"
        " read_interactions reads a file and Interactions.from_arrays takes columns"
    )
