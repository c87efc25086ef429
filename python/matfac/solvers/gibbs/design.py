"""What the prior means of one side's rows regress on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matfac.data.features import FeatureEncoder, feature_ids
from matfac.data.history import History
from matfac.data.ids import IdIndex
from matfac.runtime.memory import aligned_zeros, padded, padded_width
from matfac.runtime.native import core
from matfac.runtime.products import times
from matfac.runtime.sparse import Csr
from matfac.solvers.gibbs.draws import Draw

# A category needs about this many ids before half of their mean is believed.
_RIDGE = 10.0
_RIDGE_PASSES = 20


@dataclass(frozen=True, eq=False)
class Design:
    """The design matrix X of the ids that have ratings, whose codes are `rated`.

    The rows of `columns`, X's transpose, are a constant, the features and then the implicit set.
    They come in groups of `sizes`, each with its own prior. `features` covers all ids.
    """

    rated: np.ndarray
    columns: Csr
    sizes: list[int]
    encoder: FeatureEncoder
    features: Csr

    @classmethod
    def build(
        cls, side: str, index: IdIndex, rated: np.ndarray, frame: Any, implicit: Csr | None
    ) -> Design:
        """`implicit` has a row for each id of the other side, and a column for each of `rated`."""
        import scipy.sparse as sp

        encoder, features = FeatureEncoder([]), sp.csr_array((len(index), 0))
        if frame is not None:
            codes = feature_ids(frame, side).codes_in(index)
            encoder = FeatureEncoder.fit(frame)
            cells = encoder.encode(frame).tocoo()
            shape = len(index), cells.shape[1]
            features = sp.csr_array((cells.data, (codes[cells.row], cells.col)), shape)
        dense_part = sp.vstack([sp.csr_array(np.ones((1, len(rated)))), features[rated].T])
        columns, sizes = Csr.from_scipy(dense_part, np.float32), [1, *encoder.sizes()]
        if implicit is not None:
            roots = (implicit.column_counts() ** -0.5).astype(np.float32)
            columns = _stack(columns, implicit.with_values(roots[implicit.columns]))
            sizes.append(implicit.shape[0])
        return cls(rated, columns, sizes, encoder, Csr.from_scipy(features, np.float32))

    def slopes_through_sets(self, implicit: np.ndarray, n_threads: int) -> np.ndarray:
        """Regress the sums that the `implicit` coefficients give on the features, by ridge."""
        n_rows, width = 1 + self.features.n_columns, implicit.shape[1]
        slopes = aligned_zeros((n_rows, padded_width(width)))
        if len(implicit) and n_rows > 1:
            features = self.columns.take_rows(np.arange(n_rows))
            sets = self.columns.take_rows(n_rows + np.arange(len(implicit))).transpose(n_threads)
            sums = times(sets, padded(implicit), n_threads)
            precisions = np.full((2, slopes.shape[1]), [[1], [_RIDGE]], np.float32)
            regression = features, np.ones(n_rows, np.int32), precisions
            for _ in range(_RIDGE_PASSES):
                core.draw_coefficients(*regression, Draw(0.0, 0.0, 0), slopes, sums, n_threads)
        return slopes[1:, :width]


def with_feature_ids(history: History, frames: list[Any], n_threads: int) -> History:
    """Add the users and items that only have features, as ids without events."""
    indexes = {"user": history.users, "item": history.items}
    for (side, rated), frame in zip(indexes.items(), frames, strict=True):
        if frame is None:
            continue
        described = feature_ids(frame, side).index
        indexes[side] = rated.union(described)[0]
        if len(indexes[side]) == len(rated) + len(described):
            raise ValueError(
                f"{side}_features must be indexed by id, but its ids look like"
                f" {described.ids[:3].tolist()},"
                f" and the events' like {rated.ids[:3].tolist()}"
            )
    return widened(history, indexes["user"], indexes["item"], n_threads)


def widened(history: History, users: IdIndex, items: IdIndex, n_threads: int) -> History:
    """Return the same events, numbered by indexes that may hold more ids."""
    if (len(users), len(items)) == history.pairs.shape:
        return history
    events = history.to_interactions().numbered_by(users, items, n_threads)
    return History.from_interactions(events, history.adds_up, n_threads)


def rated_part(history: History) -> tuple[Csr, np.ndarray, np.ndarray]:
    """Return the pairs without empty rows and columns, and the codes of the others."""
    items, pairs = used_columns(history.pairs)
    users = np.flatnonzero(history.user_counts)
    return replace(pairs, offsets=np.append(pairs.offsets[users], pairs.size)), users, items


def used_columns(matrix: Csr) -> tuple[np.ndarray, Csr]:
    """Return the columns that have entries, and the matrix of those alone."""
    is_used = matrix.column_counts() > 0
    used = np.flatnonzero(is_used).astype(np.int32)
    if len(used) == matrix.n_columns:
        return used, matrix
    columns = (np.cumsum(is_used, dtype=np.int32) - 1)[matrix.columns]
    return used, Csr(matrix.offsets, columns, matrix.values, len(used))


def _stack(top: Csr, bottom: Csr) -> Csr:
    return Csr(
        np.concatenate([top.offsets[:-1], top.size + bottom.offsets]),
        np.concatenate([top.columns, bottom.columns]),
        np.concatenate([top.values, bottom.values]),
        top.n_columns,
    )
