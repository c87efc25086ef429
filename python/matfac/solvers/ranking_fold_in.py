"""Fitting some rows of a pairwise ranking model while the other side stays fixed."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matfac.data.recency import decay
from matfac.runtime.memory import aligned_zeros
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.fold_in import with_last_column
from matfac.solvers.reweighting import minimise_rows
from matfac.solvers.rows import ConjugateGradient, RowProblem

_CHUNK_CELLS = 1 << 22  # numbers in the comparisons that are built at one time
_NEWTON_STEPS = 6


class Comparisons(NamedTuple):
    """Each asks, with some weight, for x·feature + shift to be positive."""

    features: np.ndarray
    shifts: np.ndarray
    weights: np.ndarray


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
        return self._fit(snapshot, pairs, times, side, 2048, n_threads)

    def refit_side(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        touched: np.ndarray,
        n_threads: int,
    ) -> Side:
        if times is not None:
            times = times[np.repeat(touched, pairs.row_counts())]
        new = self._fit(
            snapshot, pairs.take_rows(np.flatnonzero(touched)), times, side, 256, n_threads
        )
        return snapshot.sides(side)[0].with_rows(touched, new)

    def _fit(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        sample: int,
        n_threads: int,
    ) -> Side:
        """Give each row at least `sample` comparisons, and each of its pairs equally many."""
        history, rank = snapshot.history, snapshot.items.factors.shape[1]
        counts, is_item = pairs.row_counts(), side == "item"
        recency = np.ones(pairs.size, np.float32)
        if self.half_life is not None and times is not None and history.pair_times is not None:
            recency = decay(times, self.half_life, history.pair_times.max())
        draws = -(-sample // np.maximum(counts, 1))
        offsets = np.concatenate([[0], np.cumsum(counts * draws)])
        as_rival = is_item * history.pairs.size / len(history.items)
        penalties = self.reg * np.maximum(counts + as_rival, 1) ** self.reg_exponent
        chunks = np.flatnonzero(np.diff(offsets[:-1] * (rank + 1) // _CHUNK_CELLS, prepend=-1))
        solved = np.zeros((len(counts), rank + 1), np.float32)
        for first, end in itertools.pairwise([*chunks, len(counts)]):
            row = np.repeat(np.arange(first, end), np.diff(offsets[first : end + 1]))
            turn = np.arange(offsets[first], offsets[end]) - offsets[row]
            pair = pairs.offsets[row] + turn // draws[row]
            compare = _item_comparisons if is_item else _user_comparisons
            uniform = _spread_evenly(turn, pairs.columns[pairs.offsets[row]])
            made = compare(snapshot, pairs, row, pair, uniform, recency[pair] / draws[row])
            size, each = len(made.shifts), 1 + is_item
            starts = each * (offsets[first : end + 1] - offsets[first])
            cells = Csr(starts, np.arange(size, dtype=np.int32), np.ones(size, np.float32), size)
            problem = RowProblem(
                cells,
                made.features,
                penalties[first:end],
                rank + is_item,
                weights=made.weights.astype(np.float32),
                shifts=made.shifts.astype(np.float32),
            )
            rows = aligned_zeros((end - first, made.features.shape[1]))
            way = ConjugateGradient(4, 0.1, mean_squares=np.ones(rank + is_item))
            minimise_rows(problem, rows, "logistic", way, _NEWTON_STEPS, n_threads)
            solved[first:end, : rank + is_item] = rows[:, : rank + is_item]
        return Side(solved[:, rank].copy(), solved[:, :rank].copy())


def _spread_evenly(turn: np.ndarray, phase: np.ndarray) -> np.ndarray:
    """Return the golden-ratio sequence in [0, 1), which covers it more evenly than random draws."""
    return (turn * 0.6180339887498949 + phase * 0.7548776662466927) % 1


def _user_comparisons(
    snapshot: Snapshot,
    pairs: Csr,
    row: np.ndarray,
    pair: np.ndarray,
    uniform: np.ndarray,
    weights: np.ndarray,
) -> Comparisons:
    """The user's item against a rival: p·(q_i - q_j) + b_i - b_j."""
    items, own = snapshot.items, pairs.columns[pair]
    rivals = (uniform * len(items)).astype(np.int32)
    return Comparisons(
        with_last_column(items.factors[own] - items.factors[rivals], None),
        items.biases[own] - items.biases[rivals],
        weights * (pairs.find(row, rivals) < 0),
    )


def _item_comparisons(
    snapshot: Snapshot,
    pairs: Csr,
    row: np.ndarray,
    pair: np.ndarray,
    uniform: np.ndarray,
    weights: np.ndarray,
) -> Comparisons:
    """By turns, the item above a rival for one of its users, and below anyone's item."""
    stored, n_items = snapshot.history.pairs, len(snapshot.items)
    fans, rivals = pairs.columns[pair], (uniform * n_items).astype(np.int32)
    others = (uniform * stored.size).astype(np.int64)
    strangers = (stored.offsets.searchsorted(others, "right") - 1).astype(np.int32)
    sample_sizes = np.bincount(row - row[:1])[row - row[:1]]
    below = stored.size / n_items / sample_sizes * (pairs.find(row, strangers) < 0)
    above = weights * (stored.find(fans, rivals) < 0)
    users = np.column_stack([fans, strangers]).ravel()
    opponents = np.column_stack([rivals, stored.columns[others]]).ravel()
    signs = np.tile(np.float32([1, -1]), len(row))
    features = with_last_column(snapshot.users.factors[users], 1)
    features *= signs[:, None]
    shifts = signs * (snapshot.users.biases[users] - snapshot.scores(users, opponents, 1))
    return Comparisons(features, shifts, np.column_stack([above, below]).ravel())
