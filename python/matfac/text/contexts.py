"""The term-context matrix: which words occur near each other, and how surprising that is."""

from __future__ import annotations

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.sparse import Csr
from matfac.solvers.scaling import row_moments


def window_counts(tokens: np.ndarray, n_terms: int, window: int, n_threads: int) -> Csr:
    """Count the pairs within one document, those d tokens apart as (window - d + 1) / window."""
    contexts = core.Contexts(tokens, n_terms, window, n_threads)
    counts = Csr.empty((n_terms, n_terms), contexts.nonzeros())
    contexts.copy_to(counts)
    del contexts
    return counts.transpose(n_threads)  # the same matrix, with its columns in order


def positive_pmi(counts: Csr, smoothing: float, n_threads: int) -> Csr:
    """Return max(0, ln p(context | term) / p(context)) of symmetric counts.

    p(context) follows the counts to the power `smoothing`, which tempers the bias toward rare
    contexts (Levy, Goldberg and Dagan 2015).
    """
    totals = row_moments(counts, n_threads)[:, 0]
    shares = (totals**smoothing / np.sum(totals**smoothing)).astype(np.float32)
    ratios = counts.values / shares[counts.columns]
    ratios /= np.repeat(totals.astype(np.float32), counts.row_counts())
    kept = np.flatnonzero(ratios > 1)
    offsets = kept.searchsorted(counts.offsets)
    return Csr(offsets, counts.columns[kept], np.log(ratios[kept]), counts.n_columns)
