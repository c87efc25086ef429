"""Hofmann's aspect model for counts of clicks, plays or purchases."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from matfac.nmf.aspects import distributions
from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_integer
from matfac.runtime.products import times as multiply
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.job import Job, SnapshotSolver
from matfac.training.loop import Record


@dataclass(eq=False, repr=False)
class PLSA(Recommender):
    """Scores are P(item | user) = Σ P(item | topic)·P(topic | user), by maximum likelihood.

    That is NMF of the counts under the KL divergence, with the factors normalised:
    `user_factors_` holds P(topic | user), and `item_factors_` P(item | topic).

    Parameters
    ----------
    n_components
        The number of topics.
    max_iter, tol
        Training stops when ten passes change the divergence by at most a share `tol`.
    """

    n_components: int = 32
    _: KW_ONLY
    max_iter: int = 50
    tol: float = 1e-3

    predicts_ratings: ClassVar[bool] = False

    def _check_settings(self) -> None:
        check_integer("n_components", self.n_components, 1)

    def _train(self, job: Job) -> Snapshot:
        return job.run(_Aspects(job, self.n_components), self.max_iter, self.tol)


@dataclass(frozen=True, eq=False)
class AspectFoldIn(FoldIn):
    """The expected count is the user's total times the score, and each row maximises likelihood."""

    uses_times: ClassVar[bool] = False

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        if side == "user":
            return _users(pairs, snapshot.items.factors, n_threads)
        counts = snapshot.users.factors * _totals(snapshot.history.pairs, n_threads)
        return _unbiased(_problem(pairs, n_threads).encode(counts.T)[0])

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, user: int, item: int
    ) -> np.ndarray:
        """P(topic | user) is the mean over the user's events of P(topic | user, past item)."""
        items = snapshot.items.factors
        posteriors = distributions(
            items[pairs.columns] * snapshot.users.factors[user].astype(float)
        )
        return pairs.values / pairs.values.sum() * (posteriors @ items[item])


class _Aspects(SnapshotSolver):
    def __init__(self, job: Job, rank: int) -> None:
        self._job = job
        self._nmf = _problem(job.history.pairs, job.n_threads).solver(rank, "hals", "emu", job.seed)

    def run_pass(self, index: int) -> Record:
        return self._nmf.run_pass(index)

    def converged(self, records: list[Record], tol: float) -> bool:
        return self._nmf.converged(records, tol)

    def state(self) -> dict[str, Any]:
        return self._nmf.state()

    def restore(self, state: dict[str, Any]) -> None:
        self._nmf.restore(state)

    def snapshot(self) -> Snapshot:
        history = self._job.history
        items = distributions(self._nmf.best_rows()[:, : self._nmf.H.rank].T).T
        users = _users(history.pairs, items, self._job.n_threads)
        return Snapshot(history, users, _unbiased(items), AspectFoldIn())


def _problem(pairs: Csr, n_threads: int) -> Any:
    from matfac.nmf.cells import Cells
    from matfac.nmf.problem import Problem

    return Problem(Cells(pairs, n_threads), beta=1)


def _users(pairs: Csr, items: np.ndarray, n_threads: int) -> Side:
    return _unbiased(distributions(_problem(pairs, n_threads).encode(items.T)[0]))


def _totals(pairs: Csr, n_threads: int) -> np.ndarray:
    return multiply(pairs, np.ones((pairs.n_columns, 1)), n_threads)


def _unbiased(factors: np.ndarray) -> Side:
    return Side(np.zeros(len(factors), np.float32), np.ascontiguousarray(factors))
