"""Turn a frame of numeric, categorical and multi-label features into a sparse design matrix."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from matfac.data.ids import IdColumn
from matfac.runtime.stored import Stored

if TYPE_CHECKING:
    import pandas as pd

# A numeric column with more distinct values than this is cut at its deciles.
_MAX_LEVELS = 32


class Encoding(Stored, abc.ABC):
    """Some columns of the design matrix, made from one feature. A missing value makes zeros."""

    feature: str

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def entries(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the rows, columns and values of the non-zeros."""


@dataclass(frozen=True, eq=False)
class Slope(Encoding):
    """A number, held to the range seen in training and standardised."""

    feature: str
    low: float
    high: float
    mean: float
    deviation: float

    def __len__(self) -> int:
        return 1

    def entries(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, numbers = _numbers(column)
        values = (numbers.clip(self.low, self.high) - self.mean) / self.deviation
        return rows, np.zeros_like(rows), values


@dataclass(frozen=True, eq=False)
class Steps(Encoding):
    """The interval that a number lies in, for effects that are not linear."""

    feature: str
    edges: np.ndarray

    def __len__(self) -> int:
        return len(self.edges) + 1

    def entries(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, numbers = _numbers(column)
        return rows, self.edges.searchsorted(numbers), np.ones(len(rows))


@dataclass(frozen=True, eq=False)
class Labels(Encoding):
    """One category or several. Each of a row's n known labels has the value 1 / sqrt(n)."""

    feature: str
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    def entries(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        import pandas as pd

        labels = _labels(column)
        codes = pd.Index(self.labels).get_indexer(labels)
        rows = labels.index.to_numpy(np.int64)[codes >= 0]
        return rows, codes[codes >= 0], np.bincount(rows)[rows] ** -0.5


@dataclass(frozen=True, eq=False)
class FeatureEncoder(Stored):
    encodings: list[Encoding]

    @classmethod
    def fit(cls, frame: pd.DataFrame) -> FeatureEncoder:
        """Learn the encodings from a frame that `feature_ids` has accepted."""
        return cls([part for column in _columns(frame).values() for part in _encodings(column)])

    def sizes(self) -> list[int]:
        return [len(encoding) for encoding in self.encodings]

    def encode(self, frame: pd.DataFrame) -> Any:
        """Return a SciPy matrix with a row for each row of `frame`."""
        import scipy.sparse as sp

        columns = _columns(frame)
        blocks = [sp.coo_array((len(frame), 0))]
        for encoding in self.encodings:
            if encoding.feature not in columns:
                raise ValueError(f"the features lack {encoding.feature!r}, which training used")
            *cells, values = encoding.entries(columns[encoding.feature])
            blocks.append(sp.coo_array((values, tuple(cells)), (len(frame), len(encoding))))
        return sp.hstack(blocks, "csr", np.float32)


def feature_ids(frame: Any, side: str) -> IdColumn:
    """Check a frame of "user" or "item" features, and return the id of each of its rows."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise ValueError(
            f"{side}_features must be a pandas frame indexed by id, not {type(frame).__name__}"
        )
    if frame.empty:
        raise ValueError(f"{side}_features is empty")
    if frame.index.name is None and side in frame.columns:
        raise ValueError(f"{side}_features must be indexed by id: call set_index({side!r}) on it")
    ids = IdColumn.from_raw(frame.index.to_series(), f"{side}_features")
    if len(ids.index) < len(frame):
        repeated = ids.index.ids[np.bincount(ids.codes()).argmax()]
        raise ValueError(f"{side}_features has more than one row for the id {repeated}")
    return ids


def _columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    columns = {str(name): column.reset_index(drop=True) for name, column in frame.items()}
    if len(columns) < frame.shape[1]:
        raise ValueError("two feature columns have the same name")
    return columns


def _encodings(column: pd.Series) -> list[Encoding]:
    name, column = str(column.name), column.infer_objects()
    if column.dtype.kind not in "biufmM":
        counts = _labels(column).value_counts()
        # A label that one id alone carries says nothing about any other.
        shared = np.sort(counts.index[counts > 1].to_numpy(object))
        return [Labels(name, shared)] if len(shared) else []
    numbers = _numbers(column)[1]
    levels = np.unique(numbers)
    if len(levels) < 2:
        return []
    unit = np.abs(levels).max()  # keeps the squares of huge and tiny numbers in range
    moments = unit * np.mean(numbers / unit), unit * np.std(numbers / unit)
    slope = Slope(name, *map(float, [levels[0], levels[-1], *moments]))
    if len(levels) == 2:
        return [slope]
    if len(levels) > _MAX_LEVELS:
        return [slope, Steps(name, np.unique(np.quantile(numbers, np.arange(1, 10) / 10)))]
    return [slope, Steps(name, (levels[1:] + levels[:-1]) / 2)]


def _numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that have a value, and those values; dates count seconds since 1970."""
    import pandas as pd

    present = column.dropna().infer_objects()
    if present.dtype.kind == "M":
        present = pd.to_datetime(present, utc=True) - pd.Timestamp(0, tz="UTC")
    if present.dtype.kind == "m":
        present = present.dt.total_seconds()
    rows = present.index.to_numpy(np.int64)
    numbers = pd.to_numeric(present, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (bad := ~np.isfinite(numbers)).any():
        raise ValueError(
            f"the feature {column.name!r} in row {rows[bad][0]} is not a finite number:"
            f" {present[bad].iloc[0]}"
        )
    return rows, numbers


def _labels(column: pd.Series) -> pd.Series:
    """Return each distinct label of each row, as text, indexed by the row."""
    text = column.astype(object).explode().dropna().astype(str)
    labels = text.str.split("|").explode().astype(str).str.strip().rename("label")
    # pandas turns whole numbers into floats beside a missing value.
    labels = labels[labels != ""].str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return labels[~labels.reset_index().duplicated().to_numpy()]
