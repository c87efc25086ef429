"""Fitting and scoring one choice of settings."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from matfac.data.interactions import Interactions
from matfac.evaluation.evaluate import evaluate
from matfac.evaluation.metrics import RATING_METRICS, parse_metric
from matfac.recommenders.base import Recommender
from matfac.training.loop import Record
from matfac.tuning.spaces import with_settings

# KNN's passes fit only its baseline, and scoring a sampler's average costs more than its sweep.
_PRUNED = {"MF", "SVDpp", "PMF", "MMMF", "ImplicitALS", "BPR", "PLSA"}
# A run reports at each of this many stages, on the held-out events of about this many users.
STAGES, _WATCHED_USERS = 10, 1000


@dataclass(eq=False)
class Judge:
    model: Recommender
    train: Interactions
    validation: Interactions
    metric: str
    fit_options: dict[str, Any]
    evaluate_options: dict[str, Any]

    @cached_property
    def is_error(self) -> bool:
        """Whether a lower score is better."""
        return parse_metric(self.metric)[0] in RATING_METRICS

    @property
    def can_prune(self) -> bool:
        """Passes report the RMSE of a rating model, and the NDCG of any other."""
        is_like_metric = self.is_error == self.model.predicts_ratings
        is_like_metric &= parse_metric(self.metric)[0] != "coverage"
        return is_like_metric and type(self.model).__name__ in _PRUNED

    def is_better(self, score: float, than: float) -> bool:
        return score < than if self.is_error else score > than

    def fit(self, settings: dict[str, Any], **options: Any) -> Recommender:
        quiet = with_settings(self.model, settings | {"verbose": False})
        return quiet.fit(self.train, **options, **self.fit_options)

    def score(self, fitted: Recommender) -> float:
        return evaluate(fitted, self.validation, [self.metric], **self.evaluate_options)[
            self.metric
        ]

    def watched_score(self, settings: dict[str, Any], trial: Any, n_passes: int) -> float | None:
        """Return the score of a run's best pass, or None if it fell behind and was stopped."""
        reported, is_pruned = 0, False

        def watch(record: Record) -> bool:
            nonlocal reported, is_pruned
            stage = int(STAGES * record["iteration"] // n_passes)
            if reported < stage < STAGES:
                trial.report(record["validation"] * (1 if self.is_error else -1), stage)
                reported, is_pruned = stage, trial.should_prune()
            return is_pruned

        fitted = self.fit(settings, validation=self._watched, callback=watch)
        return None if is_pruned else self.score(fitted)

    @cached_property
    def _watched(self) -> Interactions:
        held_out = self.validation
        is_known = held_out.users.codes_in(self.train.users.index) >= 0
        is_known &= held_out.items.codes_in(self.train.items.index) >= 0
        codes = held_out.users.codes()
        users = np.unique(codes[is_known])
        if len(users) <= _WATCHED_USERS:
            return held_out
        return held_out.take(np.isin(codes, users[:: len(users) // _WATCHED_USERS]))
