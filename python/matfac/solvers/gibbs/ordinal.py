"""The ordered-probit likelihood: a rating is the interval that a noisy score falls in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.runtime.native import core
from matfac.serving.snapshot import Link

MAX_LEVELS = 64
# Cutpoints and scores share an arbitrary unit, which this fixes.
LATENT_PRECISION = 2.0


class OrdinalRatings:
    def __init__(self, values: np.ndarray) -> None:
        self.levels, counts = np.unique(values, return_counts=True)
        if len(counts) > MAX_LEVELS:
            raise ValueError(
                f"ordinal=True takes at most {MAX_LEVELS} distinct ratings, not {len(counts):,}"
            )
        self._codes = self.levels.searchsorted(values).astype(np.uint8)
        self._counts = counts

    def level_means(self, latents: np.ndarray) -> np.ndarray:
        return np.bincount(self._codes, latents) / self._counts

    def draw(
        self, scores: np.ndarray, deviations: np.ndarray, rng: np.random.Generator, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return cutpoints, and for each rating a noisy score that lies between its two.

        Drawn from their conditional, cutpoints barely move. So they are placed where ratings
        simulated from the scores come out with the frequencies that were observed.
        """
        simulated = np.sort(scores + deviations * rng.standard_normal(len(scores), np.float32))
        below = np.cumsum(self._counts[:-1])
        cutpoints = (simulated[below - 1] + simulated[below]) / 2
        edges = np.concatenate([[-np.inf], cutpoints, [np.inf]])
        latents, seed = np.empty_like(scores), int(rng.integers(2**63))
        core.draw_latents(scores, deviations, self._codes, edges, seed, latents, n_threads)
        return cutpoints, latents


@dataclass(frozen=True, eq=False)
class OrdinalLink(Link):
    """The expected rating, when the latent value scatters around the score by `deviation`."""

    levels: np.ndarray
    cutpoints: np.ndarray
    level_means: np.ndarray
    deviation: float

    def __call__(self, scores: np.ndarray, users: np.ndarray) -> np.ndarray:
        return self._expect(self.levels, scores, self.deviation)

    def std(self, scores: np.ndarray, deviations: np.ndarray) -> np.ndarray:
        """Return the root of the expected squared error of the prediction."""
        heights = self.levels - self.levels[0]
        predicted = self._expect(heights, scores, self.deviation)
        first, second = (self._expect(heights**power, scores, deviations) for power in (1, 2))
        return np.sqrt((second - 2 * predicted * first + predicted**2).clip(0))

    def latents(self, ratings: np.ndarray) -> np.ndarray:
        """Return the typical latent value of each rating."""
        return np.interp(ratings, self.levels, self.level_means)

    def _expect(
        self, values: np.ndarray, scores: np.ndarray, deviations: np.ndarray | float
    ) -> np.ndarray:
        from scipy.special import ndtr

        total = np.full(np.shape(scores), values[0], np.float64)
        for rise, cutpoint in zip(np.diff(values), self.cutpoints, strict=True):
            total += rise * ndtr((scores - cutpoint) / deviations)
        return total
