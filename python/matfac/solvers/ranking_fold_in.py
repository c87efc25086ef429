"""Fitting some rows of a pairwise ranking model while the other side stays fixed."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from matfac.data.recency import decay
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.comparisons import item_comparisons, user_comparisons

_CHUNK_CELLS = 1 << 22  # numbers in the comparisons that are built at one time
# What one old pair adds to the penalty on a move, in mean squares of the other side's factors.
_OLD_CURVATURE = 1.0
_LEAST_DRAWS = 4  # rivals for each pair


class Rows(NamedTuple):
    """Rows to move: the pairs to learn from, their factors and bias now, and their pairs in all."""

    side: str
    pairs: Csr
    recency: np.ndarray | float
    start: np.ndarray
    counts: np.ndarray


class Effort(NamedTuple):
    comparisons: int  # the least for a row
    steps: int


_THOROUGH, _QUICK = Effort(2048, 6), Effort(8, 3)


@dataclass(frozen=True, eq=False)
class RankingFoldIn(FoldIn):
    """Minimise BPR's Σ -ln logistic(s_ui - s_uj) + reg·n^reg_exponent·|row|², on a sample of j.

    With its rivals drawn, a row's problem is a logistic regression. The draws depend on the row's
    own pairs alone, so a history gets the same factors whatever is folded in with it.
    """

    reg: float
    reg_exponent: float
    half_life: float | None = None

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        rank = snapshot.items.factors.shape[1]
        start = np.zeros((pairs.shape[0], rank + 1), np.float32)
        rows = Rows(side, pairs, self._recency(snapshot, times), start, pairs.row_counts())
        return self._move(snapshot, rows, snapshot.history.pairs.size, _THOROUGH, n_threads)

    def absorb(self, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
        """Fit the touched rows to their new pairs alone, held back by their old ones."""
        history = snapshot.history
        at = np.unique(history.pairs.find(added.rows(), added.columns, n_threads))
        at = at[at >= 0]  # a pair that was returned in full is gone
        times = history.pair_times
        recency = self._recency(snapshot, None if times is None else times[at])
        offsets = at.searchsorted(history.pairs.offsets)
        weights = np.ones(len(at), np.float32) * recency
        pairs = Csr(offsets, history.pairs.columns[at], weights, added.n_columns)
        for side, cells, counts in [
            ("user", pairs, history.user_counts),
            ("item", pairs.transpose(n_threads), history.item_counts),
        ]:
            old, touched = snapshot.sides(side)[0], np.flatnonzero(cells.row_counts())
            cells = cells.take_rows(touched)
            start = np.column_stack([old.factors[touched], old.biases[touched]])
            rows = Rows(side, cells, cells.values, start, counts[touched])
            moved = old.with_rows(touched, self._move(snapshot, rows, len(at), _QUICK, n_threads))
            snapshot = (
                replace(snapshot, users=moved) if side == "user" else replace(snapshot, items=moved)
            )
        return snapshot

    def _recency(self, snapshot: Snapshot, times: np.ndarray | None) -> np.ndarray | float:
        if self.half_life is None or times is None:
            return 1.0
        return decay(times, self.half_life, snapshot.history.latest_time)

    def _move(
        self, snapshot: Snapshot, rows: Rows, n_pairs: int, effort: Effort, n_threads: int
    ) -> Side:
        """Solve for each row's move from its start. An item is the rival in `n_pairs` pairs."""
        pairs, is_item = rows.pairs, rows.side == "item"
        other, n_items = snapshot.sides(rows.side)[1].factors, len(snapshot.items)
        counts, size = pairs.row_counts(), other.shape[1] + is_item
        recency = np.broadcast_to(rows.recency, pairs.size)
        draws = np.maximum(-(-effort.comparisons // np.maximum(counts, 1)), _LEAST_DRAWS)
        offsets = np.concatenate([[0], np.cumsum(counts * draws)])
        weights = rows.counts + is_item * snapshot.history.pairs.size / n_items
        penalties = self.reg * np.maximum(weights, 1) ** self.reg_exponent
        if (n_old := rows.counts - counts).any():
            penalties += _OLD_CURVATURE * n_old * np.square(other[pairs.columns[:4096]]).mean()
        chunks = np.flatnonzero(np.diff(offsets[:-1] * size // _CHUNK_CELLS, prepend=-1))
        solved = rows.start.copy()
        for first, end in itertools.pairwise([*chunks, len(counts)]):
            row = np.repeat(np.arange(first, end), np.diff(offsets[first : end + 1]))
            turn = np.arange(offsets[first], offsets[end]) - offsets[row]
            pair = pairs.offsets[row] + turn // draws[row]
            uniform = _spread_evenly(turn, pairs.columns[pairs.offsets[row]])
            sample = snapshot, pairs, row, pair, uniform, recency[pair] / draws[row]
            made = (
                item_comparisons(*sample, n_pairs / n_items)
                if is_item
                else user_comparisons(*sample)
            )
            starts = (1 + is_item) * (offsets[first : end + 1] - offsets[first])
            block = solved[first:end, :size]
            block += made.best_moves(starts, block, penalties[first:end], effort.steps, n_threads)
        return Side(solved[:, -1].copy(), solved[:, :-1].copy())


def _spread_evenly(turn: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Return the golden-ratio sequence in [0, 1), which covers it more evenly than random draws."""
    return (turn * 0.6180339887498949 + phase * 0.7548776662466927) % 1
