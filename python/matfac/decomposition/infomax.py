"""Maximum-likelihood unmixing of white signals.

With sources y = W x, the loss is -ln|det W| + Σ_i E[ρ_i(y_i)]. A super-Gaussian source has
ρ = ln cosh y, which is Infomax's sigmoid, and a sub-Gaussian one ρ = y²/2 - ln cosh y.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from matfac.runtime.native import core
from matfac.training.loop import Record, Solver, run_passes

_MEMORY = 7  # steps that L-BFGS remembers
_LEAST_CURVATURE = 0.01
_HALVINGS = 12
_MOST_SWITCHES = 4  # a nearly Gaussian source could swap densities for ever
_LIKELY_SCALE = 1.4  # either density fits a Gaussian source best at about this deviation


class Moments:
    """The means over the samples that the loss and its derivatives need at one W."""

    def __init__(self, signals: np.ndarray, unmixing: np.ndarray, n_threads: int) -> None:
        size, n_samples = signals.shape
        rounded, sums = np.ascontiguousarray(unmixing, signals.dtype), np.empty((size, size + 3))
        core.source_moments(signals, rounded, sums, n_threads)
        self.unmixing = rounded.astype(np.float64)
        self.tanh_x = sums[:, :size] / n_samples
        self.log_cosh, self.tanh2, self.y2_tanh2 = sums[:, size:].T / n_samples
        self.y2 = np.sum(self.unmixing**2, axis=1)

    def peakedness(self) -> np.ndarray:
        """E[sech² y] E[y²] - E[y tanh y]: above 0 for super-Gaussian sources, below for sub-."""
        return (1 - self.tanh2) * self.y2 - np.sum(self.tanh_x * self.unmixing, axis=1)

    def loss(self, is_sub: np.ndarray) -> float:
        penalties = np.where(is_sub, self.y2 / 2 - self.log_cosh, self.log_cosh)
        return float(penalties.sum() - np.linalg.slogdet(self.unmixing)[1])

    def gradient(self, is_sub: np.ndarray) -> np.ndarray:
        """E[ρ'(y) yᵀ] - I, the gradient with respect to D in W ← (I + D) W."""
        score_x = np.where(is_sub[:, None], self.unmixing - self.tanh_x, self.tanh_x)
        return score_x @ self.unmixing.T - np.eye(len(is_sub))

    def newton(self, gradient: np.ndarray, is_sub: np.ndarray) -> np.ndarray:
        """Apply the inverse of the Hessian that independent sources would have.

        It couples D_ij with D_ji alone, by [[h_ij, 1], [1, h_ji]] with h_ij = E[ρ''_i] E[y_j²].
        """
        h = np.outer(np.where(is_sub, self.tanh2, 1 - self.tanh2), self.y2)
        least = (h + h.T - np.hypot(h - h.T, 2)) / 2
        h += np.maximum(_LEAST_CURVATURE - least, 0)
        step = (h.T * gradient - gradient.T) / (h * h.T - 1)
        own = 1 + np.where(is_sub, self.y2_tanh2, self.y2 - self.y2_tanh2)
        np.fill_diagonal(step, gradient.diagonal() / own)
        return step


class Infomax(Solver):
    """L-BFGS on relative steps, preconditioned by `Moments.newton` (Ablin et al. 2018)."""

    def __init__(self, signals: np.ndarray, extended: bool, seed: int, n_threads: int) -> None:
        self._signals, self._n_threads = signals, n_threads
        start = _LIKELY_SCALE * _rough_rotation(signals, seed, n_threads)
        self.at = Moments(signals, start, n_threads)
        self.is_sub = extended & (self.at.peakedness() < 0)
        self._switches_left = np.full(len(signals), _MOST_SWITCHES * extended)
        self._steps: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)

    def run_pass(self, index: int) -> Record:
        gradient = self.at.gradient(self.is_sub)
        if not self._descend(gradient) and self._steps:
            self._steps.clear()
            self._descend(gradient)
        switch = ((self.at.peakedness() < 0) != self.is_sub) & (self._switches_left > 0)
        if switch.any():
            self.is_sub ^= switch
            self._switches_left -= switch
            self._steps.clear()
        largest = np.abs(self.at.gradient(self.is_sub)).max()
        return {"loss": self.at.loss(self.is_sub), "gradient": float(largest)}

    def converged(self, records: list[Record], tol: float) -> bool:
        return records[-1]["gradient"] <= max(tol, 10 * np.finfo(self._signals.dtype).eps)

    def _descend(self, gradient: np.ndarray) -> bool:
        """Take the longest of a series of halved steps that does not raise the loss."""
        rounding = len(gradient) ** 0.5 * float(np.finfo(self._signals.dtype).eps)
        ceiling = self.at.loss(self.is_sub) + rounding
        step = -self._inverse_hessian(gradient)
        step /= max(1, np.abs(step).max())
        for _ in range(_HALVINGS):
            unmixing = self.at.unmixing + step @ self.at.unmixing
            trial = Moments(self._signals, unmixing, self._n_threads)
            if trial.loss(self.is_sub) <= ceiling:
                self.at, change = trial, trial.gradient(self.is_sub) - gradient
                if np.vdot(step, change) > 0:
                    self._steps.append((step, change))
                return True
            step /= 2
        return False

    def _inverse_hessian(self, gradient: np.ndarray) -> np.ndarray:
        result, weights = gradient.copy(), []
        for step, change in reversed(self._steps):
            weights.append(np.vdot(step, result) / np.vdot(step, change))
            result -= weights[-1] * change
        result = self.at.newton(result, self.is_sub)
        for step, change in self._steps:
            result += (weights.pop() - np.vdot(change, result) / np.vdot(step, change)) * step
        return result


class _FixedPoint(Solver):
    """Hyvärinen's rule W ← E[tanh(y) xᵀ] - E[sech² y] E[y xᵀ], then the nearest rotation."""

    def __init__(self, signals: np.ndarray, rotation: np.ndarray, n_threads: int) -> None:
        self._signals, self.rotation, self._n_threads = signals, rotation, n_threads
        self._covariance = signals @ signals.T / signals.shape[1]

    def run_pass(self, index: int) -> Record:
        at = Moments(self._signals, self.rotation, self._n_threads)
        slopes = 1 - at.tanh2[:, None]
        self.rotation = _nearest_rotation(at.tanh_x - slopes * at.unmixing @ self._covariance)
        return {"loss": float(1 - np.abs(np.sum(self.rotation * at.unmixing, axis=1)).min())}

    def converged(self, records: list[Record], tol: float) -> bool:
        return records[-1]["loss"] <= tol


def _rough_rotation(signals: np.ndarray, seed: int, n_threads: int) -> np.ndarray:
    """Find the sources roughly on a sample, where the long way from a random start is cheap."""
    size, n_samples = signals.shape
    random = np.random.default_rng(seed)
    if n_samples > 2 * (wanted := max(4096, 5 * size**2)):
        signals = signals.take(np.sort(random.integers(n_samples, size=wanted)), axis=1)
    solver = _FixedPoint(signals, _nearest_rotation(random.normal(size=(size, size))), n_threads)
    run_passes(solver, label="ICA", max_iter=30, tol=1e-3, verbose=False)
    return solver.rotation


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
