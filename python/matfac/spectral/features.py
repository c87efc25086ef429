"""A data matrix with the summary of its features, in units that are safe to square."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.products import Matrix, Operator, values_of
from matfac.runtime.sparse import Csr


@dataclass(eq=False)
class Features:
    """The data over `unit`, and each column's mean and sum of squared deviations in that unit."""

    matrix: Operator
    means: np.ndarray
    scatters: np.ndarray
    unit: float

    @classmethod
    def measure(cls, cells: Matrix, n_threads: int) -> Features:
        """Summarise the columns. If a cell is not finite, neither is its column's mean.

        The solvers meet fourth powers of the data, so very large or small data is rescaled by a
        power of two, which is exact.
        """
        matrix, summary = Operator(cells, n_threads), np.empty((3, cells.shape[1]))
        if isinstance(matrix.matrix, Csr):
            core.summarise_rows(matrix.sparse_transpose, summary, n_threads)
        else:
            core.summarise_columns(matrix.matrix, summary, n_threads)
        means, scatters, peaks = summary
        exponent = int(np.frexp(peaks.max())[1])
        if abs(exponent) <= np.finfo(matrix.dtype).maxexp // 10:
            return cls(matrix, means, scatters, 1.0)
        values = np.ldexp(values_of(cells), 1 - exponent)
        scaled = cls.measure(
            cells.with_values(values) if isinstance(cells, Csr) else values, n_threads
        )
        scaled.unit = 2.0 ** (exponent - 1)
        return scaled

    def rounding(self) -> float:
        """The largest singular value that rounding the cells could explain."""
        squares = self.scatters.sum() + self.matrix.shape[0] * np.sum(self.means**2)
        return 8 * float(np.finfo(self.matrix.dtype).eps) * float(np.sqrt(squares))
