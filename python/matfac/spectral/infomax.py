"""Maximum-likelihood unmixing of white signals.

With sources y = W x, the loss is -ln|det W| + Σ_i E[ρ_i(y_i)]. A super-Gaussian source has
ρ = ln cosh y, which is Infomax's sigmoid, and a sub-Gaussian one ρ = y²/2 - ln cosh y.
"""

from __future__ import annotations

from collections import deque

import numpy as np

from matfac.runtime.native import core
from matfac.runtime.products import gram
from matfac.training.loop import Record, Solver, run_passes

_MEMORY = 20  # steps that L-BFGS remembers
_LEAST_CURVATURE = 0.01
_HALVINGS = 12
_REFRESH = 8  # passes between measurements of dependence; independent sources need fewer in all
_SLAB = 4096  # samples that are worked on in cache
_MOST_SWITCHES = 4  # a nearly Gaussian source could swap densities for ever
_LIKELY_SCALE = 1.4  # either density fits a Gaussian source best at about this deviation


class Signals:
    """Nearly white signals, one a row, with their exact covariance."""

    def __init__(self, samples: np.ndarray, n_threads: int) -> None:
        self.covariance = gram(samples, n_threads).astype(np.float64) / len(samples)
        self.values, self.n_threads = np.empty(samples.shape[::-1], samples.dtype), n_threads
        for first in range(0, len(samples), _SLAB):
            self.values[:, first : first + _SLAB] = samples[first : first + _SLAB].T
        self.eps = float(np.finfo(samples.dtype).eps)


class Moments:
    """The means over the samples that the loss and its derivatives need at one W."""

    def __init__(self, signals: Signals, unmixing: np.ndarray) -> None:
        size, n_samples = signals.values.shape
        rounded = np.ascontiguousarray(unmixing, signals.values.dtype)
        sums = np.empty((size, size + 3))
        core.source_moments(signals.values, rounded, sums, signals.n_threads)
        self.unmixing = rounded.astype(np.float64)
        self.tanh_x = sums[:, :size] / n_samples
        self.log_cosh, self.tanh2, self.y2_tanh2 = sums[:, size:].T / n_samples
        self.y_x = self.unmixing @ signals.covariance
        self.y2 = np.sum(self.y_x * self.unmixing, axis=1)

    def peakedness(self) -> np.ndarray:
        """E[sech² y] E[y²] - E[y tanh y]: above 0 for super-Gaussian sources, below for sub-."""
        return (1 - self.tanh2) * self.y2 - np.sum(self.tanh_x * self.unmixing, axis=1)

    def loss(self, is_sub: np.ndarray) -> float:
        penalties = np.where(is_sub, self.y2 / 2 - self.log_cosh, self.log_cosh)
        return float(penalties.sum() - np.linalg.slogdet(self.unmixing)[1])

    def gradient(self, is_sub: np.ndarray) -> np.ndarray:
        """E[ρ'(y) yᵀ] - I, the gradient with respect to D in W ← (I + D) W."""
        score_x = np.where(is_sub[:, None], self.y_x - self.tanh_x, self.tanh_x)
        return score_x @ self.unmixing.T - np.eye(len(is_sub))

    def newton(
        self, gradient: np.ndarray, is_sub: np.ndarray, dependence: np.ndarray
    ) -> np.ndarray:
        """Apply the inverse of an approximate Hessian.

        It couples D_ij with D_ji alone, by [[h_ij, 1], [1, h_ji]] with h_ij = E[ρ''_i y_j²],
        which is E[ρ''_i] E[y_j²] times `dependence`.
        """
        h = np.outer(np.where(is_sub, self.tanh2, 1 - self.tanh2), self.y2) * dependence
        least = (h + h.T - np.hypot(h - h.T, 2)) / 2
        h += np.maximum(_LEAST_CURVATURE - least, 0)
        step = (h.T * gradient - gradient.T) / (h * h.T - 1)
        own = 1 + np.where(is_sub, self.y2_tanh2, self.y2 - self.y2_tanh2)
        np.fill_diagonal(step, gradient.diagonal() / own)
        return step


class Infomax(Solver):
    """L-BFGS on relative steps, preconditioned by `Moments.newton` (Ablin et al. 2018)."""

    def __init__(self, samples: np.ndarray, extended: bool, seed: int, n_threads: int) -> None:
        self._signals = Signals(samples, n_threads)
        self.at = Moments(self._signals, _LIKELY_SCALE * _rough_rotation(self._signals, seed))
        self.is_sub = extended & (self.at.peakedness() < 0)
        self._switches_left = np.full(samples.shape[1], _MOST_SWITCHES * extended)
        self._steps: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
        self._dependence = np.ones_like(self.at.unmixing)

    def run_pass(self, index: int) -> Record:
        if index % _REFRESH == _REFRESH - 1:
            self._dependence = self._measure_dependence()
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
        return records[-1]["gradient"] <= max(tol, 10 * self._signals.eps)

    def _measure_dependence(self) -> np.ndarray:
        """Estimate E[ρ''_i y_j²] / (E[ρ''_i] E[y_j²]) on a sample; a silent source gets 1."""
        values = self._signals.values
        sources = self.at.unmixing @ values[:, :: values.shape[1] // _SLAB + 1]
        squares, tanh2 = sources**2, np.tanh(sources) ** 2
        curvatures = np.where(self.is_sub[:, None], tanh2, 1 - tanh2)
        apart = np.outer(curvatures.mean(axis=1), squares.mean(axis=1))
        return (curvatures @ squares.T / sources.shape[1] + 1e-3) / (apart + 1e-3)

    def _descend(self, gradient: np.ndarray) -> bool:
        """Take the longest of a series of halved steps that does not raise the loss."""
        rounding = len(gradient) ** 0.5 * self._signals.eps
        ceiling = self.at.loss(self.is_sub) + rounding
        step = -self._inverse_hessian(gradient)
        step /= max(1, np.abs(step).max())
        for _ in range(_HALVINGS):
            unmixing = self.at.unmixing + step @ self.at.unmixing
            trial = Moments(self._signals, unmixing)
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
        result = self.at.newton(result, self.is_sub, self._dependence)
        for step, change in self._steps:
            result += (weights.pop() - np.vdot(change, result) / np.vdot(step, change)) * step
        return result


class _FixedPoint(Solver):
    """Hyvärinen's rule W ← E[tanh(y) xᵀ] - E[sech² y] E[y xᵀ], then the nearest rotation."""

    def __init__(self, signals: Signals, rotation: np.ndarray) -> None:
        self._signals, self.rotation = signals, rotation

    def run_pass(self, index: int) -> Record:
        at = Moments(self._signals, self.rotation)
        self.rotation = _nearest_rotation(at.tanh_x - (1 - at.tanh2[:, None]) * at.y_x)
        return {"loss": float(1 - np.abs(np.sum(self.rotation * at.unmixing, axis=1)).min())}

    def converged(self, records: list[Record], tol: float) -> bool:
        return records[-1]["loss"] <= tol


def _rough_rotation(signals: Signals, seed: int) -> np.ndarray:
    """Find the sources roughly on a sample, where the long way from a random start is cheap."""
    size, n_samples = signals.values.shape
    random = np.random.default_rng(seed)
    if n_samples > 2 * (wanted := max(4096, 5 * size**2)):
        chosen = np.sort(random.integers(n_samples, size=wanted))
        signals = Signals(signals.values.take(chosen, axis=1).T, signals.n_threads)
    solver = _FixedPoint(signals, _nearest_rotation(random.normal(size=(size, size))))
    run_passes(solver, label="ICA", max_iter=30, tol=1e-3, verbose=False)
    return solver.rotation


def _nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return left @ right
