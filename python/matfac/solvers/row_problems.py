"""Posing a trained model's rows as problems for the row solver, and reading their solutions."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded_width
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.solvers.rows import RowProblem


def used_columns(pairs: Csr) -> tuple[Csr, np.ndarray | slice]:
    """Return the pairs on as few columns as is quick, and which columns those are."""
    if pairs.size >= pairs.n_columns:
        return pairs, slice(None)
    positions = np.arange(pairs.size, dtype=np.int32)
    return Csr(pairs.offsets, positions, pairs.values, pairs.size), pairs.columns


def with_last_column(
    factors: np.ndarray, last: np.ndarray | float | None, unit: float = 1
) -> np.ndarray:
    """Return padded rows of factors / unit, followed by one more column unless that is None."""
    rank = factors.shape[1]
    rows = aligned_zeros((len(factors), padded_width(rank + (last is not None))))
    np.divide(factors, np.float32(unit), out=rows[:, :rank])
    if last is not None:
        rows[:, rank] = last
    return rows


def with_bias_reg(problem: RowProblem, bias_reg: float | None) -> RowProblem:
    """Let each row's last unknown pay `bias_reg`, if given, in place of the row's penalty."""
    if bias_reg is None:
        return problem
    is_bias = np.arange(problem.fixed.shape[1]) + 1 == problem.rank
    ones = np.ones(problem.cells.shape[0], np.float32)
    return replace(
        problem, column_penalties=1.0 - is_bias, gram=bias_reg * is_bias[None], gram_weights=ones
    )


def ridge_shares(problem: RowProblem, query: np.ndarray) -> np.ndarray:
    """Split x·query among the cells of one row, where x is its solution."""
    shares = np.empty(problem.cells.size)
    core.split_score(problem.for_core(), np.ascontiguousarray(query, np.float32), shares)
    return shares
