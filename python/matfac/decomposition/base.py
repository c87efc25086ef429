"""What all our scikit-learn estimators share: reading input, threads, seeds and saving."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from matfac.runtime.products import Matrix, row_major, values_of
from matfac.runtime.sparse import Csr, checked_sparse
from matfac.runtime.threads import resolve_threads
from matfac.storage.models import Saveable

FLOATS = [np.float64, np.float32]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def all_or_nothing(fit: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a method leave its estimator as it was if it fails or is interrupted."""

    @functools.wraps(fit)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        before = dict(vars(arguments[0]))
        try:
            return fit(*arguments, **options)
        except BaseException:
            arguments[0].__dict__ = before
            raise

    return guarded


class Decomposition(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, Saveable):
    """A transformer with an `n_threads` setting and, once fitted, `components_`.

    Its scikit-learn input tags say whether it takes sparse input, NaN and negative values.
    """

    n_threads: int | None
    components_: np.ndarray

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    @property
    def _threads(self) -> int:
        return resolve_threads(self.n_threads)

    def _read(self, X: Any, *, reset: bool, check_values: bool = True, **options: Any) -> Matrix:
        """Check X and return it as a float32 or float64 `Csr` or row-major array, to be only read.

        An `all_or_nothing` fit passes `reset=True`. `options` go to scikit-learn's `check_array`.
        """
        if not reset:
            check_is_fitted(self)
        accepts = self.__sklearn_tags__().input_tags
        matrix = as_matrix(X, sparse=accepts.sparse, estimator=self, **options)
        if check_values:
            check_cells(
                matrix, allow_nan=accepts.allow_nan, allow_negative=not accepts.positive_only
            )
        is_nameless = _is_plain(X) and not hasattr(self, "feature_names_in_")
        if is_nameless and (reset or getattr(self, "n_features_in_", None) == matrix.shape[1]):
            self.n_features_in_ = matrix.shape[1]
        else:
            given = X if hasattr(X, "shape") else matrix
            validate_data(self, given, reset=reset, skip_check_array=True)
        return matrix


def as_matrix(X: Any, *, sparse: bool = True, dtype: Any = FLOATS, **options: Any) -> Matrix:
    """Convert an array, a frame or a sparse matrix, whose masked cells become NaN."""
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    if _is_ready(X, sparse, dtype, options):
        return row_major(X) if isinstance(X, np.ndarray) else Csr.from_scipy(X, X.dtype)
    if scipy.sparse.issparse(X):
        X = checked_sparse(X)
    X = check_array(X, accept_sparse=sparse, dtype=dtype, ensure_all_finite=False, **options)
    return Csr.from_scipy(X, X.dtype) if scipy.sparse.issparse(X) else row_major(X)


def _is_plain(X: Any) -> bool:
    return type(X) is np.ndarray or (scipy.sparse.issparse(X) and X.format == "csr")


def _is_ready(X: Any, sparse: bool, dtype: Any, options: dict[str, Any]) -> bool:
    """Say whether `check_array`, which takes as long as a small job, would pass X as it is."""
    is_usual = dtype is FLOATS and options.keys() <= {"estimator", "ensure_min_samples"}
    if not (is_usual and _is_plain(X) and (sparse or isinstance(X, np.ndarray))):
        return False
    least = options.get("ensure_min_samples", 1)
    return X.dtype in FLOATS and X.ndim == 2 and X.shape[0] >= least and X.shape[1] > 0


def check_cells(
    matrix: Matrix, name: str = "X", *, allow_nan: bool = False, allow_negative: bool = True
) -> bool:
    """Raise a ValueError with the position of the first cell that is infinite or not allowed.

    Return whether there is no NaN.
    """
    values = values_of(matrix)
    low, high = values.min(initial=0), values.max(initial=0)
    if np.isfinite([low, high]).all() and (allow_negative or low == 0):
        return True
    is_bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not allow_negative:
        is_bad |= values < 0
    if not is_bad.any():
        return False
    first = int(is_bad.argmax())
    if isinstance(matrix, Csr):
        row, column = np.searchsorted(matrix.offsets, first, "right") - 1, matrix.columns[first]
    else:
        row, column = divmod(first, matrix.shape[1])
    value, place = values.flat[first], f"at row {row}, column {column} (counted from 0)"
    if np.isfinite(value):
        raise ValueError(f"Negative values in data are not allowed: {name} has {value:g} {place}")
    raise ValueError(f"{name} contains {'NaN' if np.isnan(value) else 'infinity'} {place}")
