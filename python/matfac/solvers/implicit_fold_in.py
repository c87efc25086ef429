"""Fitting some rows of an implicit ALS model while the other side stays fixed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from matfac.data.history import History
from matfac.data.ids import IdIndex
from matfac.runtime.memory import aligned_zeros, padded
from matfac.runtime.products import gram
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.alternation import CG_STEPS, ITEMS, USERS
from matfac.solvers.basis import GRAM_NOISE
from matfac.solvers.confidence import Weighting, strengths
from matfac.solvers.row_problems import ridge_shares
from matfac.solvers.rows import Cholesky, ConjugateGradient, RowProblem, half_sweep

_ROUGHLY = ConjugateGradient(steps=4, tolerance=0.15)
_TREND_POWER = 0.7
_TREND_PRIOR = 2  # pairs of average age that every item is credited with


def item_trends(history: History, half_life: float) -> np.ndarray:
    """Return (an item's mean recency weight / that of all pairs)^0.7."""
    weights = strengths(history.pairs, "binary", half_life, history.pair_times, history.latest_time)
    recent = weights.column_sums()
    mean_weight = recent.sum() / weights.size
    ratios = (recent / mean_weight + _TREND_PRIOR) / (history.item_counts + _TREND_PRIOR)
    return (ratios**_TREND_POWER).astype(np.float32)


@dataclass(frozen=True, eq=False)
class ImplicitFoldIn(FoldIn):
    """Solve the model's own least-squares problem for a row.

    With a half-life, the snapshot's item factors are the fitted ones times `trends`, which are in
    the order of `trend_ids`.
    """

    weighting: Weighting
    trends: np.ndarray | None = None
    trend_ids: IdIndex | None = None

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        problem = self._problem(snapshot, pairs, times, side, n_threads)
        rows = aligned_zeros((pairs.shape[0], problem.fixed.shape[1]))
        half_sweep(problem, rows, Cholesky(), n_threads)
        return _side(rows[:, : problem.rank])

    def refit(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, n_threads: int
    ) -> Snapshot:
        history, rank = snapshot.history, snapshot.items.factors.shape[1]
        by_user = self.weighting.confidences(history.pairs, history.pair_times, None)
        cells, touched = [by_user, by_user.transpose(n_threads)], [users, items]
        factors = [padded(snapshot.users.factors), self._fitted(snapshot, "item")]
        penalties = [self.weighting.penalties(side, n_threads) for side in cells]
        is_new = [~side.any(axis=1) & mask for side, mask in zip(factors, touched, strict=True)]
        # New users come first, so that the items can learn from them.
        for side, active, way in [
            (USERS, is_new[USERS], _ROUGHLY),
            (ITEMS, is_new[ITEMS], _ROUGHLY),
            (ITEMS, items, ConjugateGradient(CG_STEPS)),
            (USERS, users, _ROUGHLY),
        ]:
            if active.any():
                fixed = factors[1 - side]
                fixed_gram = _gram(fixed, n_threads)
                problem = RowProblem(
                    cells[side], fixed, penalties[side], rank, gram=fixed_gram, active=active
                )
                squares = fixed_gram.diagonal() / len(fixed)
                half_sweep(problem, factors[side], replace(way, mean_squares=squares), n_threads)
        return implicit_snapshot(history, self.weighting, *(side[:, :rank] for side in factors))

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, user: int, item: int
    ) -> np.ndarray:
        problem = self._problem(snapshot, pairs, times, "user", 1)
        return ridge_shares(problem, snapshot.items.factors[item])

    def _problem(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> RowProblem:
        if (key := ("implicit", side)) not in snapshot.cache:
            fixed = self._fitted(snapshot, "item" if side == "user" else "user")
            snapshot.cache[key] = fixed, _gram(fixed, n_threads)
        fixed, fixed_gram = snapshot.cache[key]
        cells = self.weighting.confidences(pairs, times, snapshot.history.latest_time)
        penalties = self.weighting.penalties(cells, n_threads)
        return RowProblem(cells, fixed, penalties, snapshot.items.factors.shape[1], gram=fixed_gram)

    def _fitted(self, snapshot: Snapshot, side: str) -> np.ndarray:
        """Return a padded copy of one side's factors, as least squares left them."""
        factors = padded(snapshot.sides(side)[0].factors)
        if side == "item" and self.trends is not None and self.trend_ids is not None:
            factors[snapshot.history.items.codes(self.trend_ids.ids)] /= self.trends[:, None]
        return factors

    def check_loaded(self) -> None:
        if self.trends is not None and self.trends.shape != (len(self.trend_ids or ()),):
            raise ValueError("its trends do not match its ids")


def implicit_snapshot(
    history: History,
    weighting: Weighting,
    users: np.ndarray,
    items: np.ndarray,
    trends: np.ndarray | None = None,
) -> Snapshot:
    """Make a model that takes over these fitted factors. `trends` may be known already."""
    if weighting.half_life is None:
        return Snapshot(history, _side(users), _side(items), ImplicitFoldIn(weighting))
    trends = item_trends(history, weighting.half_life) if trends is None else trends
    fold_in = ImplicitFoldIn(weighting, trends, history.items)
    return Snapshot(history, _side(users), _side(items * trends[:, None]), fold_in)


def _side(factors: np.ndarray) -> Side:
    return Side(np.zeros(len(factors), np.float32), np.ascontiguousarray(factors))


def _gram(factors: np.ndarray, n_threads: int) -> np.ndarray:
    result = gram(factors, n_threads)
    np.fill_diagonal(result, result.diagonal() + GRAM_NOISE * result.max())
    return result
