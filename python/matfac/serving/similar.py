"""The items most like an item, or the users most like a user."""

from __future__ import annotations

import numpy as np

from matfac.serving.cosine import unit_rows
from matfac.serving.engine import Lists, Request, build_catalog, search
from matfac.serving.filters import Filters
from matfac.serving.snapshot import Side, Snapshot


def most_similar(
    snapshot: Snapshot, side: str, code: int, n: int, filters: Filters, n_threads: int
) -> Lists:
    """Rank by the model's own measure if it has one, else by the cosine of factors or histories."""
    history = snapshot.history
    index, counts = getattr(history, f"{side}s"), getattr(history, f"{side}_counts")
    measures = (term.similarities(snapshot, side, code) for term in snapshot.terms)
    measure = next((values for values in measures if values is not None), None)
    if measure is None and not snapshot.items.factors.shape[1]:
        measure = _overlap_cosines(snapshot, side, code)
    if measure is None:
        rows = _unit_factors(snapshot, side)
        query, row = rows, code
    else:
        rows, query, row = Side.of_biases(measure), Side.of_biases(np.zeros(1)), 0
    slot = "similar", side
    is_reusable = measure is None and filters.allow is None
    min_count, catalog = snapshot.cache.get(slot, (None, None))
    if not is_reusable or min_count != filters.min_count:
        members = filters.members(index, counts, distrusts_rare=side == "item")
        catalog = build_catalog(rows, members, query, n_threads)
        if is_reusable:
            snapshot.cache[slot] = filters.min_count, catalog
    request = filters.apply(Request(query, np.array([row], np.int32)), None, index, counts)
    blocked = np.array([code], np.int32)
    if request.blocked_for_all is not None:
        blocked = np.concatenate([request.blocked_for_all, blocked])
    request = request._replace(blocked_for_all=blocked)
    codes, scores = search(catalog, [request], 1, min(n, len(index)), 1)
    return Lists(codes, np.minimum(np.maximum(scores, -1), 1) if measure is None else scores)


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
