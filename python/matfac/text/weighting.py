"""Weights that let rare terms, and not long documents or repeats, decide a factorization."""

from typing import Any

import numpy as np
from sklearn.preprocessing import normalize


def inverse_frequencies(counts: Any) -> np.ndarray:
    """Return ln((N + 1) / df) for each term; the 1 keeps a term of every document in play."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / frequencies).astype(np.float32)


def weighted(counts: Any, idf: np.ndarray) -> Any:
    """Return ln(1 + count) · idf, in rows of unit length."""
    weights = counts.copy()
    weights.data = np.log1p(counts.data) * idf[counts.indices]
    return normalize(weights, copy=False)
