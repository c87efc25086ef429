"""Bayesian personalized ranking on the grid."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.serving.snapshot import FoldIn, Snapshot
from matfac.solvers.job import Job
from matfac.solvers.sgd.base import GridSolver
from matfac.solvers.sgd.executor import LocalExecutor, Rule
from matfac.solvers.sgd.grid import Bands
from matfac.solvers.sgd.rows import Pace
from matfac.solvers.sgd.schedule import draw_strata
from matfac.solvers.sgd.steps import StepSize
from matfac.training.loop import Record

# An item is only ever ranked against its own band, so the bands are drawn anew this often.
PASSES_PER_DRAW, _LEAST_BAND_ITEMS = 4, 64
USUAL_STEP = 0.9
_BIAS_STEP_SHARE = 0.03
RULE = Rule("bpr", step_ratings=8)


def pairwise_paces(step: float, reg: float) -> tuple[Pace, Pace]:
    return Pace(step, 0.0, reg), Pace(step, step * _BIAS_STEP_SHARE, reg)


def most_bands(n_items: int) -> int:
    """Return the greatest power of two that leaves each band enough rivals."""
    return 1 << max(n_items // _LEAST_BAND_ITEMS, 1).bit_length() - 1


def comparison_counts(
    user_counts: np.ndarray, item_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An item also moves whenever it is drawn as the one not chosen."""
    return user_counts, item_counts + user_counts.sum() / len(item_counts)


@dataclass(frozen=True)
class PairwiseSettings:
    rank: int
    reg: float
    reg_exponent: float
    learning_rate: float
    n_passes: int
    n_bands: int | None


class PairwiseSolver(GridSolver):
    """`weights` has one for each observed pair."""

    def __init__(
        self, job: Job, weights: np.ndarray, settings: PairwiseSettings, fold_in: FoldIn
    ) -> None:
        super().__init__(job, settings.n_bands)
        self.n_bands = min(self.n_bands, most_bands(len(self.counts[1])))
        self._settings, self._fold_in = settings, fold_in
        self._pairs = job.history.pairs.with_values(weights)
        layout = self.lay_out(settings.rank, settings.reg_exponent)
        counts = comparison_counts(*self.counts)
        layout = layout._replace(counts=counts, bands=(layout.bands[0], self._item_bands(0)))
        self.executor = LocalExecutor(self._pairs, layout, job.n_threads)
        self._draw = 0
        self.restart(settings.learning_rate)

    def first_step(self) -> float:
        return USUAL_STEP

    def restart(self, first_step: float) -> None:
        self.step = StepSize("decay", first_step, self._settings.n_passes)
        self._use_draw(0)
        self.executor.restart(self.starts((0.3, 0.3)))

    def _use_draw(self, draw: int) -> None:
        if draw != self._draw:
            self.executor.redraw_items(self._pairs, self._item_bands(draw))
        self._draw = draw

    def _item_bands(self, draw: int) -> Bands:
        """Bands of equal size make each item as likely a rival as any other."""
        return Bands.draw(np.ones_like(self.counts[1]), self.n_bands, self.job.seed, 1 + draw)

    def try_pass(self, index: int) -> Record | None:
        self._use_draw(index // PASSES_PER_DRAW)
        step, reg = self.step.at(index), self._settings.reg
        strata = draw_strata(self.n_bands, self.job.seed, index)
        totals = self.executor.run(strata, RULE, pairwise_paces(step, reg))
        loss = totals.loss / max(totals.n_learned, 1)
        objective = loss + reg * self.executor.penalty(l1=False) / self.n_ratings
        return {"loss": objective, "step": step} if loss < 3 and math.isfinite(objective) else None

    def state(self) -> dict[str, Any]:
        return super().state() | {"draw": self._draw}

    def restore(self, state: dict[str, Any]) -> None:
        self._use_draw(state["draw"])
        super().restore(state)

    def snapshot(self) -> Snapshot:
        users, items = self.executor.gather(1.0)
        return Snapshot(self.job.history, users, items, self._fold_in)
