"""Pictures of PCA, SVD and ICA."""

from typing import Any

import numpy as np

from matfac.plot.axes import grid_axes, single_axes
from matfac.runtime.checks import check_integer, check_number

_MOST_GROUPS = 20


def scree(model: Any, *, ax: Any = None) -> Any:
    """Draw each component's share of the variance, and their running total.

    A model without such shares (LSA, SoftImpute, PureSVD, `linalg.svd`) shows its singular values.
    """
    shares = getattr(model, "explained_variance_ratio_", None)
    values = getattr(model, "singular_values_", getattr(model, "S", None))
    if values is None:
        raise ValueError(f"scree needs a fitted model with singular values, not {model!r:.60}")
    ax, numbers = single_axes(ax), np.arange(1, len(values) + 1)
    marker = "o" if len(values) <= 40 else None
    if shares is None:
        ax.plot(numbers, values, marker=marker)
        ax.set_ylabel("singular value")
    else:
        ax.bar(numbers, 100 * shares, width=0.8 if marker else 1, label="each component")
        ax.plot(numbers, 100 * np.cumsum(shares), "C1", marker=marker, label="running total")
        ax.set_ylabel("variance explained (%)")
        ax.legend()
    ax.set_xlabel("component")
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", integer=True)
    return ax.figure


def projection(
    model: Any, X: Any, labels: Any = None, *, components: tuple[int, int] = (0, 1), ax: Any = None
) -> Any:
    """Scatter `model.transform(X)` along two components, counted from 0, coloured by `labels`.

    Up to 20 different labels get a legend, and more numbers than that a colour bar.
    """
    points = np.asarray(model.transform(X))
    if points.shape[1] < 2:
        raise ValueError("a projection needs a model with at least two components")
    x, y = (points[:, check_integer("components", c, 0, points.shape[1] - 1)] for c in components)
    if labels is not None and (labels := np.asarray(labels)).shape != x.shape:
        raise ValueError(f"there are {len(x):,} rows, but the labels have shape {labels.shape}")
    ax = single_axes(ax, (6.5, 5))
    style = {"s": float(np.clip(8000 / len(x), 3, 36)), "alpha": 0.8, "linewidths": 0}
    if labels is None:
        ax.scatter(x, y, **style)
    else:
        _scatter_labelled(ax, x, y, labels, style)
    shares = getattr(model, "explained_variance_ratio_", None)
    for set_label, c in zip((ax.set_xlabel, ax.set_ylabel), components, strict=True):
        set_label(
            f"component {c + 1}" + ("" if shares is None else f" ({shares[c]:.1%} of variance)")
        )
    return ax.figure


def _scatter_labelled(ax: Any, x: Any, y: Any, labels: np.ndarray, style: dict[str, Any]) -> None:
    from matplotlib import colormaps

    is_numeric = labels.dtype.kind in "iuf"
    names, groups = np.unique(labels if is_numeric else labels.astype(str), return_inverse=True)
    if len(names) > _MOST_GROUPS:
        dots = ax.scatter(x, y, c=labels if is_numeric else groups, **style)
        if is_numeric:
            ax.figure.colorbar(dots, ax=ax)
        return
    colours = colormaps["tab10" if len(names) <= 10 else "tab20"]
    dots = ax.scatter(x, y, c=groups, cmap=colours, vmin=0, vmax=colours.N, **style)
    handles, _ = dots.legend_elements(num=None)
    ax.legend(handles, map(str, names), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def sources(model: Any, X: Any, *, rate: float | None = None, most: int = 16) -> Any:
    """Draw the first `most` columns of `model.transform(X)` as signals, one above another.

    With `rate`, in samples a second, the horizontal axis is in seconds.
    """
    signals = np.asarray(model.transform(X)).T[: check_integer("most", most, 1)]
    steps = np.arange(signals.shape[1]) / (
        1 if rate is None else check_number("rate", rate, above=True)
    )
    axes = grid_axes(len(signals), 1, (9, max(0.9, 2.5 / len(signals))), sharex=True)
    for number, (ax, signal) in enumerate(zip(axes, signals, strict=True), 1):
        ax.plot(steps, signal, linewidth=0.7)
        ax.set_ylabel(f"source {number}")
        ax.margins(x=0)
    axes[-1].set_xlabel("sample" if rate is None else "seconds")
    return axes[0].figure
