"""The draws for one side: its rows, their regression prior, and the precisions of both."""

from __future__ import annotations

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded, padded_width
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.solvers.gibbs.design import Design
from matfac.solvers.gibbs.draws import Draw, SampledRows
from matfac.solvers.rows import RowProblem, half_sweep

# The noise weight of a user or item is Gamma with mean 1, and worth this many ratings.
WEIGHT_STRENGTH = 40.0
# A group's variances scatter around one level, whose prior is exponential with this mean.
_TYPICAL_VARIANCE = 0.1
_INTERCEPT_PRECISIONS = 1.0, 100.0  # of the bias, of a factor


class Chain:
    """A row is a bias and then factors: rows = X @ coefficients + remainders.

    `precisions[0]` belongs to the remainders, and `precisions[g]` to the coefficients of group g,
    counted from 1. `centres` are the conditional means around which the rows were last drawn.
    """

    STATE = ("rows", "centres", "means", "coefficients", "precisions", "weights")

    def __init__(self, design: Design, rank: int, rng: np.random.Generator) -> None:
        self.design, self.size = design, rank + 1
        shape = len(design.rated), padded_width(self.size)
        self.rows, self.centres, self.means = (aligned_zeros(shape) for _ in range(3))
        self.rows[:, 1 : self.size] = 0.1 * rng.standard_normal((shape[0], rank), np.float32)
        self.coefficients = aligned_zeros((design.columns.shape[0], shape[1]))
        self.weights = np.ones(shape[0], np.float32)
        self._groups = np.repeat(np.arange(len(design.sizes), dtype=np.int32) + 1, design.sizes)
        self.precisions = np.ones((len(design.sizes) + 1, shape[1]), np.float32)
        # Factors start wide, since a prior that is too narrow can keep them from ever growing.
        self.precisions[:, 0], self.precisions[:, 1 : self.size] = 5, 2 * rank**0.5
        self.precisions[1, 0], self.precisions[1, 1:] = _INTERCEPT_PRECISIONS
        self.is_learned = np.arange(len(self.precisions)) != 1  # all but the intercept's
        n_encodings = len(design.encoder.encodings)
        self.precisions[2 : 2 + n_encodings] *= 4 * n_encodings

    def draw_rows(
        self,
        targets: Csr,
        other: Chain,
        noise_precision: float,
        draw: Draw,
        variances: np.ndarray | None,
        residuals: np.ndarray | None,
        n_threads: int,
    ) -> np.ndarray:
        """Draw the rows, and return each one's squared errors, summed with the other's weights."""
        fixed = padded(other.rows)
        fixed[:, 0] = 1
        problem = RowProblem(
            targets,
            fixed,
            penalties=1 / (noise_precision * self.weights),
            rank=self.size,
            column_penalties=self.precisions[0],
            shifts=other.rows[:, 0],
            means=self.means,
        )
        way = SampledRows(draw, other.weights, self.centres, variances, residuals)
        return half_sweep(problem, self.rows, way, n_threads)

    def draw_weights(
        self, counts: np.ndarray, errors: np.ndarray, rng: np.random.Generator
    ) -> None:
        """`errors` are in units of the noise variance at weight 1."""
        gammas = rng.standard_gamma((WEIGHT_STRENGTH + counts) / 2)
        self.weights = (2 * gammas / (WEIGHT_STRENGTH + errors)).astype(np.float32)

    def draw_prior(self, draw: Draw, rng: np.random.Generator, n_threads: int) -> None:
        remainders = np.subtract(self.rows, self.means, out=self.means)
        regression = self.design.columns, self._groups, self.precisions
        core.draw_coefficients(*regression, draw, self.coefficients, remainders, n_threads)
        sizes = self.design.sizes
        squares = np.vstack(
            [
                np.einsum("ij,ij->j", remainders, remainders, dtype=np.float64),
                np.add.reduceat(np.square(self.coefficients), np.cumsum([0, *sizes[:-1]])),
            ]
        )
        np.subtract(self.rows, remainders, out=self.means)
        # precision ~ Gamma(1, rate = its group's level)
        learned, used = self.is_learned, slice(self.size)
        totals = self.precisions[learned, used].sum(axis=1, keepdims=True, dtype=np.float64)
        levels = rng.gamma(1 + self.size, 1 / (1 / _TYPICAL_VARIANCE + totals)).clip(1e-8)
        shapes = 1 + np.array([len(remainders), *sizes])[learned, None] / 2
        self.precisions[learned, used] = rng.gamma(
            shapes, 1 / (levels + squares[learned, used] / 2)
        )

    def stack(self, rows: np.ndarray) -> np.ndarray:
        """Return these rows above the coefficients, without padding."""
        return np.vstack([rows[:, : self.size], self.coefficients[:, : self.size]])

    def state(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.STATE}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name in self.STATE:
            getattr(self, name)[:] = state[name]
