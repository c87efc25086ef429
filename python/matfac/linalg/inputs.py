"""What the exact factorizations accept."""

from typing import Any

import numpy as np
import scipy.sparse

from matfac.runtime.memory import require_memory
from matfac.runtime.sparse import checked_sparse


def as_finite(values: Any, name: str) -> np.ndarray:
    """Return a dense array of a type that LAPACK has; other numbers become float64."""
    if scipy.sparse.issparse(values):
        values = checked_sparse(values)
        require_memory(8.0 * values.shape[0] * values.shape[1], f"a dense copy of {name}")
        values = values.toarray()
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked cells; SoftImpute fills missing values")
    array = np.asarray(values)
    if array.dtype.char not in "fdFD" or not array.dtype.isnative:
        try:
            array = array.astype(complex if array.dtype.kind == "c" else float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}") from None
    if not (finite := np.isfinite(array)).all():
        position = tuple(np.argwhere(~finite)[0].tolist())
        found = "NaN" if np.isnan(array[position]) else "infinity"
        raise ValueError(f"{name} must be finite, but has {found} at {list(position)}")
    return array


def as_matrix(values: Any, *, square: bool = False) -> np.ndarray:
    matrix = as_finite(values, "the matrix")
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"the matrix must be 2-D and not empty, but has shape {matrix.shape}")
    if square and matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"the matrix must be square, but has shape {matrix.shape}")
    require_memory(4 * matrix.nbytes, f"factorizing a matrix of shape {matrix.shape}")
    return matrix
