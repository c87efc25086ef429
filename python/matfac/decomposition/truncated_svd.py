"""The leading singular vectors of a matrix that is not centred."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from matfac.decomposition.base import all_or_nothing
from matfac.decomposition.projection import Projection, in_units, solve_by
from matfac.runtime.checks import check_choice, check_integer
from matfac.spectral.coordinates import project
from matfac.spectral.features import Features


class TruncatedSVD(Projection):
    """The best approximation of a given rank to a sparse or dense matrix, X ≈ U S Vᵀ.

    Parameters
    ----------
    n_components
        The rank, at most the number of features. Fewer samples than this give fewer components.
    algorithm
        "auto" and "arpack" run to `tol`, by block Lanczos or, where that is quicker, from the
        covariance matrix. "randomized" makes `n_iter` passes and promises no accuracy.
    n_iter, n_oversamples
        The power iterations and spare vectors of "randomized".
    power_iteration_normalizer
        Accepted for scikit-learn's sake; blocks are always normalised by QR.
    tol
        The relative error allowed in each singular value; 0 asks for working precision. None
        means 1e-4, or 0 under "arpack".
    n_threads
        None uses the usable cores. The result does not depend on it.

    Attributes
    ----------
    components_
        Vᵀ, of shape (n_components, n_features). The largest entry of each row is positive.
    singular_values_
        S, largest first.
    explained_variance_, explained_variance_ratio_
        The variance of each column of the transformed training data, and its share of X's.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "auto",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = 0,
        tol: float | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components of X."""
        self.fit_transform(X)
        return self

    @all_or_nothing
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Find the components of X and return X V, which is U S."""
        check_choice("algorithm", self.algorithm, ("auto", "arpack", "randomized"))
        n_iter = check_integer("n_iter", self.n_iter)
        _, features = self._measure(X)
        matrix, unit = features.matrix, features.unit
        n_samples, n_features = matrix.shape
        if (rank := check_integer("n_components", self.n_components, 1)) > n_features:
            raise ValueError(f"n_components={rank} must be at most n_features={n_features}")
        values, components = solve_by(self.algorithm, matrix, min(rank, n_samples), n_iter, self)
        scores = project(matrix.matrix, components.T, matrix.n_threads)
        spread = Features.measure(scores, matrix.n_threads)
        scatters, total = spread.scatters * spread.unit**2, features.scatters.sum()
        self.components_ = components
        self.singular_values_ = in_units(values, unit, matrix.dtype)
        self.explained_variance_ = in_units(scatters / n_samples * unit, unit, matrix.dtype)
        self.explained_variance_ratio_ = (scatters / (total or np.inf)).astype(matrix.dtype)
        return scores if unit == 1 else scores * unit

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the dense rows that these coordinates stand for."""
        return self._combine(X, self._fitted_components)
