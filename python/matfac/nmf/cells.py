"""The matrix to factorize, with the weight of each cell."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from matfac.decomposition.base import as_matrix, check_cells
from matfac.runtime.memory import require_memory
from matfac.runtime.products import Matrix, Operator, dtype_of, values_of
from matfac.runtime.sparse import Csr


@dataclass(eq=False)
class Cells(Operator):
    """A non-negative matrix whose cells have `weights`, or else weight 1.

    A sparse matrix has a weight for each stored entry, and its other cells are zeros of weight 1.
    A missing cell has weight 0 and value 0.
    """

    weights: np.ndarray | None = None

    @property
    def weight_rows(self) -> np.ndarray | None:
        return None if self.weights is None else np.atleast_2d(self.weights)

    @functools.cached_property
    def most_weight(self) -> float:
        return 1.0 if self.weights is None else float(self.weights.max(initial=bool(self.sparse)))

    @functools.cached_property
    def mean(self) -> float:
        """The mean of the cells that are not missing."""
        missing = 0 if self.weights is None else np.count_nonzero(self.weights == 0)
        return float(values_of(self.matrix).sum()) / max(math.prod(self.shape) - missing, 1)

    @functools.cached_property
    def density(self) -> float:
        """About the share of cells that are not zero, the same however they are stored."""
        step = 1 + self.shape[0] // 256
        if isinstance(self.matrix, Csr):
            sample: Matrix = self.matrix.take_rows(np.arange(0, self.shape[0], step))
        else:
            sample = self.matrix[::step]
        return np.count_nonzero(values_of(sample)) / math.prod(sample.shape)

    @functools.cached_property
    def transposed(self) -> Cells:
        if isinstance(self.matrix, Csr):
            weights = self.weights
            if weights is not None:
                weights = self.matrix.with_values(weights).transpose(self.n_threads).values
            return Cells(self.sparse_transpose, self.n_threads, weights)
        require_memory(self.matrix.nbytes * (1 if self.weights is None else 2), "transposing X")
        weights = None if self.weights is None else self.weights.T.copy()
        return Cells(self.matrix.T, self.n_threads, weights)

    def with_values(self, values: np.ndarray) -> Cells:
        matrix = self.sparse.with_values(values) if self.sparse else values
        return Cells(matrix, self.n_threads, self.weights)

    def nonzero_shares(self) -> np.ndarray:
        """Return the share of each row's cells that are not zero, or that are stored."""
        if isinstance(self.matrix, Csr):
            return self.matrix.row_counts() / self.shape[1]
        return np.count_nonzero(self.matrix, axis=1) / self.shape[1]

    def weighted_rows(self) -> np.ndarray:
        """Mark the rows that have a weight other than 1."""
        assert self.weights is not None
        if self.sparse:
            return np.bincount(self.sparse.rows()[self.weights != 1], minlength=self.shape[0]) > 0
        return (self.weights != 1).any(axis=1)

    def take_rows(self, rows: np.ndarray, *, weighted: bool) -> Cells:
        assert self.weights is not None
        if isinstance(self.matrix, Csr):
            weights = self.matrix.with_values(self.weights).take_rows(rows).values
            return Cells(self.matrix.take_rows(rows), self.n_threads, weights if weighted else None)
        return Cells(self.matrix[rows], self.n_threads, self.weights[rows] if weighted else None)


def read_cells(matrix: Matrix, mask: Any, weights: Any, n_threads: int) -> Cells:
    """Check the values, and turn NaN, `mask` and `weights` into one weight for each cell."""
    if mask is not None:
        matrix = _hide(matrix, _read_mask(mask, matrix))
    values = values_of(matrix)
    cell_weights = None if weights is None else _read_weights(weights, matrix)
    if cell_weights is not None:
        matrix = values = np.where(cell_weights > 0, values, np.nan)
    is_complete = check_cells(matrix, allow_nan=True, allow_negative=False)
    if not is_complete:
        require_memory(3 * values.nbytes, "NMF with missing cells")
        is_known = ~np.isnan(values)
        values = np.where(is_known, values, 0)
        cell_weights = is_known.astype(values.dtype) if weights is None else cell_weights * is_known
    return Cells(matrix, n_threads, cell_weights).with_values(values)


def _read_mask(mask: Any, matrix: Matrix) -> Matrix:
    marks = as_matrix(mask, dtype="numeric")
    _require_same_shape("mask", marks, matrix)
    if not np.isin(values_of(marks), (0, 1)).all():
        raise ValueError("mask must hold only True (missing) and False; give others as weights")
    return marks


def _hide(matrix: Matrix, marks: Matrix) -> Matrix:
    """Put NaN where `marks` is set."""
    if isinstance(matrix, Csr):
        hidden = scipy.sparse.csr_array(marks.to_scipy() if isinstance(marks, Csr) else marks) != 0
        return Csr.from_scipy(matrix.to_scipy() + hidden * np.nan, dtype_of(matrix))
    return np.where(marks.to_scipy().toarray() if isinstance(marks, Csr) else marks, np.nan, matrix)


def _read_weights(weights: Any, matrix: Matrix) -> np.ndarray:
    if isinstance(matrix, Csr):
        raise ValueError("weights need a dense X; a sparse X takes a mask, or NaN entries")
    if scipy.sparse.issparse(weights):
        raise ValueError("weights must be a dense array, with one weight for each cell of X")
    result = as_matrix(weights, dtype=matrix.dtype)
    _require_same_shape("weights", result, matrix)
    check_cells(result, "weights", allow_negative=False)
    return values_of(result)


def _require_same_shape(name: str, given: Matrix, matrix: Matrix) -> None:
    if given.shape != matrix.shape:
        raise ValueError(f"{name} has shape {given.shape}, but X has shape {matrix.shape}")
