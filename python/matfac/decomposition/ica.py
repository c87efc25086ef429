"""Independent component analysis."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from matfac.decomposition.base import all_or_nothing
from matfac.decomposition.projection import Projection
from matfac.linalg.signs import leading_signs
from matfac.runtime.checks import check_integer, resolve_seed
from matfac.runtime.products import Matrix
from matfac.runtime.threads import blas_threads
from matfac.spectral.coordinates import project
from matfac.spectral.features import Features
from matfac.spectral.infomax import Infomax, Signals
from matfac.spectral.leading import leading_components
from matfac.spectral.operators import Centred, centred
from matfac.training.loop import run_passes


class ICA(Projection):
    """Unmix independent sources by maximum likelihood (Infomax): X = S mixing_ᵀ + mean_.

    Rows of X are samples and columns are channels. Sources have unit variance, and come in order
    of the variance that they explain. They are not forced to be uncorrelated.

    Parameters
    ----------
    n_components
        The number of sources, sought among that many principal components. More than the rank of
        the data is an error. None takes one for each channel, or with a warning as many as the
        rank allows.
    extended
        Choose a super- or sub-Gaussian density for each source. False is plain Infomax, which
        separates super-Gaussian sources only.
    max_iter, tol
        Stop when no entry of the relative gradient exceeds `tol`. Running out of passes first
        gives a `ConvergenceWarning`.
    n_threads
        None uses the usable cores. The result does not depend on it.

    Attributes
    ----------
    components_
        The unmixing matrix, of shape (n_components, n_features).
    mixing_
        Its pseudo-inverse: each column is one source's pattern over the channels.
    whitening_
        The map from centred data to principal components of unit variance.
    sub_gaussian_
        Whether each source was given the sub-Gaussian density.
    mean_, n_iter_, converged_, history_
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        extended: bool = True,
        max_iter: int = 500,
        tol: float = 1e-4,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool | None = False,
    ) -> None:
        self.n_components = n_components
        self.extended = extended
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the matrix that unmixes X."""
        _, features = self._measure(X, ensure_min_samples=2)
        matrix, seed = centred(features.matrix, features.means), resolve_seed(self.random_state)
        assert isinstance(matrix, Centred)
        with blas_threads(1):
            values, axes = leading_components(matrix, self._wanted(matrix.shape), 0, seed)
            rank = self._usable_rank(values, features)
            deviations, axes = values[:rank, None] / np.sqrt(matrix.shape[0]), axes[:rank]
            whitening = axes / deviations
            solver = Infomax(Signals(matrix, whitening), bool(self.extended), seed)
            history = run_passes(
                solver, label="ICA", max_iter=self.max_iter, tol=self.tol, verbose=self.verbose
            )
            unmixing = solver.unmixing.matrix / np.sqrt(solver.unmixing.variances)[:, None]
            unmixing *= leading_signs(unmixing @ whitening)[:, None]
            components = unmixing @ whitening
            mixing = (axes * deviations).T @ np.linalg.inv(unmixing)
        order = np.argsort(-np.linalg.norm(mixing, axis=0), kind="stable")
        dtype, unit = matrix.dtype, features.unit
        self.components_ = (components[order] / unit).astype(dtype)
        self.mixing_ = (mixing[:, order] * unit).astype(dtype)
        self.whitening_ = (whitening / unit).astype(dtype)
        self.mean_ = (features.means * unit).astype(dtype)
        self.sub_gaussian_ = solver.unmixing.is_sub[order].astype(bool)
        self.history_, self.n_iter_ = history, len(history)
        self.converged_ = bool(solver.converged([history[-1]], self.tol))
        if self.tol > 0 and not self.converged_:
            warnings.warn(
                f"ICA did not converge in {self.n_iter_} passes: the gradient is"
                f" {history.gradient[-1]:.2g} and tol is {self.tol:g}. Raise max_iter, or lower"
                " n_components if several sources are nearly Gaussian",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Mix sources back into channels; set a source to zero first to remove it."""
        check_is_fitted(self)
        channels = self._combine(X, self.mixing_.T)
        channels += self.mean_
        return channels

    def _project(self, cells: Matrix) -> np.ndarray:
        return project(cells, self.components_.T, self._threads, self.mean_)

    def _wanted(self, shape: tuple[int, ...]) -> int:
        if self.n_components is None:
            return min(shape)
        return min(check_integer("n_components", self.n_components, 1), *shape)

    def _usable_rank(self, values: np.ndarray, features: Features) -> int:
        rank = int(np.count_nonzero(values > features.rounding()))
        wanted = self.n_components or features.matrix.shape[1]
        if rank < wanted:
            cause = f"the centred data has rank {rank}, too low for {wanted} sources"
            if self.n_components or rank == 0:
                raise ValueError(f"{cause}; lower n_components or add channels that differ")
            warnings.warn(f"{cause}; finding {rank}", stacklevel=4)
        return rank
