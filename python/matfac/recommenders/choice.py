"""Finding a recommender by name, and telling ratings from counts."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import matfac

if TYPE_CHECKING:
    import numpy as np

    from matfac.recommenders.base import Recommender

RECOMMENDERS = [
    *["MF", "ImplicitALS", "BPR", "PMF", "SVDpp", "BayesianMF", "RLFM", "MMMF"],
    *["PureSVD", "PLSA", "KNN", "Baseline", "Popularity"],
]
_ALIASES = {"implicit": "ImplicitALS", "ials": "ImplicitALS", "bayesian": "BayesianMF"}
_HEADERS = {
    "ratings": re.compile("rating|star|score|overall|grade"),
    "counts": re.compile("count|play|click|view|purchase|quantity|qty|listen|visit"),
}
_SAMPLE = 200_000


def recommender_class(name: str) -> type[Recommender]:
    """Find a class by its name, in any letter case and with or without separators."""
    known = {public.lower(): public for public in RECOMMENDERS} | _ALIASES
    plain = re.sub(r"[-_ ]", "", name.lower()).replace("+", "p")
    if plain not in known:
        raise ValueError(f"there is no model {name!r}; choose from {', '.join(RECOMMENDERS)}")
    return getattr(matfac, known[plain])


def kind_of_values(values: np.ndarray | None, header: str | None) -> str | None:
    """Return "ratings" or "counts", or None where the header and the values leave it in doubt."""
    if values is None:
        return "counts"
    named = [kind for kind, words in _HEADERS.items() if words.search((header or "").lower())]
    shape = _kind_by_shape(values[:: len(values) // _SAMPLE + 1])
    if len(named) != 1:
        return shape
    # Counts can lie on a short scale, but ratings have no long tail.
    return None if (named[0], shape) == ("ratings", "counts") else named[0]


def _kind_by_shape(values: np.ndarray) -> str | None:
    """Ratings fill a bounded scale; counts crowd near its bottom, below a long tail."""
    import numpy as np

    low, high = float(values.min()), float(values.max())
    if low == high:
        return "counts" if low == 1 else None
    upper_share = np.mean(values > (low + high) / 2)
    if upper_share >= 0.2 and ((low < values) & (values < high)).any():
        return "ratings"
    return "counts" if upper_share < 0.02 and low >= 0 and high > 10 else None
