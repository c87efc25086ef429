"""The events of one user that training never saw."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from matfac.data.columns import as_seconds, read_times, read_values
from matfac.data.history import History, merge_pairs
from matfac.runtime.sparse import Csr
from matfac.serving.filters import as_sequence


class Basket(NamedTuple):
    """One row of `History`'s events, pairs and pair times, in a trained model's item codes."""

    events: Csr
    pairs: Csr
    times: np.ndarray | None


def read_basket(trained: History, items: Any, values: Any, times: Any) -> Basket | None:
    """Sort and merge the events on known items, if there are any."""
    if values is None and isinstance(items, Mapping):
        items, values = list(items), list(items.values())
    if values is None and not trained.adds_up:
        raise ValueError("a rating model needs the values that were given to these items")
    codes = trained.items.codes(as_sequence(items), "item", 1)
    values = np.ones(len(codes)) if values is None else read_values(as_sequence(values))
    times = None if times is None else as_seconds(read_times(as_sequence(times)))
    for name, column in [("values", values), ("times", times)]:
        if column is not None and len(column) != len(codes):
            raise ValueError(f"there are {len(codes):,} items but {len(column):,} {name}")
    order = codes.argsort(kind="stable")[np.count_nonzero(codes < 0) :]
    if not len(order):
        return None
    offsets = np.array([0, len(order)], np.int64)
    events = Csr(offsets, codes[order], values[order].astype(np.float32), len(trained.items))
    times = None if times is None else times[order]
    return Basket(events, *merge_pairs(events, times, trained.adds_up, 1))
