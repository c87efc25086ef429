"""Maximum-likelihood unmixing: the core's L-BFGS, one step for each pass over the data.

With sources y = W x, the loss is -ln|det W| + Σ_i E[ρ_i(y_i)]. A super-Gaussian source has
ρ = ln cosh y, which is Infomax's sigmoid, and a sub-Gaussian one ρ = y²/2 - ln cosh y.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded
from matfac.runtime.native import core
from matfac.spectral.operators import Centred
from matfac.training.loop import Record, Solver


class Signals:
    """The whitened rows of a matrix, in the tiles that cpp/ica/moments.hpp describes."""

    def __init__(self, matrix: Centred, whitening: np.ndarray) -> None:
        self.count, self.size, self.n_threads = matrix.shape[0], len(whitening), matrix.n_threads
        n_tiles = -(-self.count // core.SIGNAL_TILE)
        self.tiles = aligned_zeros((n_tiles * self.size, core.SIGNAL_TILE), matrix.dtype)
        self.kernels: Any = getattr(core, f"ica_float{8 * matrix.dtype.itemsize}")
        axes = padded(whitening.T.astype(matrix.dtype))
        core.project_into_tiles(matrix.cells, matrix.mean, axes, self.tiles, self.n_threads)


class Unmixing(NamedTuple):
    """W, a 1 for each source that has the sub-Gaussian density, and the sources' variances."""

    matrix: np.ndarray
    is_sub: np.ndarray
    variances: np.ndarray


class Infomax(Solver):
    """Each pass improves `unmixing` in place, from a start that was found on a sample."""

    def __init__(self, signals: Signals, extended: bool, seed: int) -> None:
        size, kernels, n_threads = signals.size, signals.kernels, signals.n_threads
        self.unmixing = Unmixing(np.empty((size, size)), np.empty(size, np.uint8), np.empty(size))
        kernels.start_unmixing(signals, extended, seed, self.unmixing, n_threads)
        self._descent = kernels.Infomax(signals, self.unmixing, extended, n_threads)
        self._eps = float(np.finfo(signals.tiles.dtype).eps)

    def run_pass(self, index: int) -> Record:
        loss, gradient = self._descent.step()
        return {"loss": loss, "gradient": gradient}

    def converged(self, records: list[Record], tol: float) -> bool:
        return records[-1]["gradient"] <= max(tol, 10 * self._eps)
