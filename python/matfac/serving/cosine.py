"""The rows of a matrix that point most nearly in a given direction."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt

from matfac.runtime.checks import check_integer
from matfac.serving.engine import Lists, Request, build_catalog, search
from matfac.serving.snapshot import Side


class CosineIndex:
    """Exact search by cosine among the rows of `vectors`. A zero vector has cosine 0 with all."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.rows = unit_rows(vectors)

    def search(
        self, queries: np.ndarray, n: int, n_threads: int, exclude: npt.ArrayLike = ()
    ) -> Lists:
        """Return the best rows and their cosines for each query, ties going to the lower row."""
        blocked = np.unique(np.asarray(exclude, np.int32))
        n = min(check_integer("n", n), len(self.rows) - len(blocked))
        rows = np.arange(len(queries), dtype=np.int32)
        request = Request(unit_rows(queries), rows, blocked_for_all=blocked)
        codes, cosines = search(self._catalog, [request], len(rows), n, n_threads)
        return Lists(codes, cosines.clip(-1, 1))

    @cached_property
    def _catalog(self) -> Any:
        return build_catalog(self.rows, np.arange(len(self.rows)), self.rows, 1)

    def __getstate__(self) -> dict[str, Any]:
        return {"rows": self.rows}


def unit_rows(vectors: np.ndarray) -> Side:
    """Return the rows scaled to length 1, with no biases, so that their scores are cosines."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    units = np.empty(vectors.shape, np.float32)
    np.divide(vectors, np.where(norms == 0, 1, norms)[:, None], out=units, casting="same_kind")
    return Side(np.zeros(len(units), np.float32), units)
