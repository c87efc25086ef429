"""The library's sign convention for vectors that are defined only up to sign."""

import numpy as np

_FOLD = 64


def leading_signs(vectors: np.ndarray) -> np.ndarray:
    """Return for each row the unit factor that makes its largest entry real and positive.

    Of entries that are equally large but for rounding, the first decides.
    """
    nearly = 1 - 64 * np.finfo(vectors.dtype).eps
    if np.iscomplexobj(vectors):
        return _by_first_largest(vectors, nearly)
    highest, lowest = _along_rows(np.maximum, vectors), -_along_rows(np.minimum, vectors)
    signs = np.where(highest >= lowest, 1, -1).astype(vectors.dtype)
    tied = np.minimum(highest, lowest) > nearly * np.maximum(highest, lowest)
    signs[tied] = _by_first_largest(vectors[tied], nearly)
    return signs


def _along_rows(extreme: np.ufunc, vectors: np.ndarray) -> np.ndarray:
    """Reduce each row. NumPy is slow down a few long columns, so those are first folded wide."""
    count, size = vectors.shape
    if not (count and vectors.flags.f_contiguous and size >= _FOLD**2):
        return extreme.reduce(vectors, axis=1)
    folded = extreme.reduce(vectors.T[: size - size % _FOLD].reshape(-1, _FOLD, count))
    return extreme(extreme.reduce(folded), extreme.reduce(vectors[:, -_FOLD:], axis=1))


def _by_first_largest(vectors: np.ndarray, nearly: np.floating) -> np.ndarray:
    sizes = np.abs(vectors)
    first = np.argmax(sizes >= nearly * sizes.max(axis=1, keepdims=True), axis=1)
    entries = vectors[np.arange(len(vectors)), first]
    return np.where(entries == 0, 1, np.sign(entries).conj())
