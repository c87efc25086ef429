"""How implicit ALS weighs cells and penalises rows."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from matfac.data.recency import decay
from matfac.runtime.sparse import Csr
from matfac.runtime.stored import Stored
from matfac.solvers.scaling import row_moments

STRENGTHS = {"log": np.log1p, "linear": np.array, "binary": np.ones_like}
# Beside a greater confidence, the squares in a row's normal equations overflow float32.
_MAX_CONFIDENCE = 1e15


@dataclass(frozen=True)
class Weighting(Stored):
    """c = 1 + alpha·f(value)·2^(-age / half_life), and a row pays reg·(Σ c)^reg_exponent."""

    confidence: str
    alpha: float
    reg: float
    reg_exponent: float
    half_life: float | None

    def confidences(self, pairs: Csr, times: np.ndarray | None, now: float | None) -> Csr:
        """Return each pair's c. Pairs without times are current."""
        return self.from_strengths(strengths(pairs, self.confidence, self.half_life, times, now))

    def from_strengths(self, cells: Csr) -> Csr:
        """Turn the result of `strengths` into confidences, in place."""
        if (greatest := self.alpha * cells.greatest()) > _MAX_CONFIDENCE:
            raise ValueError(
                f"the greatest confidence is {greatest:.3g}, beyond the limit of"
                f' {_MAX_CONFIDENCE:g}; lower alpha or use confidence="log"'
            )
        return cells.mapped(self._raised)

    def _raised(self, values: np.ndarray) -> np.ndarray:
        values *= np.float32(self.alpha)
        values += 1
        return values

    def penalties(self, confidences: Csr, n_threads: int) -> np.ndarray:
        unobserved = confidences.n_columns - confidences.row_counts()
        weights = unobserved + row_moments(confidences, n_threads)[:, 0]
        return (self.reg * weights**self.reg_exponent).astype(np.float32)


def strengths(
    pairs: Csr,
    confidence: str,
    half_life: float | None,
    times: np.ndarray | None,
    now: float | None,
) -> Csr:
    """Return f(value)·2^(-age / half_life) for each pair, in a new array."""
    cells = pairs.mapped(STRENGTHS[confidence])  # type: ignore[arg-type]
    if half_life is None or times is None:
        return cells
    return cells.mapped(functools.partial(_faded, half_life, now), times)


def _faded(
    half_life: float, now: float | None, values: np.ndarray, times: np.ndarray
) -> np.ndarray:
    values *= decay(times, half_life, now)
    return values
