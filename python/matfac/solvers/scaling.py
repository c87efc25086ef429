"""The units that rating models train in."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.data.history import History
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot


@functools.singledispatch  # a cluster adds its own kind of matrix
def row_moments(pairs: Csr, n_threads: int) -> np.ndarray:
    """Return each row's sum, sum of squares, least and greatest value."""
    moments = np.empty((pairs.shape[0], 4))
    core.row_moments(pairs, moments, n_threads)
    return moments


@dataclass(frozen=True)
class Scaling:
    """Training sees (value - offset) / scale. The rest describes the values as they came."""

    offset: float
    scale: float
    mean: float
    low: float
    high: float

    @classmethod
    def measure(cls, pairs: Csr, n_threads: int, centre: bool = True) -> Scaling:
        return cls.from_moments(row_moments(pairs, n_threads), pairs.size, centre)

    @classmethod
    def from_moments(cls, moments: np.ndarray, count: int, centre: bool = True) -> Scaling:
        low, high = float(moments[:, 2].min()), float(moments[:, 3].max())
        mean = float(moments[:, 0].sum() / count)
        variance = float(moments[:, 1].sum() / count) - mean**2
        # A spread below float32's resolution is rounding; constant data takes its own size.
        scale = math.sqrt(max(variance, (1e-7 * mean) ** 2)) if low < high else abs(mean) or 1.0
        return cls(mean if centre else 0.0, scale, mean, low, high)

    def standardise(self, pairs: Csr) -> Csr:
        return pairs.mapped(self._standardised)

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        values = values - np.float32(self.offset)
        values /= np.float32(self.scale)
        return values

    def unscale(self, side: Side) -> Side:
        """Turn standardised rows into rows in the data's units."""
        return Side(
            np.multiply(side.biases, self.scale, dtype=np.float32),
            np.multiply(side.factors, math.sqrt(self.scale), dtype=np.float32),
        )

    def snapshot(
        self, history: History, users: Side, items: Side, fold_in: FoldIn | None, **terms: Any
    ) -> Snapshot:
        """Make a model of standardised rows."""
        return self.wrap(history, self.unscale(users), self.unscale(items), fold_in, **terms)

    def wrap(
        self, history: History, users: Side, items: Side, fold_in: FoldIn | None, **terms: Any
    ) -> Snapshot:
        """Make a model of rows that are already in the data's units."""
        units: dict[str, Any] = {
            "offset": self.offset,
            "scale": self.scale,
            "value_range": (self.low, self.high),
        }
        return Snapshot(history, users, items, fold_in, **(units | terms))
