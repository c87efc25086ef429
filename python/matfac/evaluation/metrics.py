"""The metrics' names and formulas."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

DEFAULT_K = 10

RATING_METRICS: dict[str, Callable[[np.ndarray], float]] = {
    "rmse": lambda errors: float(np.sqrt(np.mean(errors**2))),
    "mae": lambda errors: float(np.mean(np.abs(errors))),
}


def _ranks(hits: np.ndarray) -> np.ndarray:
    return np.arange(1, hits.shape[1] + 1)


def _ndcg(hits: np.ndarray, n_relevant: np.ndarray, k: int) -> np.ndarray:
    ideal_hits = np.minimum(n_relevant, k)
    gains = 1 / np.log2(np.arange(max(ideal_hits.max(), hits.shape[1])) + 2)
    return np.einsum("ij,j->i", hits, gains[: hits.shape[1]]) / gains.cumsum()[ideal_hits - 1]


def _average_precision(hits: np.ndarray, n_relevant: np.ndarray, k: int) -> np.ndarray:
    precisions = hits.cumsum(axis=1) / _ranks(hits)
    return np.einsum("ij,ij->i", hits, precisions) / np.minimum(n_relevant, k)


# Each maps users' hits in their first k places, and their numbers of relevant items, to values.
LIST_METRICS: dict[str, Callable[[np.ndarray, np.ndarray, int], np.ndarray]] = {
    "precision": lambda hits, n_relevant, k: hits.sum(axis=1) / k,
    "recall": lambda hits, n_relevant, k: hits.sum(axis=1) / n_relevant,
    "ndcg": _ndcg,
    "map": _average_precision,
    "mrr": lambda hits, n_relevant, k: hits.any(axis=1) / (hits.argmax(axis=1) + 1),
    "hit_rate": lambda hits, n_relevant, k: hits.sum(axis=1) > 0,
}
_WITH_K = [*LIST_METRICS, "coverage"]
_WITHOUT_K = [*RATING_METRICS, "auc"]
_ALIASES = {"hr": "hit_rate", "hit": "hit_rate", "hitrate": "hit_rate"}

RATING_DEFAULTS = list(RATING_METRICS)
RANKING_DEFAULTS = [f"{name}@{DEFAULT_K}" for name in _WITH_K]


def parse_metric(metric: str) -> tuple[str, int]:
    """Return the formula's name and the list length k, which is 0 if it needs no list."""
    if match := re.fullmatch(r"(\w+)(?:@([1-9]\d{0,8}))?", str(metric).lower()):
        name, k = _ALIASES.get(match[1], match[1]), match[2]
        if name in _WITH_K:
            return name, int(k or DEFAULT_K)
        if name in _WITHOUT_K and not k:
            return name, 0
    known = ", ".join([*_WITHOUT_K, *(f"{name}@k" for name in _WITH_K)])
    raise ValueError(f"unknown metric {metric!r}; choose from {known}, with k at least 1")
