"""The NMF estimator."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from matfac.decomposition.base import Decomposition, all_or_nothing
from matfac.nmf import settings
from matfac.nmf.cells import read_cells
from matfac.nmf.problem import Problem
from matfac.nmf.starts import INITS
from matfac.runtime.checks import check_choice, check_integer, resolve_seed
from matfac.training.loop import run_passes


class NMF(Decomposition):
    """Non-negative matrix factorization, X ≈ W·H, of dense or sparse data with missing cells.

    It takes scikit-learn's parameters. docs/nmf.md gives the objective and the changed defaults.

    Parameters
    ----------
    n_components : int, "auto" or None
        The rank. By default the rank of a custom start, or else the number of features.
    init : {"hals", "random", "nndsvd", "nndsvda", "nndsvdar", "custom"} or None
        "hals" is a few least-squares passes from a random start, and the default wherever the
        solver does not do just that itself. "custom" takes `W` and `H` in `fit`.
    solver : {"auto", "cd", "emu", "mu", "gd"}
        Accelerated HALS, multiplicative updates with and without extrapolation, or projected
        gradient descent. "auto" is "cd" for the Frobenius loss and "emu" for the others, which
        "cd" and "gd" do not handle.
    beta_loss : {"frobenius", "kullback-leibler", "itakura-saito"} or float
    tol : float
        Stop when ten passes change the loss by at most this share. 0 runs `max_iter` passes.
    max_iter : int
    random_state : int, generator or None
    alpha_W, alpha_H, l1_ratio : float
        The strength of the penalty on each factor (`alpha_H` may be "same"), and its L1 share.
    verbose : bool or int
    shuffle : bool
        With "cd", update the components in a new random order in each pass.
    fixed_components : array of shape (n_fixed, n_features), optional
        Known components. They become the first rows of H, and only the others are learned.
    n_threads : int, optional
        The result does not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        H.
    reconstruction_err_ : float
        The root of twice the divergence of `transform(X) @ components_` from the known cells.
    n_components_, n_iter_ : int
    history_ : record array
        The `loss`, penalties included, and `seconds` of each pass.
    """

    def __init__(
        self,
        n_components: int | str | None = "auto",
        *,
        init: str | None = None,
        solver: str = "auto",
        beta_loss: str | float = "frobenius",
        tol: float = 1e-4,
        max_iter: int = 200,
        random_state: Any = 0,
        alpha_W: float = 0.0,
        alpha_H: float | str = "same",
        l1_ratio: float = 0.0,
        verbose: bool | int = 0,
        shuffle: bool = False,
        fixed_components: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.init = init
        self.solver = solver
        self.beta_loss = beta_loss
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.alpha_W = alpha_W
        self.alpha_H = alpha_H
        self.l1_ratio = l1_ratio
        self.verbose = verbose
        self.shuffle = shuffle
        self.fixed_components = fixed_components
        self.n_threads = n_threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any = None,
        W: Any = None,
        H: Any = None,
        *,
        mask: Any = None,
        weights: Any = None,
    ) -> Self:
        """Learn the components. `fit_transform` describes the arguments."""
        self._fit(X, W, H, mask, weights)
        return self

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        W: Any = None,
        H: Any = None,
        *,
        mask: Any = None,
        weights: Any = None,
    ) -> np.ndarray:
        """Learn the components, and return exactly what `transform` would.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            Non-negative values, with NaN for missing ones.
        W, H : arrays, optional
            The start, for `init="custom"`.
        mask : boolean array or sparse matrix shaped like X, optional
            True marks a missing cell, whose value is never read.
        weights : array shaped like a dense X, optional
            A multiplier of each cell's loss. A cell of weight 0 is missing.
        """
        return self._fit(X, W, H, mask, weights)

    def transform(self, X: Any, *, mask: Any = None, weights: Any = None) -> np.ndarray:
        """Return the best W for the learned components. Each row is solved by itself."""
        return self._problem(X, mask, weights, reset=False).encode(self.components_)[0]

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Return X @ `components_`, which also fills in the cells that were missing."""
        check_is_fitted(self)
        return np.asarray(X @ self.components_)

    def _problem(self, X: Any, mask: Any, weights: Any, *, reset: bool) -> Problem:
        matrix = self._read(X, reset=reset, check_values=False)
        cells = read_cells(matrix, mask, weights, self._threads)
        beta = settings.resolve_beta(self.beta_loss)
        if beta <= 0:
            settings.refuse_zeros(cells)
        if reset and cells.most_weight == 0:
            raise ValueError("every cell of X is missing")
        alpha_H = self.alpha_W if self.alpha_H == "same" else self.alpha_H
        W_penalty = settings.penalty("alpha_W", self.alpha_W, self.l1_ratio, cells.shape[1])
        H_penalty = settings.penalty("alpha_H", alpha_H, self.l1_ratio, cells.shape[0])
        return Problem(cells, beta, W_penalty, H_penalty)

    @all_or_nothing
    def _fit(self, X: Any, W: Any, H: Any, mask: Any, weights: Any) -> np.ndarray:
        problem = self._problem(X, mask, weights, reset=True)
        rule = settings.resolve_solver(self.solver, problem.beta)
        rank, init, fixed = self._start(problem, rule, W, H)
        rule = "shuffled cd" if self.shuffle and rule == "cd" else rule
        solver = problem.solver(rank, init, rule, resolve_seed(self.random_state), fixed)
        history = run_passes(
            solver, label="NMF", max_iter=self.max_iter, tol=self.tol, verbose=bool(self.verbose)
        )
        if (
            self.tol > 0
            and len(history) == self.max_iter
            and solver.is_far_from_done(history.loss, self.tol)
        ):
            message = f"NMF reached max_iter={self.max_iter} while its loss was still falling"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        components = problem.components(solver)
        del solver  # its arrays make room for the next step's
        encoded, error = problem.encode(components, measure=True)
        self.components_, self.n_components_, self.reconstruction_err_ = components, rank, error
        self.history_, self.n_iter_ = history, len(history)
        return encoded

    def _start(self, problem: Problem, rule: str, W: Any, H: Any) -> tuple[int, Any, Any]:
        """Return the rank, the start's name or factors, and the fixed components."""
        (n_rows, n_columns), dtype = problem.cells.shape, problem.cells.dtype
        rank = n_columns if self.n_components is None else None
        if self.n_components not in (None, "auto"):
            rank = check_integer("n_components", self.n_components, 1)
        init: Any = check_choice("init", self.init, (None, *INITS, "custom"))
        if init == "custom":
            H = settings.read_factor("H", H, (rank, n_columns), dtype)
            rank = len(H)
            init = settings.read_factor("W", W, (n_rows, rank), dtype), H
        elif W is not None or H is not None:
            raise ValueError("W and H are a start, which only init='custom' uses")
        elif init is None:
            is_penalised = any(problem.W_penalty + problem.H_penalty)
            init = "random" if rule == "cd" and not is_penalised else "hals"
        fixed = self.fixed_components
        if fixed is not None:
            fixed = settings.read_factor("fixed_components", fixed, (None, n_columns), dtype)
            rank = rank or len(fixed)
            if len(fixed) > rank:
                raise ValueError(f"n_components={rank} cannot hold {len(fixed)} fixed_components")
        return rank or n_columns, init, fixed
