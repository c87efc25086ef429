"""The likelihood's side of the sampler: the noise, and the targets that rows are fitted to."""

from __future__ import annotations

from typing import Any

import numpy as np

from matfac.data.history import History
from matfac.runtime.sparse import Csr
from matfac.solvers.gibbs.ordinal import LATENT_PRECISION, OrdinalRatings
from matfac.solvers.gibbs.time_bins import TimeChain
from matfac.solvers.scaling import Scaling


class Observations:
    """`targets` holds, by user and by item, each standardised rating less its time effects.

    Under the ordinal likelihood a latent value takes the rating's place. Where targets change
    between sweeps, the users' half-sweep must write `residuals`.
    """

    def __init__(
        self, history: History, pairs: Csr, ordinal: bool, timed: bool, n_threads: int
    ) -> None:
        self.scaling = Scaling.measure(pairs, n_threads)
        by_user = self.scaling.standardise(pairs)
        self.targets = by_user, by_user.transpose(n_threads)
        self.values = by_user.values
        self.precision = LATENT_PRECISION
        self.ordinal = OrdinalRatings(pairs.values) if ordinal else None
        self.cutpoints = np.zeros(0)
        time = TimeChain(history) if timed else None
        self.time = time if time and time.bins else None
        self.residuals = None
        if self.ordinal or self.time:
            self.values, self.residuals = self.values.copy(), np.zeros_like(self.values)
            positions = pairs.with_values(np.arange(pairs.size, dtype=np.float64))
            self._item_order = positions.transpose(n_threads).values.astype(np.intp)

    def draw_precision(self, squared_error: float, rng: np.random.Generator) -> None:
        if not self.ordinal:
            self.precision = float(rng.chisquare(2 + len(self.values)) / (0.1 + squared_error))

    def draw_targets(
        self, weights: list[np.ndarray], reflection: float, rng: np.random.Generator, n_threads: int
    ) -> None:
        """Draw the time effects and the latent values, given the users' and items' weights."""
        if self.residuals is None:
            return
        by_user, residuals = self.targets[0], self.residuals
        targets = by_user.values
        precisions = np.repeat(weights[0] * np.float32(self.precision), by_user.row_counts())
        precisions *= weights[1][by_user.columns]
        targets -= residuals  # leaves the rows' own scores
        if self.time:
            self.time.draw(residuals, precisions, reflection, rng, n_threads)
        if self.ordinal:
            scores, deviations = self.values - residuals, 1 / np.sqrt(precisions)
            self.cutpoints, self.values = self.ordinal.draw(scores, deviations, rng, n_threads)
            np.subtract(self.values, scores, out=residuals)
        targets += residuals
        self._copy_to_items()

    def _copy_to_items(self) -> None:
        self.targets[0].values.take(self._item_order, out=self.targets[1].values, mode="clip")

    def time_centres(self) -> np.ndarray:
        return self.time.centres if self.time else np.zeros(0)

    def measures(self) -> dict[str, Any]:
        """Return what the fitted model needs the posterior mean of."""
        return {
            "noise": 1 / self.precision,
            "cutpoints": self.cutpoints,
            "effects": self.time_centres(),
            "time_variances": self.time.variances if self.time else np.zeros(0),
        }

    def _changing_arrays(self) -> list[np.ndarray]:
        arrays = [] if self.residuals is None else [self.targets[0].values, self.values]
        return arrays + ([self.time.effects, self.time.variances] if self.time else [])

    def state(self) -> dict[str, Any]:
        return {"precision": self.precision, "arrays": self._changing_arrays()}

    def restore(self, state: dict[str, Any]) -> None:
        self.precision = state["precision"]
        for array, saved in zip(self._changing_arrays(), state["arrays"], strict=True):
            array[:] = saved
        if self.residuals is not None:
            self._copy_to_items()
