"""Taking new ratings into a least-squares model, without losing what early stopping gained.

SGD stops short of the optimum, and solving a row afresh would overfit it. So each row is taken to
be at rest on its old ratings, and moves only as far as the new ones, and the other side's moves,
push it.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from matfac.data.history import History, merge_pairs
from matfac.runtime.memory import aligned_zeros, padded_width
from matfac.runtime.native import core
from matfac.runtime.products import gram, sampled
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.alternation import ITEMS, USERS
from matfac.solvers.row_problems import with_bias_reg
from matfac.solvers.rows import ConjugateGradient, RowProblem, RowSolution, half_sweep

if TYPE_CHECKING:
    from matfac.solvers.fold_in import RatingFoldIn

# A row is far from its solution if more than this share of its ratings is new.
NEW_SHARE = 0.25
_FAR, _NEAR = ConjugateGradient(30, 0.05), ConjugateGradient(2, 0.1, 1.2)
# A user with more ratings than this gains little from reading the old ones again.
_MANY_RATINGS = 150
_MOMENT_SAMPLE = 512
_LEAST_PENALTY = 1e-6


def latest_values(history: History, added: Csr, n_threads: int) -> Csr:
    """Return the pairs of the `added` events, with the values that they have in `history`."""
    ratings = history.pairs
    if ratings.size == history.n_events:
        return added
    pairs, _ = merge_pairs(added, None, False, n_threads)
    return pairs.with_values(ratings.values[ratings.find(pairs.rows(), pairs.columns, n_threads)])


def absorb_ratings(ridge: RatingFoldIn, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
    """Move items and well-known users by their new ratings, and other users by all of theirs."""
    added = latest_values(snapshot.history, added, n_threads)
    update = RatingUpdate(ridge, snapshot, added, n_threads)
    is_touched, is_far = update.is_touched[USERS], update.is_far[USERS]
    is_solved = is_far | (is_touched & (update.counts[USERS] <= _MANY_RATINGS))
    ratings = update.in_units(snapshot.history.pairs)
    anchors = update.user_anchors(ratings, is_solved)
    update.solve_users(ratings, anchors, is_far)  # first, so that items can learn from them
    update.step(ITEMS, update.is_touched[ITEMS])
    update.solve_users(ratings, anchors, is_solved)
    update.step(USERS, ~is_solved, scratch=anchors)
    return update.result()


class RatingUpdate:
    """Both sides as padded rows, and the `added` ratings of each.

    Values are divided by `unit`, which leaves them a `spread`. Ordinary ones are used as they are,
    which saves a copy; and as `unit` is a power of 4, factors that do not move keep their bits.
    A row's last unknown is its bias over √spread. While its side is fixed, that column is √spread.
    """

    def __init__(self, ridge: RatingFoldIn, snapshot: Snapshot, added: Csr, n_threads: int) -> None:
        self.ridge, self.snapshot, self.n_threads = ridge, snapshot, n_threads
        self.rank, history = snapshot.users.factors.shape[1], snapshot.history
        self.unit = 2.0 ** (16 * round(math.log2(snapshot.scale) / 16))
        self.spread = snapshot.scale / self.unit
        added = self.in_units(added)
        self.added = added, added.transpose(n_threads)
        self.counts = history.user_counts, history.pairs.column_counts(n_threads)
        new = [cells.row_counts() for cells in self.added]
        self.old_counts = [n - n_new for n, n_new in zip(self.counts, new, strict=True)]
        self.is_touched = [n_new > 0 for n_new in new]
        self.is_far = [n_new > NEW_SHARE * n for n, n_new in zip(self.counts, new, strict=True)]
        self.penalties = [self._penalties(counts) for counts in self.counts]
        self.moments: dict[int, np.ndarray] = {}
        sides = snapshot.users, snapshot.items
        self.biases = [side.biases / np.float32(self.unit) for side in sides]
        width = padded_width(self.rank + ridge.biases)
        self.rows = [aligned_zeros((len(side), width)) for side in sides]
        for side, rows in zip(sides, self.rows, strict=True):
            self._copy(side.factors, 1 / math.sqrt(self.unit), rows[:, : self.rank])

    def in_units(self, ratings: Csr) -> Csr:
        return ratings if self.unit == 1 else ratings.with_values(ratings.values / self.unit)

    def step(self, side: int, chosen: np.ndarray, scratch: np.ndarray | None = None) -> None:
        """Move the chosen rows by the δ that minimises Σ_added (e - δ·y)² + δᵀ(n_old·C + λ)δ.

        This is recursive least squares, with the mean yyᵀ of all ratings, C, standing in for each
        of a row's old ones. A bias's own penalty counts as that many old ratings. `scratch`
        spares fresh memory, which is slow to touch.
        """
        if not (chosen := chosen & self.is_touched[side]).any():
            return
        problem, rows = self._problem(side, self.added[side], chosen), self.rows[side]
        cells = problem.cells
        errors = cells.values - sampled(cells, rows, problem.fixed, self.n_threads)
        problem = replace(
            problem,
            cells=cells.with_values(errors),
            gram=self._moments(1 - side),
            gram_weights=self.old_counts[side] + (self.ridge.bias_regs or (0, 0))[side],
        )
        moves = aligned_zeros(rows.shape) if scratch is None else scratch
        moves.fill(0)
        self._sweep(side, problem, moves)
        rows += moves
        self._read_biases(side, chosen)

    def user_anchors(self, ratings: Csr, chosen: np.ndarray) -> np.ndarray:
        """Return the prior means m that make each user's x the optimum for the old ratings.

        With the old penalty λ₀ and the present one λ, λ·m = λ₀·x - Σ_old e·y.
        """
        n_old = self.old_counts[USERS]
        old = replace(
            self._problem(USERS, ratings, chosen & (n_old > 0)), penalties=self._penalties(n_old)
        )
        new = replace(old, cells=self.added[USERS], penalties=0.0)
        anchors = aligned_zeros(self.rows[USERS].shape)
        at = RowSolution(self.rows[USERS], np.empty(len(anchors)))
        for part, sign in [(old, -1), (new, 1)]:
            scales = sign / self.penalties[USERS]
            core.add_descents(part.for_core(), at, scales, anchors, self.n_threads)
        return anchors

    def solve_users(self, ratings: Csr, anchors: np.ndarray, chosen: np.ndarray) -> None:
        """Solve the chosen users on all their ratings, with the penalty centred on `anchors`."""
        if not chosen.any():
            return
        problem = replace(self._problem(USERS, ratings, chosen), means=anchors)
        if self.ridge.bias_regs:
            problem = with_bias_reg(problem, self.spread * self.ridge.bias_regs[USERS])
        self._sweep(USERS, problem, self.rows[USERS])
        self._read_biases(USERS, chosen)

    def result(self) -> Snapshot:
        return replace(self.snapshot, users=self._side(USERS), items=self._side(ITEMS))

    def _problem(self, side: int, cells: Csr, chosen: np.ndarray) -> RowProblem:
        """Make ready to move one side."""
        fixed, root = self.rows[1 - side], math.sqrt(self.spread)
        if self.ridge.biases:
            self.rows[side][:, self.rank], fixed[:, self.rank] = self.biases[side] / root, root
        shifts = self.biases[1 - side] + np.float32(self.snapshot.offset / self.unit)
        size = self.rank + self.ridge.biases
        return RowProblem(cells, fixed, self.penalties[side], size, shifts=shifts, active=chosen)

    def _penalties(self, counts: np.ndarray) -> np.ndarray:
        penalties = np.maximum(self.ridge.penalties(counts), _LEAST_PENALTY)
        return (self.spread * penalties).astype(np.float32)

    def _sweep(self, side: int, problem: RowProblem, rows: np.ndarray) -> None:
        squares, is_far = self._moments(1 - side).diagonal(), self.is_far[side]
        for group, settings in [(is_far, _FAR), (~is_far, _NEAR)]:
            if (active := group & problem.active).any():
                way = replace(settings, mean_squares=squares)
                half_sweep(replace(problem, active=active), rows, way, self.n_threads)

    def _moments(self, side: int) -> np.ndarray:
        """Return the mean yyᵀ of the fixed side's rows, over evenly spaced ratings."""
        if side not in self.moments:
            ends = self.counts[side].cumsum()
            spots = (2 * np.arange(_MOMENT_SAMPLE) + 1) * ends[-1] // (2 * _MOMENT_SAMPLE)
            sample = self.rows[side].take(ends.searchsorted(spots, "right"), axis=0)
            self.moments[side] = gram(sample, 1) / _MOMENT_SAMPLE
        return self.moments[side]

    def _read_biases(self, side: int, has_moved: np.ndarray) -> None:
        if self.ridge.biases:
            moved = self.rows[side][:, self.rank] * math.sqrt(self.spread)
            np.copyto(self.biases[side], moved, where=has_moved)

    def _side(self, side: int) -> Side:
        factors = np.empty((len(self.rows[side]), self.rank), np.float32)
        self._copy(self.rows[side], math.sqrt(self.unit), factors)
        return Side(self.biases[side] * np.float32(self.unit), factors)

    def _copy(self, source: np.ndarray, unit: float, target: np.ndarray) -> None:
        order = np.arange(len(source), dtype=np.int32)
        core.place_rows(source, order, unit, target, self.n_threads)
