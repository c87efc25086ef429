"""Gaussian elimination: LU factors, linear systems, inverses and determinants."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from numpy.linalg import LinAlgError

from matfac.linalg.inputs import as_finite, as_matrix
from matfac.runtime.checks import check_choice
from matfac.runtime.memory import require_memory


class LU(NamedTuple):
    """A = P L U, with P a permutation matrix, L lower triangular and U upper triangular."""

    P: np.ndarray
    L: np.ndarray
    U: np.ndarray

    def reconstruct(self) -> np.ndarray:
        """Return the matrix that was factorized."""
        return self.P @ (self.L @ self.U)


def lu(matrix: Any, *, pivot: bool = True, unit: str = "lower") -> LU:
    """Factorize a matrix of any shape as P L U.

    Parameters
    ----------
    pivot
        Exchange rows for stability. False gives the textbook factors and P = I, and raises
        `LinAlgError` at a pivot that is zero but for rounding.
    unit
        The factor that has ones on its diagonal: "lower" (Doolittle) or "upper" (Crout).
    """
    check_choice("unit", unit, ("lower", "upper"))
    matrix = as_matrix(matrix)
    require_memory(len(matrix) ** 2 * matrix.itemsize, "the permutation matrix")
    factors = LU(*scipy.linalg.lu(matrix, check_finite=False)) if pivot else _unpivoted(matrix)
    if unit == "lower":
        return factors
    pivots = factors.U.diagonal()
    if not pivots.all():
        raise LinAlgError("the matrix is singular, so U cannot have a unit diagonal")
    return LU(factors.P, factors.L * pivots, factors.U / pivots[:, None])


def _unpivoted(matrix: np.ndarray) -> LU:
    packed, size = matrix.copy(), min(matrix.shape)
    negligible = 4 * np.finfo(matrix.dtype).eps * np.abs(matrix).max(axis=0)
    _eliminate(packed, negligible, 0)
    lower = np.tril(packed[:, :size], -1) + np.eye(len(matrix), size, dtype=matrix.dtype)
    return LU(np.eye(len(matrix), dtype=matrix.real.dtype), lower, np.triu(packed[:size]))


def _eliminate(block: np.ndarray, negligible: np.ndarray, first: int) -> None:
    """Overwrite `block`, which starts at column `first`, with L and U, by halves."""
    half = min(block.shape) // 2
    if half == 0:
        if abs(block[0, 0]) <= negligible[first]:
            raise LinAlgError(f"zero pivot in column {first}; use pivot=True to exchange rows")
        block[1:, 0] /= block[0, 0]
        return
    _eliminate(block[:, :half], negligible, first)
    block[:half, half:] = scipy.linalg.solve_triangular(
        block[:half, :half], block[:half, half:], lower=True, unit_diagonal=True
    )
    block[half:, half:] -= block[half:, :half] @ block[:half, half:]
    _eliminate(block[half:, half:], negligible, first + half)


def solve(matrix: Any, right: Any) -> np.ndarray:
    """Return x with `matrix @ x = right`, for one right-hand side or a matrix of them.

    A matrix that is singular to working precision raises `LinAlgError`, a `ValueError`.
    """
    matrix, right = as_matrix(matrix, square=True), as_finite(right, "the right-hand side")
    if right.ndim not in (1, 2) or len(right) != len(matrix):
        raise ValueError(
            f"the right-hand side must have {len(matrix)} rows, but has shape {right.shape}"
        )
    system = _System(matrix.astype(np.result_type(matrix, right), copy=False))
    if system.scales is None:
        return system.solve(right)
    rows, columns = system.scales
    return (system.solve((right.T * rows).T).T * columns).T


def inv(matrix: Any) -> np.ndarray:
    """Return the inverse. A matrix that is singular to working precision raises `LinAlgError`."""
    system = _System(as_matrix(matrix, square=True))
    if system.scales is None:
        return system.invert()
    rows, columns = system.scales
    return columns[:, None] * system.invert() * rows


def det(matrix: Any) -> float | complex:
    """Return the determinant, which is infinite if it exceeds the range of a float."""
    return scipy.linalg.det(as_matrix(matrix, square=True), check_finite=False).item()


class _System:
    """The LU factors of a regular matrix, whose rows and columns are scaled if they need it.

    LAPACK is given the transpose, which is the layout that a C-ordered array already has.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self.dtype = matrix.dtype
        self.scales: tuple[np.ndarray, np.ndarray] | None = None
        if self._factorize(matrix):
            return
        rows, columns, *_, has_zero_line = self._lapack("geequb")(matrix)
        self.scales = rows, columns
        if has_zero_line or not self._factorize(rows[:, None] * matrix * columns):
            raise LinAlgError("the matrix is singular to working precision")

    def _factorize(self, matrix: np.ndarray) -> bool:
        norm = np.abs(matrix).sum(axis=1).max()
        self.packed, self.exchanges, zero_pivot = self._lapack("getrf")(matrix.T)
        eps = np.finfo(self.dtype).eps
        return not zero_pivot and self._lapack("gecon")(self.packed, norm)[0] >= eps / 2

    def solve(self, right: np.ndarray) -> np.ndarray:
        return scipy.linalg.lu_solve((self.packed, self.exchanges), right, 1, check_finite=False)

    def invert(self) -> np.ndarray:
        workspace = int(self._lapack("getri_lwork")(len(self.packed))[0].real)
        return self._lapack("getri")(self.packed, self.exchanges, workspace, overwrite_lu=True)[0].T

    def _lapack(self, name: str) -> Any:
        return scipy.linalg.get_lapack_funcs(name, dtype=self.dtype)
