"""Pictures of a fit's progress and of its components."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from matfac.plot.axes import grid_axes, single_axes
from matfac.runtime.checks import check_choice, check_integer


def loss_curve(models: Any, x: str = "iteration", ax: Any = None) -> Any:
    """Draw the loss after each pass of a fitted model, or of a mapping of names to models.

    `x` is "iteration" or "seconds". The axis is logarithmic if the loss spans a factor of 20.
    """
    check_choice("x", x, ("iteration", "seconds"))
    named = models if isinstance(models, Mapping) else {None: models}
    histories = {name: _fitted(getattr(m, "nmf_", m), "history_") for name, m in named.items()}
    ax = single_axes(ax)
    for name, history in histories.items():
        places = history["iteration"] if x == "iteration" else history["seconds"].cumsum()
        ax.plot(places, history["loss"], label=name, marker="." if len(history) < 30 else None)
    losses = np.concatenate([history["loss"] for history in histories.values()])
    if losses.size and losses.max() > 20 * losses.min() > 0:
        ax.set_yscale("log")
    ax.set(xlabel="pass" if x == "iteration" else "seconds", ylabel="loss")
    ax.locator_params(axis="x", integer=x == "iteration")
    ax.grid(alpha=0.3)
    if named is models:
        ax.legend()
    return ax.figure


def basis_images(model: Any, shape: Sequence[int], columns: int | None = None) -> Any:
    """Draw each component as an image of `shape`: darker is larger, and blue is negative."""
    components = _fitted(model, "components_")
    if len(shape) != 2 or math.prod(shape) != components.shape[1]:
        raise ValueError(f"shape {tuple(shape)} is no image of {components.shape[1]:,} features")
    columns = columns or math.ceil(math.sqrt(2 * len(components)))
    axes = grid_axes(len(components), columns, (1.2, 1.2 * shape[0] / shape[1] + 0.25))
    is_signed = components.min() < 0
    for index, (ax, component) in enumerate(zip(axes, components, strict=True)):
        top = np.abs(component).max() or 1
        colours, bottom = ("RdBu_r", -top) if is_signed else ("gray_r", 0)
        ax.imshow(component.reshape(shape), cmap=colours, vmin=bottom, vmax=top)
        ax.set(xticks=[], yticks=[])
        ax.set_title(str(index), fontsize="small", pad=2)
    return axes[0].figure


def topic_words(model: Any, terms: Any = None, n: int = 10, columns: int = 5) -> Any:
    """Draw the `n` heaviest terms of each topic. A plain NMF needs its features' `terms`."""
    components = _fitted(model, "components_")
    if terms is None:
        terms = getattr(model, "terms_", getattr(model, "feature_names_in_", ()))
    if len(terms) != components.shape[1]:
        raise ValueError(f"terms must name the model's {components.shape[1]:,} features")
    axes = grid_axes(len(components), columns, (2.5, 0.2 * check_integer("n", n, 1) + 0.7))
    for index, (ax, weights) in enumerate(zip(axes, components, strict=True)):
        heaviest = np.argsort(-weights, kind="stable")[:n]
        ax.barh(range(len(heaviest)), weights[heaviest])
        ax.set_yticks(range(len(heaviest)), np.asarray(terms)[heaviest], parse_math=False)
        ax.set(title=f"topic {index}", ylim=(len(heaviest) - 0.4, -0.6))
        ax.locator_params(axis="x", nbins=3)
        ax.spines[["top", "right"]].set_visible(False)
    return axes[0].figure


def _fitted(model: Any, name: str) -> Any:
    if not hasattr(model, name):
        raise ValueError(f"this {type(model).__name__} has no {name} to draw; is it fitted?")
    return getattr(model, name)
