"""The immutable result of training any recommender."""

from __future__ import annotations

import abc
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from matfac.data.history import History
from matfac.runtime.native import core
from matfac.storage.stored import Stored

if TYPE_CHECKING:
    from matfac.runtime.sparse import Csr


@dataclass(frozen=True, eq=False)
class Side(Stored):
    """The float32 biases and factors of all users, or of all items. There may be no factors."""

    biases: np.ndarray
    factors: np.ndarray

    def __post_init__(self) -> None:
        self.biases.flags.writeable = self.factors.flags.writeable = False

    def __len__(self) -> int:
        return len(self.biases)

    def check_loaded(self) -> None:
        if self.biases.ndim != 1 or self.factors.ndim != 2 or len(self.factors) != len(self):
            raise ValueError("its biases do not match its factors")
        self.__post_init__()


class Link(Stored, abc.ABC):
    """A map from scores to values that rises with the score, so that ranking can ignore it."""

    @abc.abstractmethod
    def __call__(self, scores: np.ndarray, users: np.ndarray) -> np.ndarray:
        """Map each score, given the code of its user (-1 for an unknown one)."""


class FoldIn(Stored, abc.ABC):
    """A model's way to fit some rows of one side while the other side stays fixed."""

    @abc.abstractmethod
    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        """Fit a "user" or "item" to each row of `pairs`, whose columns are the other side."""


@dataclass(frozen=True, eq=False)
class Snapshot(Stored):
    """score(u, i) = offset + users.biases[u] + items.biases[i] + users.factors[u]·items.factors[i]

    Scores are in the data's units. Training worked in units of `scale`, so its biases were these
    over `scale` and its factors these over sqrt(`scale`). A prediction is the score, passed through
    `link` and clipped to `value_range` if the model has them.
    """

    history: History
    users: Side
    items: Side
    fold_in: FoldIn | None = None
    offset: float = 0.0
    scale: float = 1.0
    link: Link | None = None
    value_range: tuple[float, float] | None = None

    def scores(self, users: np.ndarray, items: np.ndarray, n_threads: int) -> np.ndarray:
        """Score pairs of int32 codes. A code of -1 has no bias and no factors."""
        scores = np.empty(len(users))
        core.score_pairs(self.users, self.items, users, items, self.offset, scores, n_threads)
        return scores

    def predictions(
        self, users: np.ndarray, items: np.ndarray, times: np.ndarray | None, n_threads: int
    ) -> np.ndarray:
        values = self.scores(users, items, n_threads)
        if self.link:
            values = self.link(values, users)
        return np.clip(values, *self.value_range, out=values) if self.value_range else values

    def check_loaded(self) -> None:
        has_all_rows = (len(self.users), len(self.items)) == self.history.pairs.shape
        if not has_all_rows or self.users.factors.shape[1] != self.items.factors.shape[1]:
            raise ValueError("its factors do not match its ids")
