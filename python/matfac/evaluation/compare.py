"""Scoring a model on several folds, and several models on one split."""

from __future__ import annotations

import dataclasses
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from matfac.data.interactions import Interactions, as_interactions
from matfac.evaluation.evaluate import evaluate, metric_names
from matfac.evaluation.metrics import RATING_DEFAULTS, RATING_METRICS, parse_metric
from matfac.evaluation.split import folds
from matfac.recommenders.base import Recommender
from matfac.recommenders.baseline import Baseline
from matfac.recommenders.popularity import Popularity

if TYPE_CHECKING:
    import pandas as pd

_COMPARED = ["ndcg@10", "recall@10", "precision@10", "coverage@10"]
# Recent popularity halves this many times over the training period: every two weeks of a year.
_HALF_LIVES = 26


def cross_validate(
    model: Recommender,
    data: Any,
    n_folds: int = 5,
    metrics: str | Iterable[str] | None = None,
    *,
    by: str = "random",
    random_state: int | None = 0,
    **options: Any,
) -> pd.DataFrame:
    """Fit a copy of `model` on each fold, and return a row of `evaluate`'s results for each.

    Parameters
    ----------
    by : {"random", "user", "time"}
        "random" and "user" test every pair once, the latter spreading each user's over the folds.
        "time" cuts the events into `n_folds + 1` periods, and tests each after training on all
        the earlier ones.
    metrics, **options
        As in `evaluate`.
    """
    import pandas as pd

    names = None if metrics is None else metric_names(metrics, [])
    rows = []
    for train, test in folds(as_interactions(data), n_folds, by, random_state):
        fitted, seconds = _fit_copy(model, train)
        rows.append(evaluate(fitted, test, names, **options) | {"fit_seconds": seconds})
    return pd.DataFrame(rows).rename_axis("fold")


def compare(
    models: Recommender | Iterable[Recommender] | Mapping[str, Recommender],
    train: Any,
    test: Any,
    metrics: str | Iterable[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Return a row of `evaluate`'s results for each model, and then for each baseline.

    The baselines are "biases" if the events have values, "popularity", and "recent popularity" if
    they have times. Only rating models get an RMSE or MAE.

    Parameters
    ----------
    models
        One model, several, or a mapping from names to models. A fitted model is scored as it is;
        of any other, a copy is fitted on `train`.
    metrics, **options
        As in `evaluate`. The default is NDCG, recall, precision and coverage at 10, after RMSE and
        MAE if there is a rating model.
    """
    import pandas as pd

    train, test, named = as_interactions(train), as_interactions(test), _named(models)
    rates = test.values is not None and any(model.predicts_ratings for model in named.values())
    names = metric_names(metrics, RATING_DEFAULTS * rates + _COMPARED)
    ranking_names = [name for name in names if parse_metric(name)[0] not in RATING_METRICS]
    # Ratings of zero or less are events like any other, while such quantities are returns.
    counted = dataclasses.replace(train, values=None) if rates else train
    entries = [(name, model, train) for name, model in named.items()]
    for name, baseline in _baselines(train).items():
        label = f"{name} (baseline)" if name in named else name
        entries.append((label, baseline, train if baseline.predicts_ratings else counted))
    rows = {}
    for name, model, events in entries:
        fitted, seconds = (
            (model, np.nan) if hasattr(model, "snapshot") else _fit_copy(model, events)
        )
        wanted = names if model.predicts_ratings else ranking_names
        rows[name] = evaluate(fitted, test, wanted, **options) | {"fit_seconds": seconds}
    columns = [*names, "unknown_pairs", "cold_users", "fit_seconds"]
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="model"), columns)


def _fit_copy(model: Recommender, train: Interactions) -> tuple[Recommender, float]:
    start = time.perf_counter()
    fitted = type(model)(**model.get_params()).fit(train)
    return fitted, time.perf_counter() - start


def _named(models: Any) -> Mapping[str, Recommender]:
    if isinstance(models, Mapping):
        return models
    named, uses = {}, Counter[str]()
    for model in [models] if isinstance(models, Recommender) else models:
        uses[name := repr(model)] += 1
        named[name if uses[name] == 1 else f"{name} #{uses[name]}"] = model
    return named


def _baselines(train: Interactions) -> dict[str, Recommender]:
    baselines: dict[str, Recommender] = {} if train.values is None else {"biases": Baseline()}
    baselines["popularity"] = Popularity()
    if (seconds := train.seconds()) is not None:
        # A few events with stray dates, such as 1970, must not stretch the period.
        period = seconds.max() - np.quantile(seconds, 0.01)
        if period > 0:
            baselines["recent popularity"] = Popularity(half_life=float(period) / _HALF_LIVES)
    return baselines
