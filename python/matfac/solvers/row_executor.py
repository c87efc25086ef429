"""Where the half-sweeps of ALS run. This executor uses the threads of one process."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.solvers.rows import RowProblem, Way, half_sweep


@dataclass
class RowExecutor:
    n_threads: int

    def half_sweep(self, problem: RowProblem, rows: np.ndarray, way: Way) -> np.ndarray:
        """Move `rows` in place, and return each one's objective."""
        return half_sweep(problem, rows, way, self.n_threads)

    def times(self, cells: Csr, fixed: np.ndarray, rows: np.ndarray) -> None:
        """Set `rows` to cells @ fixed."""
        times(cells, fixed, self.n_threads, out=rows)
