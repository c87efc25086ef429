"""What the two models on the Gibbs sampler share: settings, training and richer predictions."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from matfac.data.features import feature_ids
from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_choice, check_integer
from matfac.runtime.sparse import Csr
from matfac.runtime.threads import resolve_threads
from matfac.serving.fitted import pair_codes, pair_seconds, require_some_known
from matfac.serving.snapshot import Side, Snapshot
from matfac.solvers.gibbs.design import with_feature_ids
from matfac.solvers.gibbs.fold_in import PosteriorFoldIn
from matfac.solvers.gibbs.ordinal import OrdinalLink
from matfac.solvers.gibbs.row_prior import as_side
from matfac.solvers.gibbs.solver import GibbsSolver
from matfac.solvers.job import Job


@dataclass(eq=False, repr=False)
class SampledRecommender(Recommender):
    n_components: int = 60
    _: KW_ONLY
    implicit: bool = True
    time_effects: bool = True
    ordinal: bool = False
    max_iter: int = 100
    tol: float = 1e-4

    uses_features = True

    def _check_settings(self) -> None:
        check_integer("n_components", self.n_components, 1)
        check_integer("max_iter", self.max_iter, 1)
        for name in ("implicit", "time_effects", "ordinal"):
            check_choice(name, getattr(self, name), [True, False])

    def _train(self, job: Job) -> Snapshot:
        frames = [job.user_features, job.item_features]
        job.history = with_feature_ids(job.history, frames, job.n_threads)
        parts = {"implicit": self.implicit, "ordinal": self.ordinal, "timed": self.time_effects}
        solver = GibbsSolver(job, int(self.n_components), self.max_iter // 4, **parts)
        return job.run(solver, self.max_iter, self.tol)

    def predict(
        self,
        users: Any,
        items: Any,
        *,
        times: Any = None,
        user_features: Any = None,
        item_features: Any = None,
        return_std: bool = False,
    ) -> Any:
        """Predict the rating of each (user, item) pair; a single id is paired with all the others.

        Parameters
        ----------
        times
            When each rating is given. Without them, a prediction is for an average time.
        user_features, item_features
            Frames indexed by id, with the columns that `fit` was given, for ids that the model does
            not know. An id that it knows keeps what it learned.
        return_std
            Also return the standard deviation of each rating around its prediction, which counts
            both the noise and what is uncertain in the model.
        """
        snapshot, n_threads = self.snapshot, resolve_threads(self.n_threads)
        user_codes, item_codes = pair_codes(snapshot, users, items, n_threads)
        snapshot, user_codes = _with_newcomers(snapshot, "user", users, user_codes, user_features)
        snapshot, item_codes = _with_newcomers(snapshot, "item", items, item_codes, item_features)
        seconds = pair_seconds(times, len(user_codes))
        require_some_known(snapshot, user_codes, item_codes)
        pairs = user_codes, item_codes, seconds
        predictions = snapshot.predictions(*pairs, n_threads)
        if not return_std:
            return predictions
        deviations = _learned(snapshot).spread.deviations(snapshot, *pairs)
        if isinstance(snapshot.link, OrdinalLink):
            latents = replace(snapshot, link=None, value_range=None).predictions(*pairs, n_threads)
            deviations = snapshot.link.std(latents, deviations)
        return predictions, deviations


def _learned(snapshot: Snapshot) -> PosteriorFoldIn:
    assert isinstance(snapshot.fold_in, PosteriorFoldIn)
    return snapshot.fold_in


def _with_newcomers(
    snapshot: Snapshot, side: str, ids: Any, codes: np.ndarray, frame: Any
) -> tuple[Snapshot, np.ndarray]:
    """Append a row for each row of features, and point the unknown ids at theirs."""
    if frame is None:
        return snapshot, codes
    prior, known = (getattr(owner, f"{side}s") for owner in (_learned(snapshot), snapshot))
    if not prior.encoder.encodings:
        raise ValueError(f"this model learned from no {side}_features, so it cannot use any")
    described = feature_ids(frame, side)
    features = prior.encoder.encode(frame)[np.argsort(described.codes())]
    new = as_side(prior.unrated_rows(Csr.from_scipy(features, np.float32), 1), snapshot.scale)
    rows = Side(np.append(known.biases, new.biases), np.vstack([known.factors, new.factors]))
    at = described.index.codes([ids] if np.isscalar(ids) else ids, side)
    codes = np.where((codes < 0) & (at >= 0), len(known) + at, codes).astype(np.int32)
    return replace(snapshot, **{f"{side}s": rows}), codes  # type: ignore[arg-type]
