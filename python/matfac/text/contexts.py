"""The term-context matrix: which words occur near each other, and how surprising that is."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

_CHUNK = 1 << 21  # tokens whose pairs are held at once


def window_counts(tokens: np.ndarray, owners: np.ndarray, n_terms: int, window: int) -> Any:
    """Count the pairs within one document, those d tokens apart as (window - d + 1) / window."""
    forward = scipy.sparse.csr_array((n_terms, n_terms))
    for start in range(0, len(tokens), _CHUNK):
        for distance in range(1, min(window, len(tokens) - start) + 1):
            stop = min(start + _CHUNK, len(tokens) - distance)
            same = owners[start:stop] == owners[start + distance : stop + distance]
            first = start + np.flatnonzero(same)
            weights = np.full(len(first), (window - distance + 1) / window)
            pairs = tokens[first], tokens[first + distance]
            forward += scipy.sparse.csr_array((weights, pairs), forward.shape)
    return forward + forward.T


def positive_pmi(counts: Any, smoothing: float) -> Any:
    """Return max(0, ln p(context | term) / p(context)) of symmetric counts.

    p(context) follows the counts to the power `smoothing`, which tempers the bias toward rare
    contexts (Levy, Goldberg and Dagan 2015).
    """
    totals = counts.sum(axis=1)
    shares = totals**smoothing / np.sum(totals**smoothing)
    expected = np.repeat(totals, np.diff(counts.indptr)) * shares[counts.indices]
    pmi = counts.copy()
    pmi.data = np.log(counts.data / expected).clip(0)
    pmi.eliminate_zeros()
    return pmi
