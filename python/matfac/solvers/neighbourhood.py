"""KNN's term: a weighted average of the residuals of similar items, or of similar users."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from matfac.data.history import History
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot, Term
from matfac.solvers.neighbours import bias_residuals, most_similar, unit_rows


@dataclass(frozen=True, eq=False)
class Neighbourhood(Term):
    """Σ w r / (damping + Σ w), over the neighbours on `side` that have a residual r.

    `residuals` is users by items, in units of the snapshot's scale. Row a of `weights` holds the
    squared similarities of a's neighbours.
    """

    side: str
    n_neighbors: int
    shrinkage: float
    damping: float
    residuals: Csr
    weights: Csr

    ranks = True

    def pair_scores(
        self,
        snapshot: Snapshot,
        users: np.ndarray,
        items: np.ndarray,
        times: np.ndarray | None,
        n_threads: int,
    ) -> np.ndarray:
        targets, raters = (items, users) if self.side == "item" else (users, items)
        order = np.argsort(raters)
        averages, scores = np.empty(len(order)), np.empty(len(order))
        pairs = targets[order], raters[order]
        core.average_pairs(self.weights, self._by_rater, *pairs, self.damping, averages, n_threads)
        scores[order] = averages * snapshot.scale
        return scores

    def row_scores(
        self, snapshot: Snapshot, pairs: Csr, rows: Side, users: np.ndarray | None, n_threads: int
    ) -> np.ndarray:
        if self.side == "item":
            left, right = _residuals(snapshot, pairs, rows), self._weights_by_neighbour
        elif users is None:
            left, right = self._weigh(_residuals(snapshot, pairs, rows), n_threads), self.residuals
        else:
            left, right = self.weights.take_rows(users), self.residuals
        averages = np.empty((len(rows), right.n_columns), np.float32)
        core.average_rows(left, right, self.side == "user", self.damping, averages, n_threads)
        averages *= snapshot.scale
        return averages

    def similarities(self, snapshot: Snapshot, side: str, code: int) -> np.ndarray | None:
        if side != self.side:
            return None
        return np.sqrt(_dense_row(self.weights, code))

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, user: int, item: int
    ) -> np.ndarray | None:
        """Split the term among the user's `pairs`, if it is an average over them."""
        if self.side != "item":
            return None
        weights = _dense_row(self.weights, item)[pairs.columns]
        residuals = self.residuals.take_rows(np.array([user])).values * snapshot.scale
        return weights * residuals / (self.damping + weights.sum())

    def updated(self, before: History, after: Snapshot, n_threads: int) -> Neighbourhood:
        """Take the new residuals, and search again for the ids that have gained ratings."""
        import scipy.sparse as sp

        history = after.history
        term = replace(self, residuals=_residuals(after, history.pairs, after.users))
        old_ids, ids = (getattr(part, f"{self.side}s") for part in (before, history))
        old_counts, counts = (getattr(part, f"{self.side}_counts") for part in (before, history))
        codes = ids.codes(old_ids.ids)
        is_stale = np.ones(len(ids), bool)
        is_stale[codes] = old_counts != counts[codes]
        stale = np.flatnonzero(is_stale).astype(np.int32)
        queries = term._unit_rows.take_rows(stale)
        kept, found = self.weights, term._weigh(queries, n_threads, stale)
        kept_values = np.where(is_stale[codes][kept.rows()], 0, kept.values)
        shape = len(ids), len(ids)
        merged = sp.csr_array((kept_values, (codes[kept.rows()], codes[kept.columns])), shape)
        merged += sp.csr_array((found.values, (stale[found.rows()], found.columns)), shape)
        return replace(term, weights=Csr.from_scipy(merged, np.float32))

    def _weigh(self, rows: Csr, n_threads: int, codes: np.ndarray | None = None) -> Csr:
        """Return the weights of the neighbours of some rows of residuals, with these codes."""
        excluded = np.full(rows.shape[0], -1, np.int32) if codes is None else codes
        settings = excluded, self.n_neighbors, self.shrinkage, n_threads
        return squared(most_similar(unit_rows(rows, n_threads), self._unit_columns, *settings))

    @cached_property
    def _by_rater(self) -> Csr:
        return self.residuals if self.side == "item" else self.residuals.transpose(1)

    @cached_property
    def _unit_rows(self) -> Csr:
        return unit_rows(self.residuals if self.side == "user" else self.residuals.transpose(1), 1)

    @cached_property
    def _unit_columns(self) -> Csr:
        return self._unit_rows.transpose(1)

    @cached_property
    def _weights_by_neighbour(self) -> Csr:
        return self.weights.transpose(1)


def squared(similarities: Csr) -> Csr:
    return similarities.with_values(np.square(similarities.values))


def _dense_row(matrix: Csr, row: int) -> np.ndarray:
    return matrix.take_rows(np.array([row])).to_scipy().toarray()[0]


def _residuals(snapshot: Snapshot, pairs: Csr, users: Side) -> Csr:
    return bias_residuals(pairs, snapshot.offset, users, snapshot.items, snapshot.scale)
