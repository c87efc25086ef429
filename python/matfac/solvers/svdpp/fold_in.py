"""Fitting some rows of SVD++, with y and the neighbours' weights fixed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from matfac.runtime.products import sampled
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.fold_in import RatingFoldIn
from matfac.solvers.gradual import GradualFoldIn
from matfac.solvers.svdpp.feedback import Feedback
from matfac.solvers.svdpp.neighbours import NeighbourWeights


@dataclass(frozen=True, eq=False)
class ImplicitSumFoldIn(GradualFoldIn):
    """The `plain` ridge fit to what the implicit sum and the neighbours leave of each rating."""

    plain: RatingFoldIn
    feedback: Feedback

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        if side == "item":  # a new one, which has no neighbours
            return self.plain.solve(snapshot, pairs, None, side, n_threads)
        return self._fit_users(snapshot, pairs, None, n_threads)

    def refit(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, n_threads: int
    ) -> Snapshot:
        history = snapshot.history
        if history.pairs.shape != self.feedback.others.shape:
            codes = history.items.codes(self.feedback.items.ids)
            terms = tuple(term.moved(codes, len(history.items)) for term in _tiers(snapshot))
            moved = replace(self, feedback=self.feedback.moved(history))
            return moved.refit(
                replace(snapshot, fold_in=moved, terms=terms), users, items, n_threads
            )
        return super().refit(snapshot, users, items, n_threads)

    def refit_side(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        touched: np.ndarray,
        n_threads: int,
    ) -> Side:
        if side == "user":
            codes = np.flatnonzero(touched)
            new = self._fit_users(snapshot, pairs.take_rows(codes), codes, n_threads)
            return snapshot.users.with_rows(touched, new)
        for term in snapshot.terms:
            values, at = pairs.values.copy(), np.repeat(touched, pairs.row_counts())
            values[at] -= term.pair_scores(
                snapshot, pairs.columns[at], pairs.rows()[at], None, n_threads
            )
            pairs = pairs.with_values(values)
        return self.plain.refit_side(snapshot, pairs, None, side, touched, n_threads)

    def as_least_squares(
        self, snapshot: Snapshot, pairs: Csr, n_threads: int
    ) -> tuple[RatingFoldIn, np.ndarray]:
        codes = pairs.rows(), pairs.columns
        terms = sum(term.pair_scores(snapshot, *codes, None, n_threads) for term in snapshot.terms)
        return self.plain, pairs.values - terms

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, user: int, item: int
    ) -> np.ndarray:
        """Add to each rating's share in the ridge fit that of its y_j in the implicit sum."""
        codes = np.array([user])
        left, _ = self._left_to_fit(snapshot, pairs, codes, 1)
        implicit = self.feedback.factors[pairs.columns] @ snapshot.items.factors[item]
        implicit /= np.sqrt(self.feedback.sets(pairs, codes).size)
        return self.plain.contributions(snapshot, left, None, user, item) + implicit

    def _fit_users(
        self, snapshot: Snapshot, pairs: Csr, codes: np.ndarray | None, n_threads: int
    ) -> Side:
        left, sums = self._left_to_fit(snapshot, pairs, codes, n_threads)
        own = self.plain.solve(snapshot, left, None, "user", n_threads)
        return Side(own.biases, own.factors + sums)

    def _left_to_fit(
        self, snapshot: Snapshot, pairs: Csr, codes: np.ndarray | None, n_threads: int
    ) -> tuple[Csr, np.ndarray]:
        sums = self.feedback.sums(pairs, codes, n_threads)
        values = pairs.values - sampled(pairs, sums, snapshot.items.factors, n_threads)
        for term in _tiers(snapshot):
            values -= term.at(snapshot, pairs, codes, pairs, n_threads)
        return pairs.with_values(values), sums


def _tiers(snapshot: Snapshot) -> list[NeighbourWeights]:
    return [term for term in snapshot.terms if isinstance(term, NeighbourWeights)]
