"""The search for a recommender's best settings."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Collection
from typing import Any

import numpy as np

from matfac.data.interactions import Interactions, as_interactions
from matfac.evaluation.metrics import parse_metric
from matfac.evaluation.split import split
from matfac.recommenders.base import Recommender
from matfac.runtime.checks import check_integer, check_number, resolve_seed
from matfac.tuning.spaces import (
    Model,
    Space,
    check_space,
    default_space,
    usual_metric,
    with_settings,
)
from matfac.tuning.study import Search
from matfac.tuning.trials import Judge


def tune(
    model: Model,
    data: Any,
    metric: str | None = None,
    *,
    n_trials: int = 30,
    timeout: float | None = None,
    space: Space | None = None,
    keep: Collection[str] = (),
    validation: Any = None,
    test_size: float = 0.2,
    by: str | None = None,
    min_value: float | None = None,
    exclude_seen: bool = True,
    prune: bool = True,
    refit: bool = True,
    random_state: int | None = 0,
    verbose: bool | None = None,
    **fit_options: Any,
) -> Model:
    """Search for the best settings, and return a copy of `model` fitted on `data` with them.

    The first trial is the model as given, so the result never scores worse on the held-out events.
    The copy also has `best_params_`, `best_score_` and `trials_`, a dict for each trial.

    Parameters
    ----------
    metric
        Any of `evaluate`'s. The default is "rmse" ("mae" for `MMMF`), or to rank "ndcg@10".
    n_trials, timeout
        No trial starts after this many, or after this many seconds.
    space
        Maps each setting to search to a list of choices or a tuple (low, high). The default is the
        model's own space, less the settings that differ from their defaults.
    keep
        More settings to leave out of the default space.
    validation
        Held-out events to score on. Without them, `data` is split by `test_size` and `by`.
    by
        As in `split`. The default is "time" for a ranking model with times, and else "random".
    min_value, exclude_seen
        As in `evaluate`.
    prune
        Stop a trial that is behind the median of the earlier ones.
    refit
        If False, the copy has the best settings but is not fitted.
    verbose
        Print a line for each trial on standard error. None does so on a terminal.
    **fit_options
        For each call of `fit`, such as `item_features`.
    """
    if not isinstance(model, Recommender):
        raise ValueError(f"tune takes a recommender, such as MF(), not {model!r}")
    check_integer("n_trials", n_trials, 1)
    limit = math.inf if timeout is None else check_number("timeout", timeout)
    if refused := fit_options.keys() & {"callback", "checkpoint"}:
        raise ValueError(f"tune takes no {refused.pop()}")
    events, seed = as_interactions(data), resolve_seed(random_state)
    if validation is None:
        by = by or _usual_split(model, events)
        train, held_out = split(events, test_size, by, random_state=seed)
    else:
        train, held_out = events, as_interactions(validation)
    if space is None:
        tests_later = validation is not None or by == "time"
        space = default_space(model, train.seconds() if tests_later else None, keep)
    else:
        check_space(model, space)
    metric = metric or usual_metric(model)
    parse_metric(metric)
    options = {"min_value": min_value, "exclude_seen": exclude_seen}
    judge = Judge(model, train, held_out, metric, fit_options, options)
    is_verbose = sys.stderr is not None and sys.stderr.isatty() if verbose is None else verbose
    search = Search(judge, space, prune and judge.can_prune, seed, is_verbose)
    search.run(n_trials if space else 1, time.monotonic() + limit)
    tuned = with_settings(model, search.best["settings"])
    if refit:
        tuned.fit(events, **fit_options)
    best = {"best_params_": search.best["settings"], "best_score_": search.best["score"]}
    vars(tuned).update(best, trials_=search.trials)
    return tuned


def _usual_split(model: Recommender, events: Interactions) -> str:
    seconds = None if model.predicts_ratings else events.seconds()
    return "time" if seconds is not None and np.median(seconds) > seconds.min() else "random"
