"""Filling the gaps of a matrix from a low-rank fit."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.exceptions import ConvergenceWarning

from matfac.decomposition.base import Decomposition, all_or_nothing
from matfac.linalg.signs import leading_signs
from matfac.runtime.checks import check_choice, check_integer, check_number, resolve_seed
from matfac.runtime.memory import require_memory
from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.runtime.threads import blas_threads
from matfac.solvers.rows import Cholesky, RowProblem, half_sweep
from matfac.spectral.completion import Completion
from matfac.spectral.penalty_path import choose_penalty, start_at
from matfac.training.loop import run_passes


class _Start(NamedTuple):
    """The solver sees (X - mean) / scale / unit, which is at most 1, so squares stay in range."""

    solver: Completion
    mean: np.ndarray
    scale: np.ndarray
    unit: float


class SoftImpute(OneToOneFeatureMixin, Decomposition):
    """Fill NaN cells from a fit of low nuclear norm (Mazumder, Hastie and Tibshirani 2010).

    Observed cells come back unchanged. Each row is filled from its own cells and the fitted
    components, so `transform` also takes new rows.

    Parameters
    ----------
    n_components
        The highest rank allowed; the penalty usually leaves a lower one.
    reg
        The amount taken off each singular value. "auto" picks the one, and the rank, that best
        predict a tenth of the observed cells, and then fits them all.
    standardize
        Centre and scale each column first, so that units do not matter; `reg` and
        `singular_values_` are then in standardised units. "auto" does so if that predicts held-out
        cells better, and never beside a given `reg`.
    max_iter, tol
        The last fit stops after `max_iter` passes, or when one changes the loss by the share `tol`.
    n_threads
        None uses the usable cores. The result does not depend on it.

    Attributes
    ----------
    components_, singular_values_, n_components_
        The right singular vectors (as rows), the values and the rank of the fit.
    mean_, scale_
        What was taken from each column, and what it was divided by.
    reg_, n_iter_, history_
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        reg: float | str = "auto",
        standardize: bool | str = "auto",
        max_iter: int = 200,
        tol: float = 1e-6,
        random_state: Any = 0,
        n_threads: int | None = None,
        verbose: bool | None = False,
    ) -> None:
        self.n_components = n_components
        self.reg = reg
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = False, True
        return tags

    @all_or_nothing
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the cells of X that are not NaN."""
        matrix = self._read_gaps(X, reset=True)
        with blas_threads(1):
            solver, mean, scale, unit = self._start(matrix)
            history = run_passes(
                solver,
                label="SoftImpute",
                max_iter=self.max_iter,
                tol=self.tol,
                verbose=self.verbose,
            )
        if self.tol > 0 and not solver.converged(list(history), self.tol):
            message = f"SoftImpute did not converge in {len(history)} passes; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        _, values, components = solver.result()
        self.components_ = components * leading_signs(components)[:, None]
        self.singular_values_, self.n_components_ = values * unit, len(values)
        self.mean_, self.scale_, self.reg_ = mean, scale, solver.penalty * unit
        self.history_, self.n_iter_ = history, len(history)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return a copy of X with its NaN cells filled. A row with no cells gets `mean_`."""
        matrix = self._read_gaps(X, reset=False)
        filled, gaps = matrix.copy(), np.isnan(matrix)
        rows = np.flatnonzero(gaps.any(axis=1))
        estimates = self._low_rank(matrix[rows]) * self.scale_ + self.mean_
        filled[gaps] = estimates[gaps[rows]]
        return filled

    def _low_rank(self, matrix: np.ndarray) -> np.ndarray:
        """Fit each row by the ridge regression on V √S that the optimum satisfies."""
        if not (self.n_components_ and len(matrix)):
            return np.zeros_like(matrix)
        top = float(self.singular_values_[0])
        fixed = (self.components_.T * np.sqrt(self.singular_values_ / top)).astype(matrix.dtype)
        problem = RowProblem(
            _observed(matrix, self.mean_, self.scale_ * top), fixed, self.reg_ / top
        )
        rows = np.zeros((len(matrix), self.n_components_), matrix.dtype)
        half_sweep(problem, rows, Cholesky(), self._threads)
        return times(rows, fixed.T, self._threads) * top

    def _read_gaps(self, X: Any, reset: bool) -> np.ndarray:
        matrix = self._read(X, reset=reset)
        assert isinstance(matrix, np.ndarray)
        require_memory(48.0 * matrix.size, f"completing a matrix of shape {matrix.shape}")
        return matrix

    def _start(self, matrix: np.ndarray) -> _Start:
        """Settle the units and the penalty."""
        most = min(check_integer("n_components", self.n_components, 1), *matrix.shape)
        reg = None if self.reg == "auto" else check_number("reg", self.reg, above=True)
        check_choice("standardize", self.standardize, ("auto", True, False))
        settings = most, resolve_seed(self.random_state), self._threads
        standards = _standards(matrix)
        plain = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
        candidates = [standards if self.standardize is True else plain]
        if self.standardize == "auto" and reg is None:
            candidates.append(standards)
        starts = []
        for mean, scale in candidates:
            cells = _observed(matrix, mean, scale)
            unit = float(np.abs(cells.values).max()) or 1.0
            cells = cells.with_values(cells.values / unit)
            if reg is not None:
                return _Start(start_at(reg / unit, cells, *settings), mean, scale, unit)
            error, solver = choose_penalty(cells, unit * scale / standards[1], *settings)
            starts.append((error, _Start(solver, mean, scale, unit)))
        return min(starts, key=lambda start: start[0])[1]


def _standards(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and deviation; a constant one is measured by its size."""
    if (is_empty := np.isnan(matrix).all(axis=0)).any():
        raise ValueError(f"column {is_empty.argmax()} (counted from 0) is all NaN; drop it")
    mean = np.asarray(np.nanmean(matrix, axis=0, dtype=np.float64))
    span = np.nanmax(matrix, axis=0).astype(np.float64) - np.nanmin(matrix, axis=0)
    shares = (matrix - mean) / np.where(span > 0, span, 1)  # whose squares stay in range
    deviation = span * np.sqrt(np.nanmean(np.square(shares, out=shares), axis=0))
    return mean, np.where(deviation > 0, deviation, np.where(mean == 0, 1, np.abs(mean)))


def _observed(matrix: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> Csr:
    """Return the cells that are not NaN, standardised."""
    is_known = ~np.isnan(matrix)
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[is_known]
    values = ((matrix - mean) / scale)[is_known].astype(matrix.dtype, copy=False)
    return Csr(np.append(0, np.cumsum(is_known.sum(axis=1))), columns, values, matrix.shape[1])
