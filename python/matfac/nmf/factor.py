"""One factor of X ≈ W·H, held as rows: W itself, or the transpose of H."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from matfac.runtime import products
from matfac.runtime.memory import padded
from matfac.runtime.native import core


class Penalty(NamedTuple):
    """l1·Σw + ½·l2·Σw²"""

    l1: float = 0.0
    l2: float = 0.0

    def in_units(self, factor_unit: float, loss_unit: float) -> tuple[float, float]:
        ratio = factor_unit / loss_unit if self.l1 or self.l2 else 0.0
        return self.l1 * ratio, self.l2 * factor_unit * ratio


@dataclass(eq=False)
class Factor:
    """Padded `rows` of `rank` values, whose first `held` stay fixed, paying l1·Σw + ½·l2·Σw².

    With momentum, `rows` extrapolates beyond the last plain update, which is kept in `plain`.
    """

    rows: np.ndarray
    rank: int
    n_threads: int
    l1: float = 0.0
    l2: float = 0.0
    held: int = 0
    plain: np.ndarray | None = None

    @property
    def kernels(self) -> Any:
        return core.nmf_float32 if self.rows.dtype == np.float32 else core.nmf_float64

    @functools.cached_property
    def gram(self) -> np.ndarray:
        return products.gram(self.rows, self.n_threads)

    @functools.cached_property
    def column_sums(self) -> np.ndarray:
        """A matrix of one row."""
        ones = np.ones((len(self.rows), 1), self.rows.dtype)
        return products.transposed_times(ones, self.rows, self.n_threads)

    @functools.cached_property
    def transposed(self) -> np.ndarray:
        return padded(self.rows[:, : self.rank].T)

    def note_change(self) -> None:
        for derived in ("gram", "column_sums", "transposed"):
            vars(self).pop(derived, None)

    def penalty(self) -> float:
        linear = self.l1 and self.l1 * self.column_sums.sum(dtype=float)
        return float(linear + (self.l2 and self.l2 * self.gram.trace(dtype=float) / 2))
