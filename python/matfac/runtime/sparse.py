"""The sparse matrix that the core reads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from matfac.runtime.native import core
from matfac.runtime.stored import Stored

MAX_SIDE = 2**31 - 1


@dataclass(frozen=True, eq=False)
class Csr(Stored):
    """Compressed rows: int64 `offsets`, int32 `columns` ascending in each row, float `values`."""

    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    n_columns: int

    @classmethod
    def empty(cls, shape: tuple[int, int], size: int, dtype: npt.DTypeLike = np.float32) -> Csr:
        """Allocate the arrays for the core to fill."""
        offsets = np.zeros(shape[0] + 1, np.int64)
        return Csr(offsets, np.empty(size, np.int32), np.empty(size, dtype), shape[1])

    @classmethod
    def from_scipy(cls, matrix: Any, dtype: npt.DTypeLike) -> Csr:
        """Check a SciPy sparse matrix and view or copy it, with repeated cells added up."""
        matrix = checked_sparse(matrix).tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.astype(dtype, copy=True)
            matrix.sum_duplicates()
        return Csr(
            np.ascontiguousarray(matrix.indptr, np.int64),
            np.ascontiguousarray(matrix.indices[: matrix.nnz], np.int32),
            np.ascontiguousarray(matrix.data[: matrix.nnz], dtype),
            matrix.shape[1],
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.n_columns

    @property
    def size(self) -> int:
        return len(self.columns)

    def row_counts(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    def column_counts(self, n_threads: int = 1) -> np.ndarray:
        counts = np.zeros(self.n_columns, np.int64)
        core.count_codes(self.columns, counts, n_threads)
        return counts

    def column_sums(self) -> np.ndarray:
        return np.bincount(self.columns, self.values, self.n_columns)

    def rows(self) -> np.ndarray:
        """Return the row of each entry."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.row_counts())

    def take_rows(self, rows: np.ndarray) -> Csr:
        counts = self.offsets[rows + 1] - self.offsets[rows]
        offsets = np.concatenate([[0], np.cumsum(counts)])
        source = np.repeat(self.offsets[rows] - offsets[:-1], counts) + np.arange(offsets[-1])
        return Csr(offsets, self.columns[source], self.values[source], self.n_columns)

    def row(self, index: int) -> Csr:
        """Return a view of one row."""
        start, end = self.offsets[index : index + 2].tolist()
        offsets = np.array([0, end - start], np.int64)
        return Csr(offsets, self.columns[start:end], self.values[start:end], self.n_columns)

    def find(self, rows: np.ndarray, columns: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Return the position of each (row, column) among float32 entries, or -1."""
        positions = np.empty(len(rows), np.int64)
        core.find_cells(self, rows.astype(np.int32, copy=False), columns, positions, n_threads)
        return positions

    def with_values(self, values: np.ndarray) -> Csr:
        return Csr(self.offsets, self.columns, values, self.n_columns)

    def mapped(self, function: Callable[..., np.ndarray], *per_entry: np.ndarray) -> Csr:
        """Replace the values by function(values, *per_entry), which works entry by entry."""
        return self.with_values(function(self.values, *per_entry))

    def greatest(self) -> float:
        """Return the greatest value, and at least zero."""
        return float(self.values.max(initial=0))

    def transpose(self, n_threads: int) -> Csr:
        result = Csr.empty(self.shape[::-1], self.size, self.values.dtype)
        core.transpose(self, result, n_threads)
        return result

    def to_scipy(self) -> Any:
        import scipy.sparse

        # With wider offsets than columns, SciPy would copy the columns.
        offsets = self.offsets.astype(np.int32) if self.size < 2**31 else self.offsets
        return scipy.sparse.csr_array((self.values, self.columns, offsets), self.shape)

    def check_loaded(self) -> None:
        _check_compressed(self.offsets, self.columns, self.values, self.shape)


def checked_sparse(matrix: Any) -> Any:
    """Return a new CSR, CSC or COO matrix on the same arrays, or raise if they are malformed.

    SciPy's own conversions trust the arrays, so this comes before any of them.
    """
    if matrix.ndim != 2 or max(matrix.shape) > MAX_SIDE:
        raise ValueError(
            f"a sparse matrix must have two sides of at most {MAX_SIDE:,}, not {matrix.shape}"
        )
    if matrix.format in ("csr", "csc"):
        shape = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
        _check_compressed(matrix.indptr, matrix.indices, matrix.data, shape)
        return type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    if matrix.format == "bsr":
        matrix.copy().check_format(full_check=True)
    cells = matrix.tocoo()
    try:
        return type(cells)((cells.data, (cells.row, cells.col)), cells.shape)  # checks the indices
    except ValueError as error:
        raise ValueError(f"malformed sparse matrix: {error}") from None


def _check_compressed(
    offsets: np.ndarray, indices: np.ndarray, values: np.ndarray, shape: tuple[int, int]
) -> None:
    if len(offsets) != shape[0] + 1 or offsets[0] != 0 or (np.diff(offsets) < 0).any():
        raise ValueError("malformed sparse matrix: indptr must rise from 0, one step for each row")
    if len(indices) != len(values) or offsets[-1] > len(indices):
        raise ValueError("malformed sparse matrix: indptr, indices and data disagree in length")
    used = indices[: offsets[-1]]
    if len(used) and (used.min() < 0 or used.max() >= shape[1]):
        raise ValueError(f"malformed sparse matrix: an index lies outside 0 to {shape[1] - 1}")
