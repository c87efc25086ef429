"""Principal component analysis."""

from __future__ import annotations

import numbers
from typing import Any, Self

import numpy as np
import scipy.linalg

from matfac.decomposition.base import all_or_nothing
from matfac.decomposition.projection import Projection, in_units, solve_by
from matfac.linalg.spectra import svd
from matfac.runtime.checks import check_choice, check_integer
from matfac.runtime.products import Matrix
from matfac.runtime.threads import blas_threads
from matfac.spectral.coordinates import project
from matfac.spectral.leading import prefers_direct
from matfac.spectral.operators import Centred, LinearMap, centred

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
_SMALL = 200_000  # cells times the shorter side: up to here the SVD of the data is as quick


class PCA(Projection):
    """The directions of greatest variance of dense or sparse data. Sparse data stays sparse.

    Parameters
    ----------
    n_components
        A count; a share between 0 and 1, for the fewest components that explain more than that
        much of the variance; "mle", for Minka's choice; or None, for all.
    whiten
        Scale the output of `transform` to unit variance. Components without variance stay as
        they are.
    svd_solver
        "auto" chooses by shape among "full" (the SVD of the data), "covariance_eigh" and block
        Lanczos, which "arpack" also stands for. "randomized" promises no accuracy.
    tol
        The relative error that Lanczos allows in each singular value; 0 asks for working
        precision. None means 1e-4, or 0 under "arpack".
    iterated_power, n_oversamples
        The power iterations and spare vectors of "randomized".
    copy, power_iteration_normalizer
        Accepted for scikit-learn's sake; X is never modified, and blocks are normalised by QR.
    n_threads
        None uses the usable cores.

    Attributes
    ----------
    components_
        The directions, as rows. The largest entry of each is positive.
    explained_variance_, explained_variance_ratio_, singular_values_
        The variance along each, its share of the total, and the centred data's singular value.
    noise_variance_
        The mean variance along the directions that were left out.
    rank_
        How many of the components have more variance than rounding explains.
    mean_, n_components_, n_samples_
    """

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float | None = None,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = 0,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the mean and the components of X."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit X and return its coordinates."""
        return self._project(self._fit(X))

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return the rows that these coordinates stand for: the data, denoised or decompressed."""
        rows = self._combine(X, self._fitted_components * self._scales()[:, None])
        rows += self.mean_
        return rows

    def get_covariance(self) -> np.ndarray:
        """Return the covariance of probabilistic PCA: the components plus even noise."""
        components = self._fitted_components
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        noise = self.noise_variance_ * np.eye(components.shape[1], dtype=components.dtype)
        return (components.T * excess) @ components + noise

    def get_precision(self) -> np.ndarray:
        """Return the inverse of `get_covariance`."""
        return scipy.linalg.inv(self.get_covariance())

    def score_samples(self, X: Any) -> np.ndarray:
        """Return each row's log-likelihood under probabilistic PCA."""
        cells = self._read(X, reset=False)
        deviations = (cells if isinstance(cells, np.ndarray) else cells.to_scipy()) - self.mean_
        coordinates, n_left_out = deviations @ self.components_.T, self.n_features_in_
        n_left_out -= self.n_components_
        variances = np.append(self.explained_variance_, [self.noise_variance_] * n_left_out)
        if not variances.all():
            raise ValueError("the model has no variance in some direction; use fewer components")
        distances = np.sum(coordinates**2 / self.explained_variance_, axis=1)
        if n_left_out:
            residuals = deviations - coordinates @ self.components_
            distances += np.sum(residuals**2, axis=1) / self.noise_variance_
        return -(distances + np.log(2 * np.pi * variances).sum()) / 2

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    @all_or_nothing
    def _fit(self, X: Any) -> Matrix:
        check_choice("svd_solver", self.svd_solver, _SOLVERS)
        cells, features = self._measure(X, ensure_min_samples=2)
        matrix, unit = centred(features.matrix, features.means), features.unit
        total, n_samples, dtype = features.scatters.sum(), matrix.shape[0], matrix.dtype
        if isinstance(self.n_components, float | np.floating) and 0 < self.n_components < 1:
            values, components = self._explain(matrix, self.n_components * total)
        else:
            values, components = self._solve(matrix, self._rank(matrix))
        squares = values.astype(np.float64) ** 2
        n_left_out = min(matrix.shape) - len(values)
        noise = max(total - squares.sum(), 0) / n_left_out if n_left_out else 0.0
        self.components_, self.n_components_, self.n_samples_ = components, len(values), n_samples
        self.mean_ = (features.means * unit).astype(dtype)
        self.singular_values_ = in_units(values, unit, dtype)
        self.explained_variance_ = in_units(squares / (n_samples - 1) * unit, unit, dtype)
        self.explained_variance_ratio_ = (squares / (total or np.inf)).astype(dtype)
        self.noise_variance_ = float(noise / (n_samples - 1) * unit * unit)
        self.rank_ = int(np.count_nonzero(values > features.rounding()))
        return cells

    def _rank(self, matrix: LinearMap) -> int:
        if self.n_components is None:
            return min(matrix.shape)
        if self.n_components == "mle" and isinstance(matrix, Centred):
            from sklearn.decomposition import PCA as MinkaPCA

            return max(int(MinkaPCA("mle").fit(matrix.copy).n_components_), 1)
        is_count = isinstance(self.n_components, numbers.Integral)
        if not (is_count and 1 <= self.n_components <= min(matrix.shape)):  # type: ignore[operator]
            raise ValueError(
                f"n_components={self.n_components!r} must be None, a share between 0 and 1, 'mle'"
                f" (for dense data), or from 1 to min(n_samples, n_features)={min(matrix.shape)}"
            )
        return check_integer("n_components", self.n_components)

    def _solve(self, matrix: LinearMap, rank: int) -> tuple[np.ndarray, np.ndarray]:
        is_small = min(matrix.shape) ** 2 * max(matrix.shape) <= _SMALL
        wants_svd = self.svd_solver == "full" or (self.svd_solver == "auto" and is_small)
        if wants_svd and isinstance(matrix, Centred):
            with blas_threads(1 if is_small else matrix.n_threads):
                return svd(matrix.copy).truncated(rank)[1:]
        passes = 7 if self.iterated_power == "auto" else self.iterated_power
        return solve_by(
            self.svd_solver, matrix, rank, check_integer("iterated_power", passes), self
        )

    def _explain(self, matrix: LinearMap, wanted: float) -> tuple[np.ndarray, np.ndarray]:
        """Raise the rank until the squared singular values add up to more than `wanted`."""
        rank, most = 16, min(matrix.shape)
        while True:
            rank = most if prefers_direct(matrix, rank) else min(rank, most)
            values, components = self._solve(matrix, rank)
            reached = np.cumsum(values.astype(np.float64) ** 2)
            if reached[-1] > wanted or rank == most or not wanted:
                count = int(np.searchsorted(reached, wanted, "right")) + 1 if wanted else 1
                return values[:count], components[:count].copy()
            # No later component explains more than the last one, which bounds the rank below.
            least = (wanted - reached[-1]) / max(float(values[-1]) ** 2, wanted / most**2)
            rank += max(rank, int(2 * least))

    def _scales(self) -> np.ndarray:
        scales = np.ones_like(self.singular_values_)
        if self.whiten:
            scales[: self.rank_] = (
                self.singular_values_[: self.rank_] / (self.n_samples_ - 1) ** 0.5
            )
        return scales

    def _project(self, cells: Matrix) -> np.ndarray:
        coordinates = project(cells, self.components_.T, self._threads, self.mean_)
        if self.whiten:
            coordinates /= self._scales()
        return coordinates
