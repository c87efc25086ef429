"""Fit new rows under the priors that the sampler learned."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from matfac.data.features import FeatureEncoder
from matfac.data.ids import IdIndex
from matfac.runtime.products import times as product
from matfac.runtime.sparse import Csr
from matfac.serving.snapshot import FoldIn, Side, Snapshot
from matfac.serving.spread import Spread
from matfac.serving.trained_ids import trained_codes
from matfac.solvers.gibbs.ordinal import OrdinalLink
from matfac.solvers.rows import Cholesky, RowProblem, half_sweep
from matfac.storage.stored import Stored


@dataclass(frozen=True, eq=False)
class RowPrior(Stored):
    """One side's standardised rows, each a bias and then factors, scatter by `variances` around

        intercept + features @ slopes + Σ implicit[j] / sqrt(n),  over the n ids j of the row's set.

    `features` has a row for each of `ids`. `typical` is features @ slopes for an average rating.
    """

    ids: IdIndex
    encoder: FeatureEncoder
    features: Csr
    slopes: np.ndarray
    typical: np.ndarray
    intercept: np.ndarray
    implicit: np.ndarray
    variances: np.ndarray

    def unrated_rows(self, features: Csr, n_threads: int) -> np.ndarray:
        """Return the row of an average rating, which is zero, moved by these features."""
        return product(features, self.slopes, n_threads) - self.typical

    def means(self, codes: np.ndarray, sets: Csr, n_threads: int) -> np.ndarray:
        """Return the prior means of rows with these codes in `ids`, or -1, and implicit sets."""
        means = np.zeros((len(codes), len(self.intercept)), np.float32)
        means[codes >= 0] = self.unrated_rows(self.features.take_rows(codes[codes >= 0]), n_threads)
        means[sets.row_counts() > 0] += self.intercept + self.typical
        if len(self.implicit):
            used, columns = np.unique(sets.columns, return_inverse=True)
            sets = Csr(sets.offsets, columns.astype(np.int32), sets.values, len(used))
            means += product(sets, self.implicit[used], n_threads)
        return means


@dataclass(frozen=True, eq=False)
class PosteriorFoldIn(FoldIn):
    """A row's posterior mean under its prior and Gaussian `noise`, given the other side's mean."""

    users: RowPrior
    items: RowPrior
    noise: float
    spread: Spread

    def solve(
        self,
        snapshot: Snapshot,
        pairs: Csr,
        times: np.ndarray | None,
        side: str,
        n_threads: int,
        codes=None,
    ) -> Side:
        other_side = "item" if side == "user" else "user"
        prior, other_prior = (getattr(self, f"{name}s") for name in (side, other_side))
        other, history = getattr(snapshot, f"{other_side}s"), snapshot.history
        codes = np.full(pairs.shape[0], -1, np.int32) if codes is None else codes
        values = pairs.values.astype(np.float64)
        if isinstance(snapshot.link, OrdinalLink):
            values = snapshot.link.latents(values)
        both = (codes[pairs.rows()], pairs.columns)[:: 1 if side == "user" else -1]
        for term in snapshot.terms:
            values -= term.pair_scores(snapshot, *both, times, n_threads)
        targets = (values - snapshot.offset - other.biases[pairs.columns]) / snapshot.scale
        used, columns = np.unique(pairs.columns, return_inverse=True)
        cells = Csr(pairs.offsets, columns.astype(np.int32), targets.astype(np.float32), len(used))
        fixed = np.insert(other.factors[used] / np.float32(snapshot.scale**0.5), 0, 1, axis=1)
        members = trained_codes(other_prior.ids, getattr(history, f"{other_side}s"), pairs.columns)
        sets = _implicit_sets(pairs, members, len(other_prior.ids))
        means = prior.means(
            trained_codes(prior.ids, getattr(history, f"{side}s"), codes), sets, n_threads
        )
        problem = RowProblem(
            cells, fixed, self.noise, column_penalties=1 / prior.variances, means=means
        )
        rows = means.copy()
        half_sweep(problem, rows, Cholesky(), n_threads)
        return as_side(rows, snapshot.scale)


def as_side(rows: np.ndarray, scale: float) -> Side:
    return Side(rows[:, 0] * np.float32(scale), rows[:, 1:] * np.float32(scale**0.5))


def _implicit_sets(pairs: Csr, members: np.ndarray, n_columns: int) -> Csr:
    """Give each row's n members that training knew the value 1 / sqrt(n), and the others 0."""
    rows, is_known = pairs.rows(), members >= 0
    sizes = np.bincount(rows, is_known, pairs.shape[0]).clip(1)
    values = (is_known / np.sqrt(sizes)[rows]).astype(np.float32)
    return Csr(pairs.offsets, members.clip(0), values, n_columns)
