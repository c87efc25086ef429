"""The immutable result of training any recommender."""

from __future__ import annotations

import abc
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from matfac.data.history import History
from matfac.runtime.native import core
from matfac.runtime.stored import Stored

if TYPE_CHECKING:
    from matfac.runtime.sparse import Csr


@dataclass(frozen=True, eq=False)
class Side(Stored):
    """The float32 biases and factors of all users, or of all items. There may be no factors."""

    biases: np.ndarray
    factors: np.ndarray

    def __post_init__(self) -> None:
        self.biases.flags.writeable = self.factors.flags.writeable = False

    @classmethod
    def of_biases(cls, biases: np.ndarray) -> Side:
        return cls(biases.astype(np.float32), np.empty((len(biases), 0), np.float32))

    def __len__(self) -> int:
        return len(self.biases)

    def take(self, rows: np.ndarray) -> Side:
        return Side(self.biases[rows], self.factors[rows])

    def with_rows(self, rows: np.ndarray, new: Side) -> Side:
        """Return a copy in which these rows are `new`."""
        biases, factors = self.biases.copy(), self.factors.copy()
        biases[rows], factors[rows] = new.biases, new.factors
        return Side(biases, factors)

    def check_loaded(self) -> None:
        if self.biases.ndim != 1 or self.factors.ndim != 2 or len(self.factors) != len(self):
            raise ValueError("its biases do not match its factors")
        self.__post_init__()


class Link(Stored, abc.ABC):
    """A map from scores to values that rises with the score, so that ranking can ignore it."""

    @abc.abstractmethod
    def __call__(self, scores: np.ndarray, users: np.ndarray) -> np.ndarray:
        """Map each score, given the code of its user (-1 for an unknown one)."""

    def updated(self, before: History, after: Snapshot) -> Link:
        """Return the link for a model that `update` refitted, whose ids may be renumbered."""
        return self


class FoldIn(Stored, abc.ABC):
    """A model's way to fit some rows of one side while the other side stays fixed."""

    # Whether `solve` reads `times`, which for items cost a transposition.
    uses_times: ClassVar[bool] = True

    @abc.abstractmethod
    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        """Fit a "user" or "item" to each row of `pairs`, whose columns are the other side."""

    def absorb(self, snapshot: Snapshot, added: Csr, n_threads: int) -> Snapshot:
        """Take in the `added` events, which the snapshot's history holds but its rows never saw."""
        users, items = added.row_counts() > 0, added.column_counts(n_threads) > 0
        return self.refit(snapshot, users, items, n_threads)

    def refit(
        self, snapshot: Snapshot, users: np.ndarray, items: np.ndarray, n_threads: int
    ) -> Snapshot:
        """Fit again the users and items that the two masks mark, whose history has grown."""
        history = snapshot.history
        by_user = history.pairs, history.pair_times, "user", users, n_threads
        snapshot = replace(snapshot, users=self.refit_side(snapshot, *by_user))
        times = history.pair_times
        if times is not None and self.uses_times:
            times = history.pairs.with_values(times).transpose(n_threads).values
        else:
            times = None
        by_item = history.pairs.transpose(n_threads), times, "item", items, n_threads
        snapshot = replace(snapshot, items=self.refit_side(snapshot, *by_item))
        return replace(snapshot, users=self.refit_side(snapshot, *by_user))

    def refit_side(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        touched: np.ndarray,
        n_threads: int,
    ) -> Side:
        """Return a whole side with its `touched` rows fitted again. `pairs` has all its rows."""
        if times is not None:
            times = times[np.repeat(touched, pairs.row_counts())]
        new = self.solve(snapshot, pairs.take_rows(np.flatnonzero(touched)), times, side, n_threads)
        return snapshot.sides(side)[0].with_rows(touched, new)

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, user: int, item: int
    ) -> np.ndarray:
        """Split p_user·q_item among the user's `pairs`, which are one row.

        By default p is read as the ridge fit to its own scores s_j = p·q_j on those items, so that
        item j contributes s_j q_jᵀ(QᵀQ + εI)⁻¹q_item.
        """
        past = snapshot.items.factors[pairs.columns].astype(np.float64)
        left, sizes, right = np.linalg.svd(past, full_matrices=False)
        inverse = sizes / np.maximum(sizes**2 + 0.01 * np.mean(sizes**2), 1e-300)
        likeness = left @ (inverse * (right @ snapshot.items.factors[item]))
        return likeness * (past @ snapshot.users.factors[user])


class Term(Stored, abc.ABC):
    """An addition to the score that is no product of factors, in the data's units."""

    # A term that is zero where no time is given does not rank, and lists never ask for it.
    ranks: ClassVar[bool] = False

    @abc.abstractmethod
    def pair_scores(
        self,
        snapshot: Snapshot,
        users: np.ndarray,
        items: np.ndarray,
        times: np.ndarray | None,
        n_threads: int,
    ) -> np.ndarray | float:
        """Return the term for pairs of codes, where -1 is an unknown id."""

    def row_scores(
        self, snapshot: Snapshot, pairs: Csr, rows: Side, users: np.ndarray | None, n_threads: int
    ) -> np.ndarray:
        """Return the term for every item, for users with these histories, rows and codes.

        Users that were just folded in have no codes.
        """
        raise NotImplementedError

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, user: int, item: int
    ) -> np.ndarray | None:
        """Split the term among the user's `pairs`, if it comes from them."""
        return None

    def similarities(self, snapshot: Snapshot, side: str, code: int) -> np.ndarray | None:
        """Return how like one "user" or "item" all the others are, if this term measures that."""
        return None

    def updated(self, before: History, after: Snapshot, n_threads: int) -> Term:
        """Return the term for a model that `update` refitted, whose ids may be renumbered."""
        return self


@dataclass(frozen=True, eq=False)
class Snapshot(Stored):
    """score(u, i) = offset + users.biases[u] + items.biases[i] + users.factors[u]·items.factors[i]

    Scores are in the data's units. Training worked in units of `scale`, so its biases were these
    over `scale` and its factors these over sqrt(`scale`). A prediction is the score plus any
    `terms`, passed through `link` and clipped to `value_range` if the model has them.
    """

    history: History
    users: Side
    items: Side
    fold_in: FoldIn | None = None
    offset: float = 0.0
    scale: float = 1.0
    link: Link | None = None
    value_range: tuple[float, float] | None = None
    terms: tuple[Term, ...] = ()
    typical: tuple[Side, Side] | None = None  # one user and one item that stand in for unknown ones

    @cached_property
    def cache(self) -> dict[Any, Any]:
        """What queries derive and reuse. Entries never change, so a race only repeats work."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return self.stored_state()

    def sides(self, side: str) -> tuple[Side, Side]:
        """Return the "user" or the "item" side, and then the other."""
        return (self.users, self.items) if side == "user" else (self.items, self.users)

    def scores(self, users: np.ndarray, items: np.ndarray, n_threads: int) -> np.ndarray:
        """Score pairs of int32 codes. A code of -1 is the typical row, or else one of zeros."""
        scores = np.empty(len(users))
        core.score_pairs(self.users, self.items, users, items, self.offset, scores, n_threads)
        if self.typical is None:
            return scores
        for is_new_user, is_new_item in [(True, False), (False, True), (True, True)]:
            at = np.flatnonzero(((users < 0) == is_new_user) & ((items < 0) == is_new_item))
            stand_in = Snapshot(
                self.history,
                self.typical[0] if is_new_user else self.users,
                self.typical[1] if is_new_item else self.items,
                offset=self.offset,
            )
            scores[at] = stand_in.scores(users[at].clip(0), items[at].clip(0), n_threads)
        return scores

    def predictions(
        self, users: np.ndarray, items: np.ndarray, times: np.ndarray | None, n_threads: int
    ) -> np.ndarray:
        values = self.scores(users, items, n_threads)
        for term in self.terms:
            values += term.pair_scores(self, users, items, times, n_threads)
        if self.link:
            values = self.link(values, users)
        return np.clip(values, *self.value_range, out=values) if self.value_range else values

    def check_loaded(self) -> None:
        has_all_rows = (len(self.users), len(self.items)) == self.history.shape
        if not has_all_rows or self.users.factors.shape[1] != self.items.factors.shape[1]:
            raise ValueError("its factors do not match its ids")
