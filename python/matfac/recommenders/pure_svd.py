"""The truncated SVD of the ratings with their gaps filled (Cremonesi, Koren and Turrin 2010)."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from matfac.recommenders.base import Recommender
from matfac.runtime import products
from matfac.runtime.checks import check_choice, check_integer, check_number
from matfac.runtime.memory import padded, require_memory
from matfac.runtime.sparse import Csr
from matfac.runtime.threads import blas_threads
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.solvers.job import Job, SnapshotSolver
from matfac.solvers.scaling import Scaling, row_moments
from matfac.training.loop import Record

_FILLS = ("zero", "mean", "user_mean", "item_mean")


@dataclass(eq=False, repr=False)
class PureSVD(Recommender):
    """Fill the missing cells, without making them, and keep the leading singular vectors.

    Parameters
    ----------
    n_components
        The rank. Factors beyond the rank of the data are zero.
    fill
        "zero" gives a ranking model, which like `ImplicitALS` needs no values and adds repeated
        pairs up. "mean", "user_mean" and "item_mean" give a rating model: the means become its
        offset and biases, and what they leave is factorized.
    tol
        The relative error allowed in each singular value.

    Attributes
    ----------
    singular_values_
        S at `fit`, in the data's units. The user and item factors are U √S and V √S.
    """

    n_components: int = 20
    _: KW_ONLY
    fill: str = "zero"
    tol: float = 1e-4

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        return self.fill != "zero"

    def _check_settings(self) -> None:
        check_integer("n_components", self.n_components, 1)
        check_choice("fill", self.fill, _FILLS)
        check_number("tol", self.tol)

    def _train(self, job: Job) -> Snapshot:
        return job.run(_WholeSVD(job, self), max_iter=1, tol=0)


@dataclass(frozen=True, eq=False)
class ProjectionFoldIn(FoldIn):
    """A row r of residuals is projected on the other side's factors Q: p = r Q (QᵀQ)⁻¹.

    After a fit QᵀQ is S, but an update may have added rows.
    """

    fill: str
    uses_times: ClassVar[bool] = False

    def solve(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, side: str, n_threads: int
    ) -> Side:
        biases = _biases(pairs, self.fill == f"{side}_mean", snapshot.offset, n_threads)
        residuals = _residuals(pairs, snapshot.offset, biases, snapshot.sides(side)[1].biases, 1)
        factors = products.times(residuals, _projector(snapshot, side, n_threads), n_threads)
        return Side(biases, factors[:, : snapshot.items.factors.shape[1]].copy())

    def contributions(
        self, snapshot: Snapshot, pairs: Csr, times: np.ndarray | None, user: int, item: int
    ) -> np.ndarray:
        own, items = snapshot.users.biases[[user]], snapshot.items
        rows = _projector(snapshot, "user", 1)[pairs.columns, : items.factors.shape[1]]
        residuals = _residuals(pairs, snapshot.offset, own, items.biases, 1)
        return residuals.values * (rows @ items.factors[item])


def _projector(snapshot: Snapshot, side: str, n_threads: int) -> np.ndarray:
    """Return Q (QᵀQ)⁻¹ of the other side's factors Q, in padded rows."""
    if (key := ("projector", side)) not in snapshot.cache:
        factors = snapshot.sides(side)[1].factors
        with blas_threads(1):
            inverse = np.linalg.pinv(products.gram(factors, n_threads), 1e-6, hermitian=True)
        snapshot.cache[key] = products.times(factors, padded(inverse), n_threads)
    return snapshot.cache[key]


class _WholeSVD(SnapshotSolver):
    """The factorization as one pass, so that history, callbacks and checkpoints work as usual."""

    def __init__(self, job: Job, settings: PureSVD) -> None:
        self._job, self._settings, pairs = job, settings, job.history.pairs
        self._scaling = Scaling.measure(pairs, job.n_threads, settings.predicts_ratings)
        offset, fill = self._scaling.offset, settings.fill
        by_item = pairs.transpose(job.n_threads) if fill == "item_mean" else None
        self._user_biases = _biases(pairs, fill == "user_mean", offset, job.n_threads)
        self._item_biases = (
            _biases(by_item, True, offset, job.n_threads)
            if by_item
            else np.zeros(pairs.n_columns, np.float32)
        )
        self._residuals = _residuals(
            pairs, offset, self._user_biases, self._item_biases, self._scaling.scale
        )

    def run_pass(self, index: int) -> Record:
        from matfac.spectral.features import Features
        from matfac.spectral.leading import leading_components

        features = Features.measure(self._residuals, self._job.n_threads)
        matrix, wanted = features.matrix, self._settings.n_components
        require_memory(12.0 * wanted * sum(matrix.shape), f"PureSVD of rank {wanted:,}")
        rank = min(wanted, *matrix.shape)
        values, components = leading_components(matrix, rank, self._settings.tol, self._job.seed)
        values = np.where(values > features.rounding(), values * features.unit, 0)
        self._values = np.pad(values, (0, wanted - rank))
        self._vectors = np.pad(components.T, ((0, 0), (0, wanted - rank)))
        total = np.square(self._residuals.values, dtype=np.float64).sum()
        return {"loss": max(float(total - np.square(values, dtype=np.float64).sum()), 0.0)}

    def state(self) -> dict[str, np.ndarray]:
        return {"values": self._values, "vectors": self._vectors}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self._values, self._vectors = state["values"], state["vectors"]

    def snapshot(self) -> Snapshot:
        job, values = self._job, self._values * np.float32(self._scaling.scale)
        job.chosen["singular_values_"] = values
        items = Side(self._item_biases, self._vectors * np.sqrt(values))
        inverses = np.divide(1, self._values, out=np.zeros_like(values), where=values > 0)
        factors = products.times(self._residuals, items.factors, job.n_threads) * inverses
        users, fold_in = Side(self._user_biases, factors), ProjectionFoldIn(self._settings.fill)
        terms = {} if self._settings.predicts_ratings else {"value_range": None}
        return self._scaling.wrap(job.history, users, items, fold_in, **terms)


def _biases(pairs: Csr, takes_mean: bool, offset: float, n_threads: int) -> np.ndarray:
    """Return how far each row's filling lies from the offset."""
    biases, counts = np.zeros(pairs.shape[0], np.float32), pairs.row_counts()
    if takes_mean:
        biases[:] = (row_moments(pairs, n_threads)[:, 0] - counts * offset) / np.maximum(counts, 1)
    return biases


def _residuals(pairs: Csr, offset: float, own: np.ndarray, other: np.ndarray, scale: float) -> Csr:
    """Return the filled matrix less its filling, over `scale`; it is zero at every gap."""
    values = pairs.values - np.float32(offset)
    if own.any():
        values -= np.repeat(own, pairs.row_counts())
    if other.any():
        values -= other[pairs.columns]
    values /= np.float32(scale)
    return pairs.with_values(values)
