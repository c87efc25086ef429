"""The posterior mean of the scores, kept as factors of a bounded rank.

Factors drift, so averaging them over a whole run would cancel them. Over a short window they
hardly move. Each window's average is a low-rank matrix of scores, and those are averaged by a
truncated SVD in which every user and item weighs as much as its share of the ratings.

Each side is a stack: its rows, then its intercept, then its other regression coefficients. Only
the rows carry weight; the rest go through the same linear maps, and so stay in the rows' basis.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.runtime.products import gram, times
from matfac.runtime.stored import Stored
from matfac.runtime.threads import blas_threads

Pair = list[np.ndarray]  # for users, for items


@dataclass(frozen=True, eq=False)
class Scores(Stored):
    """offset + both biases + the product of factors, where each stack's column 0 is its bias."""

    offset: float
    stacks: Pair

    @classmethod
    def centred(cls, stacks: Pair, shares: Pair) -> Scores:
        """Return the same scores from rows whose weighted mean is zero on each side."""
        means = [weighted_mean(*side) for side in zip(stacks, shares, strict=True)]
        centred = [stack.copy() for stack in stacks]
        for stack, share, mean, other in zip(centred, shares, means, means[::-1], strict=True):
            stack[: len(share) + 1] -= mean
            stack[:, 0] += np.einsum("ij,j->i", stack[:, 1:], other[1:])
        offset = means[0][0] + means[1][0] + np.sum(means[0][1:] * means[1][1:])
        return cls(float(offset), centred)

    def mixed(self, other: Scores, part: float) -> Scores:
        """Return (1 - part) · these scores + part · the other's, with the ranks added."""
        keep = 1 - part
        stacks = [
            np.hstack(
                [keep * a[:, :1] + part * b[:, :1], keep**0.5 * a[:, 1:], part**0.5 * b[:, 1:]]
            )
            for a, b in zip(self.stacks, other.stacks, strict=True)
        ]
        return Scores(keep * self.offset + part * other.offset, stacks)

    def truncated(self, rank: int, shares: Pair, n_threads: int) -> Scores:
        """Return the best approximation of this rank, with orthogonal and balanced factors."""
        factors = [stack[:, 1:] for stack in self.stacks]
        maps = principal_maps(factors, rank, shares, n_threads)
        stacks = [
            np.hstack([stack[:, :1], times(old, linear_map, n_threads)])
            for stack, old, linear_map in zip(self.stacks, factors, maps, strict=True)
        ]
        return Scores(self.offset, stacks)

    def mean_squares(self, shares: Pair, n_threads: int, minus: Scores) -> Pair:
        """Return each row's squared difference from other scores, averaged over the other side."""
        offset = self.offset - minus.offset
        parts = []
        for sign, a, b, share in zip((1, -1), self.stacks, minus.stacks, shares, strict=True):
            a, b = a[: len(share)], b[: len(share)]
            affine = [a[:, :1] - b[:, :1] + offset / 2, np.ones_like(a[:, :1])][::sign]
            parts.append(np.hstack([*affine, a[:, 1:], sign * b[:, 1:]]))
        return [
            quadratic(own, weighted_gram(other, share, n_threads), n_threads)
            for own, other, share in zip(parts, parts[::-1], shares[::-1], strict=True)
        ]


def principal_maps(factors: Pair, rank: int, shares: Pair, n_threads: int) -> Pair:
    """Return the matrices that turn both sides' factors into those of their product's SVD."""
    left, right = (weighted_gram(*side, n_threads) for side in zip(factors, shares, strict=True))
    with blas_threads(1):
        # With right = root rootᵀ, the squared singular values are eigenvalues of rootᵀ left root.
        values, vectors = np.linalg.eigh(right)
        root = vectors * np.sqrt(values.clip(0))
        values, vectors = np.linalg.eigh(root.T @ left @ root)
        squares, basis = values[::-1][:rank], root @ vectors[:, ::-1][:, :rank]
        squares = np.where(squares > max(1e-7 * squares[0], 1e-20), squares, np.inf)
        return [basis * squares**-0.25, left @ basis * squares**-0.75]


def weighted_mean(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.einsum("i,ij->j", shares, rows[: len(shares)])


def weighted_gram(rows: np.ndarray, shares: np.ndarray, n_threads: int) -> np.ndarray:
    return gram(rows[: len(shares)] * np.sqrt(shares)[:, None], n_threads).astype(np.float64)


def quadratic(rows: np.ndarray, matrix: np.ndarray, n_threads: int) -> np.ndarray:
    """Return xᵀ matrix x for each row x."""
    return np.einsum("ij,ij->i", rows, times(rows, matrix, n_threads)).clip(0)
