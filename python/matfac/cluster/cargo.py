"""What Dask must know of the objects that it moves and spills, and what they need on arrival."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from dask.sizeof import sizeof

from matfac.runtime.stored import Stored
from matfac.solvers.rows import RowProblem
from matfac.solvers.sgd.grid import Grid
from matfac.solvers.sgd.rows import Rows


class Cargo:
    """An object whose size is that of its attributes. Workers spill to disk by these sizes."""


def run_task(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*map(aligned, arguments))


def aligned(value: Any) -> Any:
    """Arrays arrive at any offset of a buffer, and the core reads only aligned ones."""
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy()
    if type(value) in (list, tuple):
        return type(value)(map(aligned, value))
    if type(value) is dict:
        return {name: aligned(part) for name, part in value.items()}
    for name, part in _attributes(value).items():
        if (copy := aligned(part)) is not part:
            vars(value)[name] = copy  # the same numbers, and copied only once
    return value


def _attributes(value: Any) -> dict[str, Any]:
    is_ours = type(value).__module__.startswith("matfac.")
    return dict(getattr(value, "__dict__", {})) if is_ours else {}


def _leaves(value: Any) -> Iterator[Any]:
    parts = value if isinstance(value, list | tuple) else _attributes(value).values()
    if not parts:
        yield value
    for part in parts:
        yield from _leaves(part)


@sizeof.register((Cargo, Stored, Grid, Rows, RowProblem))
def _size(value: Any) -> int:
    leaves = {id(leaf): leaf for leaf in _leaves(value) if leaf is not value}
    return sum(map(sizeof, leaves.values()))
