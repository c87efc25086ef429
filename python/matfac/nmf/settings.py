"""Checks of NMF's settings and given factors."""

import math
from typing import Any

import numpy as np

from matfac.decomposition.base import as_matrix, check_cells
from matfac.nmf.cells import Cells
from matfac.nmf.factor import Penalty
from matfac.runtime.checks import check_choice, check_number
from matfac.runtime.products import values_of

BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}


def resolve_beta(beta_loss: Any) -> float:
    if isinstance(beta_loss, str):
        return BETAS[check_choice("beta_loss", beta_loss, BETAS)]
    return check_number("beta_loss", beta_loss, -math.inf)


def resolve_solver(solver: str, beta: float) -> str:
    check_choice("solver", solver, ("auto", "cd", "mu", "emu", "gd"))
    if solver in ("cd", "gd") and beta != 2:
        raise ValueError(
            f"solver {solver!r} does not handle beta_loss={beta:g}; use 'auto', 'emu' or 'mu'"
        )
    return solver if solver != "auto" else "cd" if beta == 2 else "emu"


def penalty(name: str, alpha: Any, l1_ratio: Any, n_cells: int) -> Penalty:
    """As in scikit-learn, `alpha` counts once for each of the `n_cells` that an entry affects."""
    strength = check_number(name, alpha) * n_cells
    share = check_number("l1_ratio", l1_ratio, 0, 1)
    return Penalty(strength * share, strength * (1 - share))


def read_factor(
    name: str, factor: Any, shape: tuple[int | None, int | None], dtype: np.dtype
) -> np.ndarray:
    """Check a factor that the user gave. A side of `shape` that is None may have any length."""
    if factor is None:
        raise ValueError(f"init='custom' needs both W and H, but {name} is missing")
    matrix = values_of(as_matrix(factor, sparse=False, dtype=dtype))
    expected = tuple(side or given for side, given in zip(shape, matrix.shape, strict=True))
    if matrix.shape != expected:
        raise ValueError(f"{name} has the wrong shape: expected {expected}, got {matrix.shape}")
    check_cells(matrix, name, allow_negative=False)
    if not matrix.any():
        raise ValueError(f"{name} is full of zeros")
    return matrix


def refuse_zeros(cells: Cells) -> None:
    """With β ≤ 0 a zero is infinitely far from any fit."""
    values, sparse = values_of(cells.matrix), cells.sparse
    is_zero = values == 0 if cells.weights is None else (values == 0) & (cells.weights > 0)
    if sparse:
        rows = np.bincount(sparse.rows()[~is_zero], minlength=cells.shape[0]) < cells.shape[1]
    else:
        rows = is_zero.any(axis=1)
    if rows.any():
        raise ValueError(
            f"beta_loss <= 0 allows no zeros, but X contains zeros, first in row {rows.argmax()};"
            " add a small value to X, mask them, or use a positive beta_loss"
        )
