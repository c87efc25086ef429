"""Finding ids in arrays that were made in training, after `update` has added others."""

import numpy as np

from matfac.data.ids import IdIndex


def trained_codes(trained: IdIndex, current: IdIndex, codes: np.ndarray) -> np.ndarray:
    """Turn codes of `current` into codes of `trained`. Any that is not in both becomes -1."""
    is_known = (codes >= 0) & (codes < len(current))
    result = np.where(is_known, codes, np.int32(-1))
    if len(trained) != len(current) and is_known.any():  # ids are added, but never removed
        result[is_known] = trained.codes(current.ids[codes[is_known]])
    return result
