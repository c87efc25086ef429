"""How a Gaussian conditional is drawn from, and the sampled way to solve rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from matfac.runtime.native import core
from matfac.solvers.rows import RowProblem, RowSolution


class Draw(NamedTuple):
    """new = mean - reflection · (old - mean) + noise · deviation · z, with z keyed by `seed`."""

    reflection: float
    noise: float
    seed: int

    @classmethod
    def overrelaxed(cls, reflection: float, rng: np.random.Generator) -> Draw:
        """Return a draw that leaves the conditional invariant (Adler 1981)."""
        return cls(reflection, (1 - reflection**2) ** 0.5, int(rng.integers(2**63)))


class SampledRows(NamedTuple):
    """Draw each coordinate in turn, from the density exp(-objective / (2 · the row's penalty)).

    A cell weighs `column_weights[its column]`, and a row's loss is its weighted squared error. The
    conditional means and variances go to `centres` and `variances`, which are shaped like the rows,
    and each cell's target minus its prediction to `residuals`. The last two may be None.
    """

    draw: Draw
    column_weights: np.ndarray
    centres: np.ndarray
    variances: np.ndarray | None = None
    residuals: np.ndarray | None = None

    def __call__(self, problem: RowProblem, solution: RowSolution, n_threads: int) -> None:
        core.draw_rows(problem, solution, self, n_threads)
