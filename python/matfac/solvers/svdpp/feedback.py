"""What each user touched, N(u), and the implicit sum z_u = |N(u)|^-½ Σ_{j∈N(u)} y_j."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from matfac.data.history import History
from matfac.data.ids import IdIndex
from matfac.data.interactions import Interactions
from matfac.runtime.memory import aligned_zeros
from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.runtime.stored import Stored
from matfac.solvers.gibbs.design import widened


@dataclass(frozen=True, eq=False)
class FeedbackHistory(History):
    """Ratings, and the `others`: pairs from a separate set of events, numbered alike."""

    others: Csr

    @classmethod
    def join(cls, ratings: History, events: Interactions, n_threads: int) -> FeedbackHistory:
        indexes, columns = [], []
        for side in ("user", "item"):
            rated, column = getattr(ratings, f"{side}s"), getattr(events, f"{side}s")
            index, _, codes = rated.union(column.index)
            indexes.append(index)
            columns.append(column.renumbered(index, codes, n_threads))
            if side == "user" and len(index) == len(rated) + len(column.index):
                raise ValueError(
                    "no user of the implicit events has a rating; their ids look like"
                    f" {column.index.ids[:3].tolist()}, and the ratings' like"
                    f" {rated.ids[:3].tolist()}"
                )
        others = History.from_interactions(
            Interactions(columns[0], columns[1]), True, n_threads
        ).pairs
        history = widened(ratings, indexes[0], indexes[1], n_threads)
        return cls(**history.stored_state(), others=others)


def separate(history: History) -> tuple[History, Csr]:
    """Return the ratings alone, and the other pairs, of which there may be none."""
    state = history.stored_state()
    others = state.pop("others", None) or Csr.empty(history.pairs.shape, 0)
    return History(**state), others


def touched(pairs: Csr, others: Csr) -> Csr:
    """Return a matrix with an entry wherever either has one."""
    if not others.size:
        return pairs
    rated = pairs.with_values(np.ones(pairs.size, np.float32))
    return Csr.from_scipy(rated.to_scipy() + others.to_scipy(), np.float32)


def averaging(sets: Csr) -> Csr:
    """Return the matrix N for which z = N y."""
    counts = sets.row_counts()
    return sets.with_values(np.repeat(np.maximum(counts, 1, dtype=np.float32) ** -0.5, counts))


def renumbered(
    matrix: Csr, row_codes: np.ndarray, column_codes: np.ndarray, shape: tuple[int, int]
) -> tuple[Csr, np.ndarray]:
    """Move each row and column to its new code. Also return where each entry came from."""
    rows, columns = row_codes[matrix.rows()], column_codes[matrix.columns]
    order = np.argsort(rows.astype(np.int64) * shape[1] + columns, kind="stable")
    offsets = np.concatenate([[0], np.bincount(rows, minlength=shape[0]).cumsum()])
    return Csr(offsets, columns[order], matrix.values[order], shape[1]), order


@dataclass(frozen=True, eq=False)
class Feedback(Stored):
    """`factors` holds y, in the units of the snapshot's factors. The ids number its rows."""

    users: IdIndex
    items: IdIndex
    others: Csr
    factors: np.ndarray

    def sums(self, pairs: Csr, users: np.ndarray | None, n_threads: int) -> np.ndarray:
        """Return z for users with these ratings and, unless they are new, these codes."""
        return times(averaging(self.sets(pairs, users)), self.factors, n_threads)

    def sets(self, pairs: Csr, users: np.ndarray | None) -> Csr:
        if users is None or not self.others.size:
            return pairs
        return touched(pairs, self.others.take_rows(users))

    def moved(self, history: History) -> Feedback:
        """Return the same for a history with more ids. A new item has y = 0."""
        users, items = history.users.codes(self.users.ids), history.items.codes(self.items.ids)
        factors = aligned_zeros((len(history.items), self.factors.shape[1]))
        factors[items] = self.factors
        others, _ = renumbered(self.others, users, items, history.pairs.shape)
        return replace(
            self, users=history.users, items=history.items, others=others, factors=factors
        )

    def check_loaded(self) -> None:
        shape = len(self.users), len(self.items)
        if self.others.shape != shape or self.factors.shape[:-1] != shape[1:]:
            raise ValueError("its implicit feedback does not match its ids")
