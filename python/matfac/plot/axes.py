"""Where pictures are drawn. Every plotting function returns its matplotlib figure."""

import math
from typing import Any

try:
    from matplotlib import pyplot
except ImportError as error:
    raise ImportError('matfac.plot needs matplotlib: pip install "matfac[plot]"') from error


def single_axes(ax: Any = None, size: tuple[float, float] = (6, 4)) -> Any:
    """Return `ax`, or the axes of a new figure of `size` inches."""
    return pyplot.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def grid_axes(count: int, columns: int, cell: tuple[float, float], **options: Any) -> list[Any]:
    """Return `count` axes of a new figure, in rows of at most `columns`, each of `cell` inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    size = (columns * cell[0], rows * cell[1])
    _, grid = pyplot.subplots(
        rows, columns, figsize=size, layout="constrained", squeeze=False, **options
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return list(grid.flat[:count])
