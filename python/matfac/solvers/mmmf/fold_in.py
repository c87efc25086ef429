"""Fitting some rows of MMMF, and their users' thresholds, while the other side stays fixed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from matfac.data.ids import IdIndex
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.gradual import GradualFoldIn
from matfac.solvers.mmmf.levels import ThresholdLink, nearest_levels
from matfac.solvers.reweighting import Terms
from matfac.solvers.smooth_rows import RowPenalty, fit_rows

_THRESHOLD_STEPS = 8
# Where no hinge bends, a Newton step would be endless.
_LEAST_CURVATURE = 0.2


def hinges(numbers: np.ndarray, margins: np.ndarray) -> Terms:
    """Return h(T·margin) and its two derivatives, for margins of threshold - score.

    Rows are thresholds, and columns are ratings at the levels with these numbers.
    """
    signs = np.where(np.arange(len(margins))[:, None] >= numbers, np.float32(1), np.float32(-1))
    shortfalls = np.maximum(1 - signs * margins, 0)
    slopes = np.minimum(shortfalls, 1)
    return slopes * (shortfalls - slopes / 2), -signs * slopes, (slopes > 0) & (slopes < 1)


@dataclass(frozen=True, eq=False)
class MarginFoldIn(GradualFoldIn):
    """`users` numbers the rows of the link's own thresholds. A new history has the shared ones."""

    reg: float
    bias_reg: float
    reg_exponent: float
    users: IdIndex

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        raters = pairs.columns if side == "item" else np.full(pairs.size, -1)
        return self._fit(snapshot, pairs, raters, side, n_threads)

    def refit(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, n_threads: int
    ) -> Snapshot:
        link, index = _link(snapshot), snapshot.history.users
        own = np.zeros((len(index), len(link.shared)), np.float32)
        own[index.codes(self.users.ids)] = link.own
        link, fold_in = replace(link, own=own), replace(self, users=index)
        snapshot = super().refit(
            replace(snapshot, link=link, fold_in=fold_in), users, items, n_threads
        )
        codes = np.flatnonzero(users).astype(np.int32)
        own[codes] = self._fit_thresholds(snapshot, codes, n_threads)
        return snapshot

    def refit_side(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        touched: np.ndarray,
        n_threads: int,
    ) -> Side:
        pairs = pairs.take_rows(codes := np.flatnonzero(touched))
        raters = pairs.columns if side == "item" else codes[pairs.rows()]
        new = self._fit(snapshot, pairs, raters, side, n_threads)
        return snapshot.sides(side)[0].with_rows(touched, new)

    def as_least_squares(
        self, snapshot: Snapshot, pairs: Csr, n_threads: int
    ) -> tuple[RatingFoldIn, np.ndarray]:
        link, raters = _link(snapshot), pairs.rows()
        scores = snapshot.scores(raters, pairs.columns, n_threads)
        margins = link.thresholds(raters).T - scores
        _, slopes, bends = hinges(nearest_levels(link.levels, pairs.values), margins)
        # The mean number of hinges that bend at a rating, which is about 2 if few say otherwise.
        curvature = (int(bends.sum()) + 20) / (pairs.size + 10)
        ridge = RatingFoldIn(2 * self.reg / curvature, self.reg_exponent)
        return ridge, scores + slopes.sum(axis=0) / curvature

    def _fit(
        self, snapshot: Snapshot, pairs: Csr, raters: np.ndarray, side: str, n_threads: int
    ) -> Side:
        link = _link(snapshot)
        thresholds = np.ascontiguousarray(link.thresholds(raters).T)

        def loss(numbers: np.ndarray, scores: np.ndarray) -> Terms:
            parts = hinges(numbers, thresholds - scores)
            losses, slopes, bends = (part.sum(axis=0, dtype=np.float32) for part in parts)
            return losses, -slopes, np.maximum(bends, _LEAST_CURVATURE)

        spread = (self.reg / self.bias_reg) ** 0.5 if self.bias_reg else 1.0
        penalty = RowPenalty(self.reg * self._weights(pairs), spread)
        cells = pairs.with_values(nearest_levels(link.levels, pairs.values))
        return fit_rows(snapshot, cells, side, loss, penalty, n_threads)

    def _fit_thresholds(self, snapshot: Snapshot, users: np.ndarray, n_threads: int) -> np.ndarray:
        """Step by the bound on each threshold's curvature, which always descends."""
        link, pairs = _link(snapshot), snapshot.history.pairs.take_rows(users)
        rows, numbers = pairs.rows(), nearest_levels(link.levels, pairs.values)
        scores = snapshot.scores(users[rows], pairs.columns, n_threads).astype(np.float32)
        own, penalties = link.own[users].T, 2 * self.bias_reg * self._weights(pairs)
        for _ in range(_THRESHOLD_STEPS):
            _, slopes, _ = hinges(numbers, link.shared[:, None] + own[:, rows] - scores)
            gradient = np.add.reduceat(slopes, pairs.offsets[:-1], axis=1) + penalties * own
            own -= gradient / (pairs.row_counts() + penalties)
        return own.T

    def _weights(self, pairs: Csr) -> np.ndarray:
        return np.maximum(pairs.row_counts(), 1) ** self.reg_exponent


def _link(snapshot: Snapshot) -> ThresholdLink:
    assert isinstance(snapshot.link, ThresholdLink)
    return snapshot.link
