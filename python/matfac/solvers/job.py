"""One call of `fit`: its inputs, and the way from a solver to a snapshot."""

from __future__ import annotations

import abc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from matfac.data.history import History
from matfac.data.interactions import Interactions
from matfac.serving.fitted import require_some_known
from matfac.serving.snapshot import Snapshot
from matfac.solvers.row_executor import RowExecutor
from matfac.solvers.sgd.executor import GridExecutor, Layout, LocalExecutor
from matfac.training.checkpoint import Checkpoint
from matfac.training.loop import Callback, Solver, as_history, run_passes


class SnapshotSolver(Solver):
    @abc.abstractmethod
    def snapshot(self) -> Snapshot:
        """Return the model as it stands, on arrays that later passes leave alone."""


@dataclass(eq=False, kw_only=True)
class Job:
    """What `_train` is given. It may put fitted attributes, such as "reg_", into `chosen`."""

    label: str
    history: History
    seed: int
    n_threads: int
    validation: Interactions | None = None
    user_features: Any = None
    item_features: Any = None
    verbose: bool | None = False
    callback: Callback | None = None
    checkpoint: Checkpoint | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    passes: np.recarray = field(
        default_factory=lambda: as_history([{"iteration": 0, "loss": 0.0, "seconds": 0.0}])[
            :0
        ].view(np.recarray)
    )

    def run(self, solver: SnapshotSolver, max_iter: int, tol: float) -> Snapshot:
        score = self._validation_score() if self.validation else None
        self.passes = run_passes(
            solver,
            label=self.label,
            max_iter=max_iter,
            tol=tol,
            verbose=self.verbose,
            validate=(lambda: score(solver.snapshot())) if score else None,
            callback=self.callback,
            checkpoint=self.checkpoint,
        )
        return solver.snapshot()

    def grid_executor(self, layout: Layout) -> GridExecutor:
        return LocalExecutor(self.history.pairs, layout, self.n_threads)

    def row_executor(self) -> RowExecutor:
        return RowExecutor(self.n_threads)

    def inputs(self) -> list[Any]:
        """Return all the data of this job, in a form that can be fingerprinted."""
        held_out = self.validation and History.from_interactions(
            self.validation, self.history.adds_up, self.n_threads
        )
        frames = [f if f is None else f.to_csv() for f in (self.user_features, self.item_features)]
        return [self.history, held_out, *frames]

    def _validation_score(self) -> Callable[[Snapshot], float]:
        """Return the RMSE on the validation events, or for a ranking model 1 - NDCG@10."""
        held_out, n_threads = self.validation, self.n_threads
        assert held_out is not None
        if self.history.adds_up:
            return self._ranking_loss(held_out)
        if held_out.values is None:
            raise ValueError("the validation events have no values")
        users = held_out.users.codes_in(self.history.users, n_threads)
        items = held_out.items.codes_in(self.history.items, n_threads)
        times = held_out.seconds()

        def rmse(snapshot: Snapshot) -> float:
            require_some_known(snapshot, users, items)
            errors = snapshot.predictions(users, items, times, n_threads) - held_out.values
            return float(np.sqrt(np.mean(errors**2)))

        return rmse

    def _ranking_loss(self, held_out: Interactions) -> Callable[[Snapshot], float]:
        from matfac.evaluation.ranking import ranking_loss

        return ranking_loss(self.history, held_out, self.n_threads)
