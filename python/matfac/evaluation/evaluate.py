"""Scoring one fitted recommender on held-out events."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from matfac.data.interactions import as_interactions
from matfac.evaluation.metrics import (
    RANKING_DEFAULTS,
    RATING_DEFAULTS,
    RATING_METRICS,
    parse_metric,
)
from matfac.evaluation.ranking import RankingTest
from matfac.runtime.checks import check_number
from matfac.runtime.threads import resolve_threads
from matfac.serving.filters import Filters
from matfac.serving.fitted import require_some_known

if TYPE_CHECKING:
    from matfac.recommenders.base import Recommender


def evaluate(
    model: Recommender,
    test: Any,
    metrics: str | Iterable[str] | None = None,
    *,
    min_value: float | None = None,
    exclude_seen: bool = True,
    min_count: int | str = 0,
    allow: Any = None,
    block: Any = None,
) -> dict[str, float]:
    """Score a fitted model on held-out events.

    Parameters
    ----------
    test
        `Interactions`, a data frame or a SciPy sparse matrix.
    metrics
        Any of "rmse", "mae" and "auc", and of "precision", "recall", "ndcg", "map", "mrr",
        "hit_rate" and "coverage" with a list length, as in "ndcg@10". The default is RMSE and MAE
        for a rating model, and otherwise all the list metrics at 10.
    min_value
        Count only test events with at least this value as relevant, instead of all.
    exclude_seen
        Leave a user's training items out of both their list and their relevant items.
    min_count, allow, block
        Limit the lists as in `recommend`. By default all items are ranked.

    Returns
    -------
    dict
        Each metric by its name, then "unknown_pairs", the test events whose user or item the model
        does not know, and "cold_users", the test users that it does not know. RMSE and MAE cover
        all events. Ranking metrics are means over the known users with a relevant item.
    """
    snapshot, n_threads = model.snapshot, resolve_threads(model.n_threads)
    history, events = snapshot.history, as_interactions(test)
    names = metric_names(metrics, RANKING_DEFAULTS if history.adds_up else RATING_DEFAULTS)
    formulas = {name: parse_metric(name)[0] for name in names}
    filters = Filters(exclude_seen, min_count, allow, block)
    if min_value is not None:
        check_number("min_value", min_value, -math.inf)
    users = events.users.codes_in(history.users, n_threads)
    items = events.items.codes_in(history.items, n_threads)
    require_some_known(snapshot, users, items)
    results: dict[str, float] = {}
    if on_values := [name for name in names if formulas[name] in RATING_METRICS]:
        if events.values is None:
            raise ValueError(f"{on_values[0]} needs test events with values")
        errors = snapshot.predictions(users, items, events.seconds(), n_threads) - events.values
        results |= {name: RATING_METRICS[formulas[name]](errors) for name in on_values}
    if on_lists := [name for name in names if name not in on_values]:
        ranking_test = RankingTest(history, events, min_value, n_threads)
        results |= ranking_test.measure(snapshot, on_lists, filters)
    is_cold = np.zeros(events.n_users, bool)
    is_cold[events.users.codes(n_threads)[users < 0]] = True
    return {name: results[name] for name in names} | {
        "unknown_pairs": int(np.count_nonzero((users | items) < 0)),
        "cold_users": int(is_cold.sum()),
    }


def metric_names(metrics: str | Iterable[str] | None, default: list[str]) -> list[str]:
    """Return the metrics as a list, after checking their names."""
    names = default if metrics is None else [metrics] if isinstance(metrics, str) else list(metrics)
    for name in names:
        parse_metric(name)
    return names
