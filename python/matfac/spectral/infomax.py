"""Maximum-likelihood unmixing: a start found on a sample, and the core's L-BFGS on all the data.

With sources y = W x, the loss is -ln|det W| + Σ_i E[ρ_i(y_i)]. A super-Gaussian source has
ρ = ln cosh y, which is Infomax's sigmoid, and a sub-Gaussian one ρ = y²/2 - ln cosh y.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from matfac.runtime.memory import aligned_zeros, padded
from matfac.runtime.native import core
from matfac.spectral.operators import Centred, useful_threads
from matfac.training.loop import Record, Solver, run_passes

_LIKELY_SCALE = 1.4  # either density fits a Gaussian source best at about this deviation
_LEAST_SAMPLE = 2048
_SAMPLED_SHARE = 1 / 32


class Signals:
    """The whitened rows of a matrix, in the tiles that cpp/ica/moments.hpp describes."""

    def __init__(self, matrix: Centred, whitening: np.ndarray) -> None:
        self.count, self.size, self.n_threads = matrix.shape[0], len(whitening), matrix.n_threads
        n_tiles = -(-self.count // core.SIGNAL_TILE)
        self.tiles = aligned_zeros((n_tiles * self.size, core.SIGNAL_TILE), matrix.dtype)
        self.kernels: Any = getattr(core, f"ica_float{8 * matrix.dtype.itemsize}")
        axes = padded(whitening.T.astype(matrix.dtype))
        core.project_into_tiles(matrix.cells, matrix.mean, axes, self.tiles, self.n_threads)

    def moments(self, unmixing: np.ndarray, is_sub: np.ndarray) -> np.ndarray:
        """Return E[ρ'(y) yᵀ], then columns of E[ln cosh y], E[y²], E[tanh² y] and E[ρ'' y²]."""
        moments = np.empty((self.size, self.size + 4))
        rounded = np.ascontiguousarray(unmixing, self.tiles.dtype)
        self.kernels.source_moments(self, rounded, is_sub, moments, self.n_threads)
        return moments

    def covariance(self) -> np.ndarray:
        tiles = self.tiles.reshape(-1, self.size, core.SIGNAL_TILE)
        return (tiles @ tiles.mT).sum(axis=0, dtype=np.float64) / self.count


class Unmixing(NamedTuple):
    """W, a 1 for each source that has the sub-Gaussian density, and the sources' variances."""

    matrix: np.ndarray
    is_sub: np.ndarray
    variances: np.ndarray


class Infomax(Solver):
    """Each pass improves `unmixing` in place."""

    def __init__(self, signals: Signals, unmixing: Unmixing, extended: bool) -> None:
        self.unmixing, self._eps = unmixing, float(np.finfo(signals.tiles.dtype).eps)
        self._descent = signals.kernels.Infomax(signals, unmixing, extended, signals.n_threads)

    @classmethod
    def start(cls, matrix: Centred, whitening: np.ndarray, extended: bool, seed: int) -> Infomax:
        """Come near the sources on a sample, where the long way from a random start is cheap."""
        sample = signals = Signals(matrix, whitening)
        random = np.random.default_rng(seed)
        wanted = max(_LEAST_SAMPLE, 5 * signals.size**2, int(signals.count * _SAMPLED_SHARE))
        if signals.count > 2 * wanted:
            rows = matrix.cells.take(random.integers(signals.count, size=wanted), axis=0)
            n_threads = useful_threads(rows, matrix.n_threads)
            sample = Signals(Centred(rows, matrix.mean, n_threads), whitening)
        rough = _FixedPoint(sample, random.normal(size=(signals.size, signals.size)))
        run_passes(rough, label="ICA", max_iter=30, tol=1e-3, verbose=False)
        is_sub = (extended & (rough.peakedness < 0)).astype(np.uint8)
        unmixing = Unmixing(_LIKELY_SCALE * rough.rotation, is_sub, np.empty(signals.size))
        if signals.count > 8 * wanted:
            on_sample = cls(sample, unmixing, extended)
            run_passes(on_sample, label="ICA", max_iter=8, tol=wanted**-0.5, verbose=False)
        return cls(signals, unmixing, extended)

    def run_pass(self, index: int) -> Record:
        loss, gradient = self._descent.step()
        return {"loss": loss, "gradient": gradient}

    def converged(self, records: list[Record], tol: float) -> bool:
        return records[-1]["gradient"] <= max(tol, 10 * self._eps)


class _FixedPoint(Solver):
    """Hyvärinen's rule W ← E[tanh(y) xᵀ] - E[sech² y] E[y xᵀ], then the nearest rotation.

    `peakedness` is E[sech² y] E[y²] - E[y tanh y]: above 0 for super-Gaussian sources.
    """

    def __init__(self, signals: Signals, start: np.ndarray) -> None:
        self._signals, self._covariance = signals, signals.covariance()
        self.rotation = _nearest_rotation(start)

    def run_pass(self, index: int) -> Record:
        before, size = self.rotation, self._signals.size
        moments = self._signals.moments(before, np.zeros(size, np.uint8))
        tanh_y, sech2 = moments[:, :size], 1 - moments[:, size + 2, None]
        relative = tanh_y - sech2 * (before @ self._covariance @ before.T)
        turn = _nearest_rotation(relative)
        self.rotation, self.peakedness = turn @ before, -relative.diagonal()
        return {"loss": float(1 - np.abs(turn.diagonal()).min())}

    def converged(self, records: list[Record], tol: float) -> bool:
        return records[-1]["loss"] <= tol


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
