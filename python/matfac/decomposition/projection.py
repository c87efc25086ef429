"""What TruncatedSVD, PCA and ICA share: each maps rows by one matrix and back by another."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from matfac.decomposition.base import Decomposition, as_matrix, check_cells
from matfac.runtime.checks import check_integer, check_number, resolve_seed
from matfac.runtime.memory import require_memory
from matfac.runtime.products import Matrix, times
from matfac.spectral.coordinates import project
from matfac.spectral.features import Features
from matfac.spectral.leading import DEFAULT_TOL, leading_components
from matfac.spectral.operators import LinearMap, useful_threads
from matfac.spectral.randomized import randomized_svd


class Projection(Decomposition):
    def transform(self, X: Any) -> np.ndarray:
        """Return the coordinates of each row of X along the components."""
        cells = self._read(X, reset=False, check_values=False)
        coordinates = self._project(cells)
        if not np.isfinite(coordinates[:, 0]).all():  # a bad cell spoils its whole row
            check_cells(cells)
        return coordinates

    def _project(self, cells: Matrix) -> np.ndarray:
        return project(cells, self.components_.T, self._threads)

    def _measure(self, X: Any, **options: Any) -> tuple[Matrix, Features]:
        """Read training data; summarising it also shows whether it is finite."""
        cells = self._read(X, reset=True, check_values=False, **options)
        features = Features.measure(cells, useful_threads(cells, self._threads))
        if not np.isfinite(features.means).all():
            check_cells(cells)
        return cells, features

    def _combine(self, coordinates: Any, patterns: np.ndarray) -> np.ndarray:
        """Return coordinates · patterns, for `inverse_transform`."""
        cells = as_matrix(coordinates, sparse=False)
        check_cells(cells)
        if cells.shape[1] != len(patterns):
            raise ValueError(f"X has {cells.shape[1]} columns, for {len(patterns)} components")
        require_memory(cells.shape[0] * patterns[0].nbytes, "the rebuilt matrix")
        return np.ascontiguousarray(times(cells, patterns, self._threads))

    @property
    def _fitted_components(self) -> np.ndarray:
        check_is_fitted(self)
        return self.components_


def solve_by(
    method: str, matrix: LinearMap, rank: int, n_iter: int, estimator: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Run the solver that scikit-learn's name for it stands for, with the estimator's settings."""
    seed = resolve_seed(estimator.random_state)
    if method == "randomized":
        n_oversamples = check_integer("n_oversamples", estimator.n_oversamples, 1)
        return randomized_svd(matrix, rank, n_iter, n_oversamples, seed)[1:]
    default = 0.0 if method == "arpack" else DEFAULT_TOL
    tol = default if estimator.tol is None else check_number("tol", estimator.tol)
    return leading_components(matrix, rank, tol, seed, direct=method in ("full", "covariance_eigh"))


def in_units(values: np.ndarray, unit: float, dtype: np.dtype) -> np.ndarray:
    """Return values · unit as `dtype`, or as float64 where that lacks the range."""
    values = np.asarray(values, np.float64) * unit
    largest, limits = np.abs(values).max(initial=0), np.finfo(dtype)
    fits = largest == 0 or float(limits.tiny / limits.eps**2) < largest < float(limits.max)
    return values.astype(dtype) if fits else values
