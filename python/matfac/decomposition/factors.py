"""Any decomposition in one form, X ≈ W·H + mean, and that form as labelled tables."""

from typing import Any, NamedTuple

import numpy as np


class Factors(NamedTuple):
    W: np.ndarray
    H: np.ndarray
    mean: np.ndarray | None


def fit_factors(model: Any, X: Any) -> Factors:
    """Fit `model`. H is what its `inverse_transform` multiplies by, so whitening is undone."""
    if hasattr(model, "indicators"):
        return Factors(model.fit(X).indicators(X).toarray(), model.components_, None)
    W, H = model.fit_transform(X), model.components_
    if hasattr(model, "mixing_"):
        H = model.mixing_.T
    elif getattr(model, "whiten", False):
        H = H * np.sqrt(model.explained_variance_)[:, None]
    return Factors(W, H, getattr(model, "mean_", None))


def factor_tables(
    factors: Factors, row_labels: np.ndarray | None, column_labels: np.ndarray | None
) -> dict[str, dict[str, Any]]:
    """Return tables by name. H is transposed, so that both have a column for each component.

    Rows or columns without labels are numbered from 0.
    """

    def table(heading: str, labels: Any, values: np.ndarray, names: list[str]) -> dict[str, Any]:
        labels = np.arange(len(values)) if labels is None else labels
        return {heading: labels, **dict(zip(names, values.T, strict=True))}

    components = [f"component{index}" for index in range(len(factors.H))]
    tables = {
        "W": table("row", row_labels, factors.W, components),
        "H": table("column", column_labels, factors.H.T, components),
    }
    if factors.mean is not None:
        tables["mean"] = table("column", column_labels, factors.mean[:, None], ["mean"])
    return tables
