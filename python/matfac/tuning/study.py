"""Running trials that Optuna suggests."""

from __future__ import annotations

import sys
import time
from typing import Any

from matfac.tuning.spaces import Space, suggest, with_settings
from matfac.tuning.trials import STAGES, Judge

Trial = dict[str, Any]


class Search:
    def __init__(self, judge: Judge, space: Space, prunes: bool, seed: int, verbose: bool) -> None:
        self.judge, self.space, self.prunes, self.verbose = judge, space, prunes, verbose
        self.study = _new_study("minimize" if judge.is_error else "maximize", seed)
        self.trials: list[Trial] = []

    def run(self, n_trials: int, deadline: float) -> None:
        from optuna.trial import TrialState

        start, first = time.monotonic(), self.judge.fit({})
        self.best = self._record({}, self.judge.score(first), "complete", start)
        chosen = {name: value for name, value in vars(first).items() if name != "snapshot_"}
        del first
        for _ in range(n_trials - 1):
            if (start := time.monotonic()) >= deadline:
                break
            trial = self.study.ask()
            settings = suggest(trial, self.space, chosen)
            row = next((row for row in self.trials if row["settings"] == settings), None)
            row = row or self._record(settings, *self._try(settings, trial, chosen), start)
            if row["state"] != "complete":
                self.study.tell(trial, state=TrialState.PRUNED)
                continue
            self.study.tell(trial, row["score"])
            if self.judge.is_better(row["score"], self.best["score"]):
                self.best = row

    def _try(self, settings: Trial, trial: Any, chosen: Trial) -> tuple[float | None, str]:
        judge = self.judge
        try:
            if self.prunes:
                n_passes = settings.get("max_iter") or judge.model.get_params()["max_iter"]
                score = judge.watched_score(settings, trial, n_passes or len(chosen["history_"]))
                if score is None:
                    return None, "pruned"
                # A watched run keeps its best pass, which the refit cannot: confirm a new leader.
                if not judge.is_better(score, self.best["score"]):
                    return score, "complete"
            return judge.score(judge.fit(settings)), "complete"
        except ValueError as error:  # such as a rank that does not fit in memory
            return None, f"failed: {error}"

    def _record(self, settings: Trial, score: float | None, state: str, start: float) -> Trial:
        seconds = time.monotonic() - start
        self.trials.append(
            {"settings": settings, "score": score, "state": state, "seconds": seconds}
        )
        if self.verbose:
            outcome = state if score is None else f"{self.judge.metric} {score:.5g}"
            model = with_settings(self.judge.model, settings)
            print(f"trial {len(self.trials)}: {outcome} for {model!r}", file=sys.stderr)
        return self.trials[-1]


def _new_study(direction: str, seed: int) -> Any:
    try:
        import optuna
    except ImportError as error:
        raise ImportError('matfac.tune needs Optuna: pip install "matfac[tune]"') from error
    sampler = optuna.samplers.TPESampler(n_startup_trials=8, seed=seed % 2**32)
    # Annealed penalties make early passes say little about the end.
    pruner = optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=STAGES // 2)
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(direction=direction, sampler=sampler, pruner=pruner)
    finally:
        optuna.logging.set_verbosity(level)
