"""The interface that all recommenders share."""

from __future__ import annotations

import abc
import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from matfac.data.history import History
from matfac.data.interactions import Interactions, as_interactions
from matfac.data.summary import HistorySummary  # noqa: F401  (a saved model may hold one)
from matfac.runtime.checks import resolve_seed
from matfac.runtime.threads import resolve_threads
from matfac.serving.explanations import Explanations
from matfac.serving.queries import Queries
from matfac.serving.snapshot import Snapshot
from matfac.serving.updates import Updates
from matfac.solvers.job import Job
from matfac.storage.atomic import PathLike
from matfac.storage.models import Saveable
from matfac.training.checkpoint import Checkpoint
from matfac.training.loop import Callback

# Settings that leave the result unchanged, and so may differ when a run resumes.
_INCIDENTAL = ("n_threads", "verbose")


@dataclass(eq=False, repr=False, kw_only=True)
class Recommender(Queries, Explanations, Updates, Saveable, abc.ABC):
    """A subclass is a dataclass of settings with a `_train` that returns a snapshot."""

    random_state: int | None = 0
    verbose: bool | None = None

    # Rating models predict values and keep a pair's latest; the others rank, and add pairs up.
    predicts_ratings: ClassVar[bool] = True
    uses_features: ClassVar[bool] = False

    def fit(
        self,
        data: Any,
        validation: Any = None,
        *,
        user_features: Any = None,
        item_features: Any = None,
        callback: Callback | None = None,
        checkpoint: PathLike | None = None,
        client: Any = None,
    ) -> Self:
        """Train on `Interactions`, a data frame or a SciPy sparse matrix.

        Parameters
        ----------
        validation
            Held-out events. Training stops when their score stalls, and keeps the best pass.
        user_features, item_features
            Data frames indexed by id, for the models that use features.
        callback
            Called with each pass's record, a dict; returning True stops training.
        checkpoint
            A file to save the run in as it goes. The same call resumes from it.
        client
            A Dask client, to train `MF` or `ImplicitALS` on its cluster. The events may then also
            be a Dask data frame, or a path or glob of parts. The model keeps none of them; see
            `matfac.cluster`.

        If training fails or is interrupted, the model stays as it was.
        """
        self._check_settings()
        if not self.uses_features and (user_features is not None or item_features is not None):
            raise ValueError(f"{type(self).__name__} uses no features; RLFM and BayesianMF do")
        if client is not None:
            self._check_cluster()
        n_threads, seed = resolve_threads(self.n_threads), resolve_seed(self.random_state)
        job_type, history, validation = self._read(data, validation, client, seed, n_threads)
        del data  # the history has it all, so events that only this call holds are freed
        job = job_type(
            label=type(self).__name__,
            history=history,
            validation=validation,
            user_features=user_features,
            item_features=item_features,
            seed=seed,
            n_threads=n_threads,
            verbose=self.verbose,
            callback=callback,
        )
        if checkpoint is not None:
            job.checkpoint = self._checkpoint(checkpoint, job.inputs())
        snapshot = self._train(job)
        vars(self).update(job.chosen, history_=job.passes, snapshot_=snapshot)
        return self

    @abc.abstractmethod
    def _train(self, job: Job) -> Snapshot: ...

    @abc.abstractmethod
    def _check_settings(self) -> None: ...

    def _check_cluster(self) -> None:
        raise ValueError(
            f"{type(self).__name__} does not train on a cluster; MF and ImplicitALS do"
        )

    def _read(
        self, data: Any, validation: Any, client: Any, seed: int, n_threads: int
    ) -> tuple[type[Job], Any, Interactions | None]:
        """Return the kind of job, its history, and the validation events."""
        if client is None:
            held_out = None if validation is None else as_interactions(validation)
            return Job, self._read_history(data, n_threads), held_out
        from matfac.cluster.history import ShardedHistory
        from matfac.cluster.job import ClusterJob
        from matfac.cluster.machines import Cluster
        from matfac.cluster.parts import read_here

        held_out = None if validation is None else read_here(validation)
        cluster = Cluster(client, self.n_threads)
        history = ShardedHistory.read(cluster, data, not self.predicts_ratings, seed)
        return ClusterJob, self._checked(history), held_out

    def _read_history(self, data: Any, n_threads: int) -> History:
        events = as_interactions(data)
        return self._checked(
            History.from_interactions(events, not self.predicts_ratings, n_threads)
        )

    def _checked(self, history: Any) -> Any:
        if self.predicts_ratings and not history.has_values:
            raise ValueError(
                f"{type(self).__name__} predicts ratings, but these events have no values;"
                " name the value column, or use ImplicitALS for clicks and purchases"
            )
        if not history.pairs.size:
            raise ValueError("no pair has a positive value, so there is nothing to learn from")
        if history.adds_up and (dropped := history.count_dropped_pairs()):
            warnings.warn(f"left out {dropped:,} pairs that add up to zero or less", stacklevel=5)
        return history

    def _checkpoint(self, path: PathLike, data: Any) -> Checkpoint:
        if not isinstance(self.random_state, int | np.integer):
            raise ValueError("a checkpoint needs an integer random_state, to resume the same run")
        settings = {k: v for k, v in self.get_params().items() if k not in _INCIDENTAL}
        return Checkpoint(path, [type(self).__name__, settings], data)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name, as scikit-learn's estimators do."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **settings: Any) -> Self:
        if unknown := sorted(settings.keys() - self.get_params().keys()):
            raise ValueError(
                f"{type(self).__name__} has no setting {unknown[0]!r};"
                f" it has {', '.join(sorted(self.get_params()))}"
            )
        vars(self).update(settings)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={value!r}"
            for field in sorted(dataclasses.fields(self), key=lambda field: bool(field.kw_only))
            if repr(value := getattr(self, field.name)) != repr(field.default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"
