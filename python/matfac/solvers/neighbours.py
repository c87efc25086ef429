"""The rows of a sparse matrix that are most like each other, by shrunk cosine."""

from __future__ import annotations

import numpy as np

from matfac.runtime.memory import require_memory
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side
from matfac.solvers.scaling import row_moments


def bias_residuals(pairs: Csr, offset: float, users: Side, items: Side, scale: float) -> Csr:
    """Return (value - offset - user bias - item bias) / scale for each pair."""
    values = pairs.values - np.float32(offset)
    values -= np.repeat(users.biases, pairs.row_counts())
    values -= items.biases[pairs.columns]
    values /= np.float32(scale)
    return pairs.with_values(values)


def unit_rows(matrix: Csr, n_threads: int) -> Csr:
    norms = np.sqrt(row_moments(matrix, n_threads)[:, 1]).clip(1e-6).astype(np.float32)
    return matrix.with_values(matrix.values / np.repeat(norms, matrix.row_counts()))


def nearest_neighbours(rows: Csr, n_neighbors: int, shrinkage: float, n_threads: int) -> Csr:
    """Return a square matrix with each row's largest positive similarities to other rows.

    similarity = cosine · n / (n + shrinkage), where the two rows share n columns.
    """
    unit = unit_rows(rows, n_threads)
    itself = np.arange(rows.shape[0], dtype=np.int32)
    return most_similar(unit, unit.transpose(n_threads), itself, n_neighbors, shrinkage, n_threads)


def most_similar(
    queries: Csr, candidates: Csr, excluded: np.ndarray, n: int, shrinkage: float, n_threads: int
) -> Csr:
    """Match unit rows with the unit columns of `candidates`, but for one column each (or -1)."""
    shape = queries.shape[0], min(n, candidates.n_columns)
    require_memory(
        20 * shape[0] * shape[1], f"{shape[1]:,} neighbours for each of {shape[0]:,} ids"
    )
    columns, values = np.empty(shape, np.int32), np.empty(shape, np.float32)
    core.most_similar(queries, candidates, excluded, shrinkage, columns, values, n_threads)
    is_found = columns >= 0
    offsets = np.concatenate([[0], is_found.sum(axis=1).cumsum()])
    return Csr(offsets, columns[is_found], values[is_found], candidates.n_columns)
