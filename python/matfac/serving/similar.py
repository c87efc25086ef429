"""The items most like an item, or the users most like a user."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from matfac.data.ids import IdIndex
from matfac.runtime.native import core
from matfac.runtime.threads import resolve_threads
from matfac.serving.cosine import unit_rows
from matfac.serving.engine import NO_ROWS, OneList, Request, build_catalog
from matfac.serving.filters import Filters
from matfac.serving.snapshot import Side, Snapshot

# Fewer factors than this are indexed sooner than the usable cores are counted.
_THREADED_FACTORS = 1 << 22


class _Search(NamedTuple):
    """A search among one side's rows, for the queries of an unfiltered `request`."""

    min_count: int | str
    catalog: Any
    request: Request
    finder: Any


def most_similar(
    snapshot: Snapshot, side: str, code: int, n: int, filters: Filters, n_threads: int | None
) -> OneList:
    """Rank by the model's own measure if it has one, else by the cosine of factors or histories."""
    if (measure := _measure(snapshot, side, code)) is not None:
        rows, query = Side.of_biases(measure), Side.of_biases(np.zeros(1))
        once = _prepare(snapshot, side, rows, query, filters, n_threads)
        return _finder(snapshot, side, once, filters).find(0, n, code)
    search = snapshot.cache.get(("similar", side))
    if not search or search.min_count != filters.min_count or filters.allow is not None:
        rows = _unit_factors(snapshot, side)
        search = _prepare(snapshot, side, rows, rows, filters, n_threads)
        if filters.allow is None:
            snapshot.cache["similar", side] = search
    codes, cosines = _finder(snapshot, side, search, filters).find(code, n, code)
    is_rounded_out = len(cosines) and (cosines[0] > 1 or cosines[-1] < -1)
    return codes, cosines.clip(-1, 1) if is_rounded_out else cosines


def _measure(snapshot: Snapshot, side: str, code: int) -> np.ndarray | None:
    """Return how like one row all the others are, unless that is the cosine of their factors."""
    for term in snapshot.terms:
        if (values := term.similarities(snapshot, side, code)) is not None:
            return values
    return None if snapshot.items.factors.shape[1] else _overlap_cosines(snapshot, side, code)


def _prepare(
    snapshot: Snapshot,
    side: str,
    rows: Side,
    queries: Side,
    filters: Filters,
    n_threads: int | None,
) -> _Search:
    if n_threads is None and rows.factors.size < _THREADED_FACTORS:
        n_threads = 1
    members = filters.members(*_ids_and_counts(snapshot, side), distrusts_rare=side == "item")
    catalog = build_catalog(rows, members, queries, resolve_threads(n_threads))
    request = Request(queries, NO_ROWS)
    return _Search(filters.min_count, catalog, request, core.Finder(catalog, request))


def _finder(snapshot: Snapshot, side: str, search: _Search, filters: Filters) -> Any:
    if not filters.has_lists:
        return search.finder
    request = filters.apply(search.request, None, *_ids_and_counts(snapshot, side))
    return core.Finder(search.catalog, request)


def _ids_and_counts(snapshot: Snapshot, side: str) -> tuple[IdIndex, np.ndarray]:
    return getattr(snapshot.history, f"{side}s"), getattr(snapshot.history, f"{side}_counts")


def _unit_factors(snapshot: Snapshot, side: str) -> Side:
    if ("units", side) not in snapshot.cache:
        snapshot.cache["units", side] = unit_rows(getattr(snapshot, f"{side}s").factors)
    return snapshot.cache["units", side]


def _overlap_cosines(snapshot: Snapshot, side: str, code: int) -> np.ndarray:
    """Return |A ∩ B| / sqrt(|A|·|B|), where A and B are two items' users, or two users' items."""
    pairs = snapshot.history.pairs
    matrix = pairs.with_values(np.ones(pairs.size, np.float32)).to_scipy()
    matrix = matrix if side == "user" else matrix.T
    counts = getattr(snapshot.history, f"{side}_counts")
    is_query = (np.arange(len(counts)) == code).astype(np.float32)
    return matrix @ (is_query @ matrix) / np.sqrt(np.maximum(counts * counts[code], 1))
