"""The settings of implicit ALS that suit a log, from its size and density."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matfac.data.history import History
from matfac.runtime.sparse import Csr
from matfac.solvers.scaling import row_moments

# Below this effective density a log has many small communities, each of which needs factors.
_SCATTERED = 0.02


@dataclass(eq=False)
class LogShape:
    """A history, and each pair's f(value). Ids without pairs do not count."""

    history: History
    strengths: Csr
    n_threads: int

    @cached_property
    def counts(self) -> tuple[np.ndarray, np.ndarray]:
        return self.history.user_counts, self.history.pairs.column_counts(self.n_threads)

    @cached_property
    def sides(self) -> list[int]:
        return [int(np.count_nonzero(counts)) for counts in self.counts]

    @cached_property
    def density(self) -> float:
        return self.strengths.size / math.prod(self.sides)

    @cached_property
    def effective_density(self) -> float:
        """The density where the pairs are: a side of counts n has (Σn)² / Σn² effective rows."""
        size = self.strengths.size
        rows = [size**2 / np.square(counts, dtype=float).sum() for counts in self.counts]
        return min(size / float(math.prod(rows)), 1.0)

    @cached_property
    def mean_strength(self) -> float:
        total = row_moments(self.strengths, self.n_threads)[:, 0].sum()
        return max(float(total) / self.strengths.size, 1e-30)

    def rank(self) -> int:
        return min(256 if self.effective_density < _SCATTERED else 128, *self.sides)

    def alpha(self) -> float:
        """Give the observed cells an extra weight of 0.4·density^0.3 times that of all cells."""
        return 0.4 * self.density**-0.7 / self.mean_strength

    def reg(self, alpha: float, reg_exponent: float) -> float:
        """Penalise an average row by a share of the singular value that noise alone would reach.

        The penalty removes factors weaker than itself. Random cells of weight w and density d in an
        m by n matrix have singular values up to w·√d·(√m + √n).
        """
        weight = alpha * self.mean_strength
        noise = max(weight, 1) * math.sqrt(self.density) * sum(map(math.sqrt, self.sides))
        share = 0.72 * self.effective_density**0.22
        row_weight = math.sqrt(math.prod(self.strengths.shape)) * (1 + weight * self.density)
        return share * noise / row_weight**reg_exponent
