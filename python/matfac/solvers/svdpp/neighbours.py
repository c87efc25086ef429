"""The third tier: learned weights between items. cpp/neighbours/weights.hpp has its equation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot, Term
from matfac.solvers.scaling import row_moments
from matfac.solvers.svdpp.feedback import renumbered

if TYPE_CHECKING:
    from matfac.solvers.svdpp.feedback import Feedback


@dataclass(frozen=True, eq=False)
class NeighbourWeights(Term):
    """`weights` holds (w, c) for each entry of `neighbours`, and applies to standardised values.

    Residuals are taken from a baseline that training leaves alone: `item_baselines`, and for each
    user the mean of what they leave, shrunk by `user_reg`.
    """

    neighbours: Csr
    weights: np.ndarray
    item_baselines: np.ndarray
    user_reg: float

    ranks = True

    def residuals(self, pairs: Csr, offset: float, scale: float, n_threads: int) -> Csr:
        values = (pairs.values - np.float32(offset)) / np.float32(scale)
        values -= self.item_baselines[pairs.columns]
        counts, sums = pairs.row_counts(), row_moments(pairs.with_values(values), n_threads)[:, 0]
        values -= np.repeat((sums / (counts + self.user_reg)).astype(np.float32), counts)
        return pairs.with_values(values)

    def at(
        self, snapshot: Snapshot, pairs: Csr, users: np.ndarray | None, cells: Csr, n_threads: int
    ) -> np.ndarray:
        """Return the term at `cells`, for users with these ratings and, unless new, these codes."""
        feedback: Feedback = snapshot.fold_in.feedback  # type: ignore[union-attr]
        residuals = self.residuals(pairs, snapshot.offset, snapshot.scale, n_threads)
        histories, terms = (residuals, feedback.sets(pairs, users)), np.empty_like(cells.values)
        core.neighbour_terms(self.neighbours, self.weights, *histories, cells, terms, n_threads)
        terms *= np.float32(snapshot.scale)
        return terms

    def pair_scores(
        self,
        snapshot: Snapshot,
        users: np.ndarray,
        items: np.ndarray,
        times: np.ndarray | None,
        n_threads: int,
    ) -> np.ndarray:
        known = np.flatnonzero((users | items) >= 0)
        order = known[np.argsort(users[known])]
        codes, starts = np.unique(users[order], return_index=True)
        blank = np.empty(len(order), np.float32)
        cells = Csr(np.append(starts, len(order)), items[order], blank, len(snapshot.items))
        scores, pairs = np.zeros(len(users)), snapshot.history.pairs.take_rows(codes)
        scores[order] = self.at(snapshot, pairs, codes, cells, n_threads)
        return scores

    def row_scores(
        self, snapshot: Snapshot, pairs: Csr, rows: Side, users: np.ndarray | None, n_threads: int
    ) -> np.ndarray:
        n_rows, n_items = pairs.shape
        columns = np.tile(np.arange(n_items, dtype=np.int32), n_rows)
        blank = np.empty(len(columns), np.float32)
        cells = Csr(n_items * np.arange(n_rows + 1), columns, blank, n_items)
        return self.at(snapshot, pairs, users, cells, n_threads).reshape(pairs.shape)

    def moved(self, codes: np.ndarray, n_items: int) -> NeighbourWeights:
        """Give the items these codes, among new ones that have no neighbours."""
        neighbours, order = renumbered(self.neighbours, codes, codes, (n_items, n_items))
        baselines = np.zeros(n_items, np.float32)
        baselines[codes] = self.item_baselines
        return replace(
            self, neighbours=neighbours, weights=self.weights[order], item_baselines=baselines
        )

    def check_loaded(self) -> None:
        fits_items = self.neighbours.shape == 2 * self.item_baselines.shape
        if not fits_items or self.weights.shape != (self.neighbours.size, 2):
            raise ValueError("its neighbours do not match their weights")
