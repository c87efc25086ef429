"""Singular values and eigenvalues, largest first."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from matfac.linalg.inputs import as_matrix
from matfac.linalg.signs import leading_signs
from matfac.runtime.checks import check_integer, check_number
from matfac.runtime.memory import require_memory


class SVD(NamedTuple):
    """A = U diag(S) Vh, with orthonormal columns in U, orthonormal rows in Vh, and S falling."""

    U: np.ndarray
    S: np.ndarray
    Vh: np.ndarray

    def reconstruct(self) -> np.ndarray:
        """Return the matrix that the factors stand for."""
        return (self.U[:, : len(self.S)] * self.S) @ self.Vh[: len(self.S)]

    def truncated(self, rank: int) -> SVD:
        """Keep the `rank` largest singular values."""
        rank = min(rank, len(self.S))
        return SVD(self.U[:, :rank].copy(), self.S[:rank].copy(), self.Vh[:rank].copy())


class Eigen(NamedTuple):
    """A V = V diag(eigenvalues), with the unit eigenvectors in the columns of V."""

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray

    def reconstruct(self) -> np.ndarray:
        """Return V diag(eigenvalues) V⁻¹; raise if the eigenvectors do not span the space."""
        values, vectors = self
        if np.linalg.cond(vectors) > 0.1 / np.sqrt(np.finfo(vectors.dtype).eps):
            raise np.linalg.LinAlgError("the matrix is defective: its eigenvectors are dependent")
        matrix = np.linalg.solve(vectors.T, (vectors * values).T).T
        rounding = 1000 * len(values) * np.finfo(matrix.dtype).eps * np.abs(matrix).max()
        return matrix.real if np.abs(matrix.imag).max() <= rounding else matrix


class LowRank(NamedTuple):
    """The best approximation of a given rank, as its SVD and the Frobenius norm of its error."""

    U: np.ndarray
    S: np.ndarray
    Vh: np.ndarray
    error: float

    def reconstruct(self) -> np.ndarray:
        """Return the approximation."""
        return SVD(self.U, self.S, self.Vh).reconstruct()


def svd(matrix: Any, *, full_matrices: bool = False) -> SVD:
    """Return the thin SVD, or with `full_matrices` one whose U and Vh are square.

    The largest entry of each row of Vh is positive.
    """
    matrix = as_matrix(matrix)
    if full_matrices:
        require_memory(max(matrix.shape) ** 2 * matrix.itemsize, "the full SVD")
    left, values, right = scipy.linalg.svd(matrix, full_matrices, check_finite=False)
    signs, size = leading_signs(right), len(values)
    right *= signs[:, None]
    left[:, :size] *= signs[:size].conj()
    left[:, size:] *= leading_signs(left[:, size:].T)
    return SVD(left, values, right)


def eig(matrix: Any) -> Eigen:
    """Return the eigenvalues, by falling real part, and eigenvectors of a square matrix.

    Both are real if the matrix and all its eigenvalues are.
    """
    values, vectors = scipy.linalg.eig(as_matrix(matrix, square=True), check_finite=False)
    order = np.lexsort((-values.imag, -values.real))
    return _signed((values if np.iscomplexobj(vectors) else values.real)[order], vectors[:, order])


def eigh(matrix: Any) -> Eigen:
    """Return the falling eigenvalues and orthonormal eigenvectors of a symmetric matrix.

    A matrix that is not symmetric (Hermitian, if complex) but for rounding raises ValueError.
    """
    matrix = as_matrix(matrix, square=True)
    rounding = np.sqrt(np.finfo(matrix.dtype).eps) * np.abs(matrix).max()
    if np.abs(matrix - matrix.conj().T).max() > rounding:
        raise ValueError("the matrix is not symmetric; eig takes any square matrix")
    values, vectors = scipy.linalg.eigh(matrix, check_finite=False, driver="evd")
    return _signed(values[::-1].copy(), vectors[:, ::-1])


def _signed(values: np.ndarray, vectors: np.ndarray) -> Eigen:
    return Eigen(values, vectors * leading_signs(vectors.T))


def rank(matrix: Any, *, tol: float | None = None) -> int:
    """Count the singular values above `tol`, by default those that rounding cannot explain."""
    matrix = as_matrix(matrix)
    values = scipy.linalg.svdvals(matrix, check_finite=False)
    rounding = values[0] * (max(matrix.shape) * np.finfo(values.dtype).eps)
    return int(np.count_nonzero(values > (rounding if tol is None else check_number("tol", tol))))


def low_rank(matrix: Any, rank: int) -> LowRank:
    """Return the nearest matrix of at most this rank (Eckart and Young), with its error.

    This takes the whole SVD; for a few components of a large matrix use `TruncatedSVD`.
    """
    check_integer("rank", rank)
    whole = svd(matrix)
    return LowRank(*whole.truncated(rank), float(scipy.linalg.norm(whole.S[rank:])))
