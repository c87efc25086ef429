"""What the two forms of pLSA share."""

import numpy as np


def distributions(rows: np.ndarray) -> np.ndarray:
    """Scale each row to add up to 1. A row of zeros becomes uniform."""
    totals = rows.sum(axis=1, keepdims=True, dtype=float)
    uniform = np.full_like(rows, 1 / rows.shape[1])
    return np.divide(rows, totals, out=uniform, where=totals > 0)
