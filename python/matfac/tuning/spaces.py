"""The settings that `tune` searches, for each recommender."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from matfac.recommenders.base import Recommender

Model = TypeVar("Model", bound=Recommender)
Space = Mapping[str, Any]


@dataclass(frozen=True)
class Around:
    """Within `factor` of what "auto" chose in the first trial; with `or_auto`, "auto" as well."""

    factor: float
    or_auto: bool = False


# Automatic penalties of SGD change from pass to pass, which no fixed one can match everywhere.
_ANNEALED = Around(2.5, or_auto=True)
_RANKS = [16, 32, 64, 128, 256]
_SGD = {"n_components": _RANKS, "max_iter": [10, 20, 40, 80]}
_PENALISED = _SGD | {"reg": _ANNEALED, "reg_exponent": (0.1, 0.9)}
_YES_NO = [True, False]
_SAMPLED = {"n_components": [15, 30, 60, 120], "implicit": _YES_NO, "ordinal": _YES_NO}

SPACES: dict[str, Space] = {
    "MF": _PENALISED,
    "SVDpp": _PENALISED | {"implicit_reg": (0.5, 50.0), "n_neighbors": [0, 20, 40]},
    "MMMF": _PENALISED,
    "PMF": _SGD
    | {"link": ["logistic", "identity"], "biases": _YES_NO, "noise_variance": Around(2, True)},
    "BayesianMF": _SAMPLED,
    "RLFM": _SAMPLED,
    "KNN": {
        "n_neighbors": (20, 500),
        "by": ["item", "user"],
        "shrinkage": (0.0, 100.0),
        "damping": (1e-3, 5e-2),
    },
    "Baseline": {"reg": (0.1, 100.0)},
    "ImplicitALS": {"n_components": _RANKS, "alpha": Around(8), "reg": Around(5)},
    "BPR": {"n_components": _RANKS, "reg": Around(5), "learning_rate": (0.2, 2.0)},
    "PureSVD": {"n_components": (2, 200)},
    "PLSA": {"n_components": (4, 200)},
    "Popularity": {},
}
# Half-lives to try, as the number of them in the training period.
_HALF_LIVES = 2, 6, 13, 26, 52, 104


def usual_metric(model: Recommender) -> str:
    if not model.predicts_ratings:
        return "ndcg@10"
    aims_at_median = type(model).__name__ == "MMMF" or model.get_params().get("loss") == "absolute"
    return "mae" if aims_at_median else "rmse"


def default_space(model: Recommender, seconds: np.ndarray | None, keep: Collection[str]) -> Space:
    """Return the model's space, less the settings that its owner changed or wants to `keep`.

    `seconds` are the training times, if recency is worth a search.
    """
    names = [kind.__name__ for kind in type(model).__mro__ if kind.__name__ in SPACES]
    if not names:
        raise ValueError(f"{type(model).__name__} has no search space of its own; give space=")
    space, settings = dict(SPACES[names[0]]), model.get_params()
    if seconds is not None and (period := float(seconds.max() - np.quantile(seconds, 0.01))):
        space["half_life"] = [None, *(period / count for count in _HALF_LIVES)]
    if settings.get("reg") != "auto":
        space.pop("reg_exponent", None)  # it changes what a given `reg` means
    if settings.get("solver") == "gd":
        space.pop("max_iter")
    if settings.get("penalty", "l2") is None:
        space.pop("reg")
    unchanged = {f.name for f in dataclasses.fields(model) if settings[f.name] == f.default}
    return {name: values for name, values in space.items() if name in unchanged - set(keep)}


def check_space(model: Recommender, space: Space) -> None:
    """Raise unless each entry names a setting, and gives values that the model accepts."""
    if not isinstance(space, Mapping):
        raise ValueError("space must map settings to a list of choices or a tuple (low, high)")
    for name, values in space.items():
        is_range = isinstance(values, tuple) and len(values) == 2
        is_range = is_range and all(isinstance(end, numbers.Real) for end in values)
        if not (values[0] <= values[1] if is_range else isinstance(values, list) and values):
            raise ValueError(
                f"the space of {name} must be a list of choices or a tuple (low, high),"
                f" not {values!r}"
            )
        for value in values:
            with_settings(model, {name: value})._check_settings()


def suggest(trial: Any, space: Space, first: Mapping[str, Any]) -> dict[str, Any]:
    """Draw one trial's settings. `first` holds the fitted attributes of the first trial."""
    settings: dict[str, Any] = {}
    for name, values in space.items():
        if name == "reg_exponent" and isinstance(space.get("reg"), Around) and "reg" in settings:
            continue  # the first trial's `reg` holds for its own exponent alone
        if isinstance(values, list):  # by position, since Optuna takes only plain choices
            settings[name] = values[trial.suggest_categorical(name, range(len(values)))]
        elif isinstance(values, tuple):
            low, high = values
            is_whole = all(isinstance(end, numbers.Integral) for end in values)
            draw = trial.suggest_int if is_whole else trial.suggest_float
            settings[name] = draw(name, low, high, log=low > 0 and high >= 10 * low)
        elif not (values.or_auto and trial.suggest_categorical(f"{name} is auto", _YES_NO)):
            share = trial.suggest_float(name, 1 / values.factor, values.factor, log=True)
            settings[name] = float(f"{share * first[f'{name}_']:.3g}")
    return settings


def with_settings(model: Model, settings: Mapping[str, Any]) -> Model:
    """Return an unfitted copy."""
    return type(model)(**model.get_params()).set_params(**settings)
