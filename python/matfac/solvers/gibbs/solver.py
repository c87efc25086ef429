"""One Gibbs sweep, and the averaging of sweeps."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from matfac.runtime.memory import padded_width, require_memory
from matfac.serving.snapshot import Snapshot
from matfac.solvers.gibbs.average import ScoreAverage, Sums, merged
from matfac.solvers.gibbs.chain import Chain
from matfac.solvers.gibbs.design import Design, rated_part
from matfac.solvers.gibbs.draws import Draw
from matfac.solvers.gibbs.observations import Observations
from matfac.solvers.gibbs.posterior import Posterior
from matfac.solvers.gibbs.scores import Scores
from matfac.solvers.gibbs.warm_up import rescale, rotate
from matfac.solvers.job import Job, SnapshotSolver
from matfac.training.loop import Record

# Overrelaxed draws cross the posterior in fewer sweeps, and their errors partly cancel.
REFLECTION = 0.8
# Sweeps whose factors are averaged as they are, before their scores join the mean.
WINDOW = 8
_SWEEPS_PER_ROTATION = 4


class GibbsSolver(SnapshotSolver):
    """Averages the sweeps after the first `burn_in`; until then, it shows the latest."""

    def __init__(
        self, job: Job, rank: int, burn_in: int, *, implicit: bool, ordinal: bool, timed: bool
    ) -> None:
        self._job, self._burn_in = job, burn_in
        history = job.history
        timed = timed and history.pair_times is not None
        rating_bytes = 16 + 12 * implicit + 40 * ordinal + 90 * timed
        row_bytes = padded_width(rank + 1) * (90 if implicit else 60)
        n_bytes = rating_bytes * history.pairs.size + row_bytes * sum(history.pairs.shape)
        require_memory(n_bytes + 200 * rank**2, f"sampling at rank {rank:,}")
        pairs, users, items = rated_part(history)
        self._data = data = Observations(history, pairs, ordinal, timed, job.n_threads)
        sets = data.targets[::-1] if implicit else (None, None)
        designs = [
            Design.build("user", history.users, users, job.user_features, sets[0]),
            Design.build("item", history.items, items, job.item_features, sets[1]),
        ]
        rng = np.random.default_rng([job.seed, 0])
        self._chains = [Chain(design, rank, rng) for design in designs]
        self._counts = [side.row_counts() for side in data.targets]
        self._shares = [(counts / pairs.size).astype(np.float32) for counts in self._counts]
        self._window, self._sums = Sums(), Sums()
        self._average: ScoreAverage | None = None

    def run_pass(self, index: int) -> Record:
        rng, n_threads = np.random.default_rng([self._job.seed, index + 1]), self._job.n_threads
        reflection = REFLECTION if index > 1 else 0.0
        data, is_hurried = self._data, 1 < index < self._burn_in
        if 0 < index <= self._burn_in and index % _SWEEPS_PER_ROTATION == 0:
            rotate(self._chains, self._shares, n_threads)
        for side in (1, 0):
            chain, other = self._chains[side], self._chains[1 - side]
            variances = np.empty_like(chain.rows) if is_hurried else None
            outputs = variances, None if side else data.residuals
            draw = Draw.overrelaxed(reflection, rng)
            errors = chain.draw_rows(
                data.targets[side], other, data.precision, draw, *outputs, n_threads
            )
            if variances is not None:
                rescale(chain, variances)
            chain.draw_weights(self._counts[side], data.precision * errors, rng)
            squared_error = float(np.sum(chain.weights * errors, dtype=np.float64))
            data.draw_precision(squared_error, rng)
            chain.draw_prior(Draw.overrelaxed(reflection, rng), rng, n_threads)
        data.draw_targets([chain.weights for chain in self._chains], reflection, rng, n_threads)
        self._record(index)
        return {"loss": squared_error / data.targets[0].size}

    def _record(self, index: int) -> None:
        if index <= self._burn_in:
            self._window, self._sums = Sums(), Sums()
        users, items = self._chains
        self._window.add(
            users=users.stack(users.centres),
            items=items.stack(items.centres),
            effects=self._data.time_centres(),
        )
        noises = {"user_noises": 1 / users.weights, "item_noises": 1 / items.weights}
        self._sums.add(**noises, **self._data.measures())
        if self._window.count == WINDOW:
            self._average, self._window = self._with_window(), Sums()

    def _with_window(self) -> ScoreAverage:
        window = self._window
        if not window.count:
            assert self._average is not None
            return self._average
        mean = self._scores([window.mean("users"), window.mean("items")], window.mean("effects"))
        return merged(
            self._average, mean, window.count, self._sample(), self._shares, self._job.n_threads
        )

    def _sample(self) -> Scores:
        stacks = [chain.stack(chain.rows) for chain in self._chains]
        return self._scores(stacks, self._data.time.effects if self._data.time else np.zeros(0))

    def _scores(self, stacks: list[np.ndarray], effects: np.ndarray) -> Scores:
        """Centre the stacks, after moving each id's mean time effect into its bias."""
        if self._data.time:
            means = self._data.time.row_means(effects)
            for stack, chain, shifts in zip(stacks, self._chains, means, strict=True):
                stack[: len(chain.rows), 0] += shifts[chain.design.rated]
        return Scores.centred(stacks, self._shares)

    def snapshot(self) -> Snapshot:
        averages = self._with_window(), self._sums
        return Posterior(
            self._job.history,
            self._chains,
            self._data,
            *averages,
            self._shares,
            self._job.n_threads,
        ).snapshot()

    def converged(self, records: list[Record], tol: float) -> bool:
        return False  # the loss of a draw says nothing about the accuracy of the average

    def is_warming_up(self, index: int) -> bool:
        return index < self._burn_in + WINDOW

    def state(self) -> dict[str, Any]:
        return {
            "chains": [chain.state() for chain in self._chains],
            "data": self._data.state(),
            "averages": [self._window, self._sums, self._average],
        }

    def restore(self, state: dict[str, Any]) -> None:
        for chain, saved in zip(self._chains, state["chains"], strict=True):
            chain.restore(saved)
        self._data.restore(state["data"])
        self._window, self._sums, self._average = copy.deepcopy(state["averages"])
