"""The KMeans estimator."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from matfac.decomposition.base import Decomposition, all_or_nothing, as_matrix, check_cells
from matfac.kmeans import seeding
from matfac.kmeans.lloyd import Lloyd
from matfac.kmeans.points import Points, Rows
from matfac.runtime.checks import check_choice, check_integer, resolve_seed
from matfac.runtime.memory import require_memory
from matfac.runtime.products import Matrix, dtype_of, transposed_times, values_of
from matfac.runtime.sparse import Csr
from matfac.runtime.units import in_unit, unit_of
from matfac.training.loop import run_passes

_SEEDINGS = {"k-means++": seeding.plus_plus, "random": seeding.at_random}


class KMeans(ClusterMixin, Decomposition):
    """k-means, the factorization X ≈ Z·M in which each row of Z holds a single 1.

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"}, array of means, or callable(X, n_clusters, random_state)
    n_init : int or "auto"
        The number of starts, of which the best is kept. "auto" is 10 for "random" and callables.
    max_iter : int
    tol : float
        Stop when the means' squared moves add up to this share of a feature's mean variance.
        It also stops when no label changes.
    verbose, random_state, n_threads
        The result does not depend on `n_threads`.
    copy_x, algorithm
        Taken as in scikit-learn. X is never changed, and both algorithms take the same steps.

    Attributes
    ----------
    cluster_centers_, components_ : ndarray of shape (n_clusters, n_features)
        M, under both names.
    labels_ : ndarray of int32
        The column of each row's 1 in Z. `indicators` returns Z itself.
    inertia_ : float
        The weighted squared error, |X - Z·M|².
    n_iter_, history_
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: bool | int = 0,
        random_state: Any = 0,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.n_threads = n_threads

    @property
    def components_(self) -> np.ndarray:  # type: ignore[override]
        return self.cluster_centers_

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the means and labels of the rows of X, an array or a sparse matrix."""
        matrix = self._read(X, reset=True, check_values=False)
        unit, count = (
            _unit(matrix, dtype_of(matrix)),
            check_integer("n_clusters", self.n_clusters, 1),
        )
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        if matrix.shape[0] < count:
            raise ValueError(f"n_samples={matrix.shape[0]} should be >= n_clusters={count}")
        require_memory(48.0 * count * matrix.shape[1] + 200 * matrix.shape[0], "k-means")
        weights, best = _read_weights(sample_weight, matrix.shape[0]), None
        shares = weights[:, None] / weights.sum()
        rows = self._rows(matrix, unit, lambda x: transposed_times(x, shares, self._threads)[:, 0])
        points = Points(rows, weights)
        for start in self._starts(X, points, unit):
            solver = Lloyd(points, start, unit * unit)
            history = run_passes(
                solver,
                label="KMeans",
                max_iter=self.max_iter,
                tol=self.tol,
                verbose=bool(self.verbose),
                callback=lambda record: not record["moved"],
            )
            means = solver.means.astype(points.dtype)
            labels = points.assign(means, solver.assignment)
            inertia = points.inertia(means, labels)
            if best is None or inertia < best[0] * (1 - 1e-9):
                best = inertia, means, labels, history
        assert best is not None
        inertia, means, self.labels_, self.history_ = best
        self.inertia_, self.n_iter_ = inertia * unit * unit, len(self.history_)
        self.cluster_centers_ = in_unit(means, 1 / unit)
        if (found := np.count_nonzero(np.bincount(self.labels_))) < count:
            message = f"found {found} distinct clusters, fewer than n_clusters={count}"
            warnings.warn(f"{message}; X may repeat its rows", ConvergenceWarning, stacklevel=2)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> np.ndarray:
        """Return the label of each row's nearest mean."""
        matrix = self._read(X, reset=False, check_values=False)
        rows, means, _ = self._beside_means(matrix)
        labels, is_finite = rows.labels(means)
        if not is_finite:
            check_cells(matrix)
        return labels

    def transform(self, X: Any) -> np.ndarray:
        """Return each row's distance from each mean."""
        rows, means, unit = self._beside_means(self._read(X, reset=False))
        points = Points(rows, np.ones(rows.shape[0]))
        return in_unit(points.distances(means), 1 / unit)

    def indicators(self, X: Any) -> Any:
        """Return Z as a sparse array, so that `Z @ components_` approximates X."""
        labels = self.predict(X)
        ones = np.ones(len(labels), self.components_.dtype)
        return Csr(np.arange(len(labels) + 1), labels, ones, len(self.components_)).to_scipy()

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of X."""
        rows, means, unit = self._beside_means(self._read(X, reset=False))
        points = Points(rows, _read_weights(sample_weight, rows.shape[0]))
        return -points.inertia(means, rows.labels(means)[0]) * unit * unit

    def _beside_means(self, matrix: Matrix) -> tuple[Rows, np.ndarray, float]:
        unit = _unit(self.cluster_centers_, dtype_of(matrix))
        means = in_unit(self.cluster_centers_, unit)
        return self._rows(matrix, unit, lambda _: means.mean(axis=0)), means, unit

    def _rows(self, matrix: Matrix, unit: float, origin: Callable[[Any], np.ndarray]) -> Rows:
        """Bring the cells into the unit. Only dense ones get an `origin`, a function of them."""
        values = in_unit(values_of(matrix), unit)
        if isinstance(matrix, Csr):
            return Rows(matrix.with_values(values), self._threads, np.zeros(matrix.shape[1]))
        return Rows(values, self._threads, origin(values))

    def _starts(self, X: Any, points: Points, unit: float) -> Iterator[np.ndarray]:
        init, count, seed = self.init, self.n_clusters, resolve_seed(self.random_state)
        is_named = isinstance(init, str)
        n_init = 10 if callable(init) or (is_named and init == "random") else 1
        if self.n_init != "auto":
            n_init = check_integer("n_init", self.n_init, 1)
        if is_named:
            draw = _SEEDINGS[check_choice("init", init, _SEEDINGS)]
            order, rng = seeding.drawing_order(points), np.random.default_rng(seed)
            yield from (draw(points, order, count, rng) for _ in range(n_init))
            return
        state = np.random.RandomState(seed % 2**32)
        for _ in range(n_init if callable(init) else 1):
            given = init(X, count, random_state=state) if callable(init) else init
            means, shape = values_of(as_matrix(given, sparse=False)), (count, points.shape[1])
            if means.shape != shape:
                raise ValueError(f"init has shape {means.shape}, but the means need {shape}")
            check_cells(means, "init")
            yield in_unit(means, unit)


def _unit(matrix: Matrix, dtype: np.dtype) -> float:
    """Check the cells, and return a unit in which `dtype` can square them."""
    values = values_of(matrix)
    extremes = np.array([values.min(initial=0), values.max(initial=0)])
    if not np.isfinite(extremes).all():
        check_cells(matrix)
    unit = unit_of(extremes, signed=True)
    return 1.0 if dtype == np.float64 and 1e-30 < unit < 1e30 else unit


def _read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    weights = np.ascontiguousarray(sample_weight, float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows")
    check_cells(weights[:, None], "sample_weight", allow_negative=False)
    if not weights.any():
        raise ValueError("every sample weight is zero")
    return weights
