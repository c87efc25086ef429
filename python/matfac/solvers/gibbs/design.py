"""What the prior means of one side's rows regress on."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from matfac.data.features import FeatureEncoder, feature_ids
from matfac.data.history import History
from matfac.data.ids import IdColumn, IdIndex
from matfac.data.interactions import Interactions
from matfac.runtime.sparse import Csr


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


def with_feature_ids(history: History, frames: list[Any], n_threads: int) -> History:
    """Add the users and items that only have features, as ids without events."""
    if all(frame is None for frame in frames):
        return history
    events = history.to_interactions()
    sides = {"user": events.users, "item": events.items}
    for (side, column), frame in zip(sides.items(), frames, strict=True):
        if frame is None:
            continue
        described = feature_ids(frame, side).index
        index = column.index.union(described)
        if len(index) == len(column.index) + len(described):
            raise ValueError(
                f"{side}_features must be indexed by id, but its ids look like"
                f" {described.ids[:3].tolist()} and the events' {column.index.ids[:3].tolist()}"
            )
        sides[side] = IdColumn(index, column.codes_in(index, n_threads))
    widened = Interactions(sides["user"], sides["item"], events.values, events.times)
    return History.from_interactions(widened, history.adds_up, n_threads)


def rated_part(history: History) -> tuple[Csr, np.ndarray, np.ndarray]:
    """Return the pairs without empty rows and columns, and the codes of the others."""
    pairs = history.pairs
    users, items = np.flatnonzero(history.user_counts), np.flatnonzero(history.item_counts)
    columns = pairs.columns
    if len(items) < pairs.n_columns:
        columns = (np.cumsum(history.item_counts > 0, dtype=np.int32) - 1)[columns]
    offsets = np.append(pairs.offsets[users], pairs.size)
    return Csr(offsets, columns, pairs.values, len(items)), users, items


def _stack(top: Csr, bottom: Csr) -> Csr:
    return Csr(
        np.concatenate([top.offsets[:-1], top.size + bottom.offsets]),
        np.concatenate([top.columns, bottom.columns]),
        np.concatenate([top.values, bottom.values]),
        top.n_columns,
    )
