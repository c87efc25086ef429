"""Handing a least-squares model and its new ratings to the core (cpp/rows/absorb.hpp)."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from matfac.data.history import History, merge_pairs
from matfac.runtime.memory import aligned_zeros, padded_width
from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot

if TYPE_CHECKING:
    from matfac.solvers.fold_in import RatingFoldIn

_LEAST_PENALTY = 1e-6


def latest_values(history: History, added: Csr, n_threads: int) -> Csr:
    """Return the pairs of the `added` events, with the values that they have in `history`."""
    ratings = history.pairs
    if ratings.size == history.n_events:
        return added
    pairs, _ = merge_pairs(added, None, False, n_threads)
    return pairs.with_values(ratings.values[ratings.find(pairs.rows(), pairs.columns, n_threads)])


class _Rows(NamedTuple):
    rows: np.ndarray
    biases: np.ndarray
    added: Csr
    counts: np.ndarray
    bias_reg: float


class RatingUpdate:
    """Both sides as padded rows, and the `added` ratings of each.

    Values are divided by `unit`, which leaves them a `spread`. Ordinary ones are used as they are,
    which saves a copy; and as `unit` is a power of 4, factors that do not move keep their bits.
    """

    def __init__(self, ridge: RatingFoldIn, snapshot: Snapshot, added: Csr, n_threads: int) -> None:
        self.snapshot, self.n_threads, history = snapshot, n_threads, snapshot.history
        self.rank, self.has_biases = snapshot.users.factors.shape[1], bool(ridge.biases)
        self.unit = 2.0 ** (16 * round(math.log2(snapshot.scale) / 16))
        self.offset, self.spread = snapshot.offset / self.unit, snapshot.scale / self.unit
        by_count = ridge.penalties(np.arange(max(history.pairs.shape) + 1))
        self.penalties = np.maximum(by_count, _LEAST_PENALTY, dtype=np.float32)
        added, (user_reg, item_reg) = self._in_units(added), ridge.bias_regs or (-1, -1)
        self.users = self._rows(snapshot.users, added, history.user_counts, user_reg)
        item_counts = history.pairs.column_counts(n_threads)
        self.items = self._rows(snapshot.items, added.transpose(n_threads), item_counts, item_reg)

    def absorb(self) -> Snapshot:
        """Move items and well-known users by their new ratings, and others by all of theirs."""
        ratings = self._in_units(self.snapshot.history.pairs)
        core.absorb_ratings(self, ratings, aligned_zeros(self.users.rows.shape), self.n_threads)
        return self._result()

    def nudge(self) -> Snapshot:
        """Move the rows that have few new ratings by those alone."""
        core.nudge_rows(self, self.n_threads)
        return self._result()

    def _in_units(self, ratings: Csr) -> Csr:
        return ratings if self.unit == 1 else ratings.with_values(ratings.values / self.unit)

    def _rows(self, side: Side, added: Csr, counts: np.ndarray, bias_reg: float) -> _Rows:
        rows = aligned_zeros((len(side), padded_width(self.rank + self.has_biases)))
        self._copy(side.factors, 1 / math.sqrt(self.unit), rows[:, : self.rank])
        return _Rows(rows, side.biases / np.float32(self.unit), added, counts, bias_reg)

    def _result(self) -> Snapshot:
        return replace(self.snapshot, users=self._side(self.users), items=self._side(self.items))

    def _side(self, moved: _Rows) -> Side:
        factors = np.empty((len(moved.rows), self.rank), np.float32)
        self._copy(moved.rows, math.sqrt(self.unit), factors)
        return Side(moved.biases * np.float32(self.unit), factors)

    def _copy(self, source: np.ndarray, unit: float, target: np.ndarray) -> None:
        order = np.arange(len(source), dtype=np.int32)
        core.place_rows(source, order, unit, target, self.n_threads)
