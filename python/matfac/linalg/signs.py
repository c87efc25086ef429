"""The library's sign convention for vectors that are defined only up to sign."""

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.products import row_major


def leading_signs(vectors: np.ndarray) -> np.ndarray:
    """Return for each row the unit factor that makes its largest entry real and positive.

    Of entries that are equally large but for rounding, the first decides.
    """
    first = np.empty(len(vectors), np.int64)
    core.leading_rows(
        row_major((np.abs(vectors) if vectors.dtype.kind == "c" else vectors).T), first
    )
    entries = vectors[np.arange(len(vectors)), first]
    entries[entries == 0] = 1
    return np.sign(entries).conj()
