"""`half_life=`: how much an event counts, given its age."""

from __future__ import annotations

import datetime
import re
from typing import Any

import numpy as np

from matfac.runtime.checks import check_number

HalfLife = float | str | datetime.timedelta | np.timedelta64 | None

_DAY = 86_400.0
_UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": _DAY, "week": 7 * _DAY}
_UNITS |= {"month": 30.4375 * _DAY, "year": 365.25 * _DAY}
_UNITS |= {f"{name}s": seconds for name, seconds in _UNITS.items()}
_UNITS |= {name[0]: _UNITS[name] for name in ("second", "hour", "day", "week", "year")}
_UNITS |= {"min": 60, "": 1}
_DURATION = re.compile(r"\s*([\d.]+(?:e[+-]?\d+)?)\s*([a-z]*)\s*")
# An event never counts for less than 2^-60, which keeps float32 sums positive.
_MAX_HALVINGS = 60


def parse_half_life(
    half_life: Any, name: str = "half_life", times: np.ndarray | None = None
) -> float | None:
    """Return a number as it is, and a timedelta or text such as "30d" in the units of `times`."""
    if half_life is None:
        return None
    is_duration = isinstance(half_life, datetime.timedelta | np.timedelta64) or (
        isinstance(half_life, str) and half_life.rstrip()[-1:].isalpha()
    )
    if isinstance(half_life, datetime.timedelta):
        half_life = half_life.total_seconds()
    elif isinstance(half_life, np.timedelta64):
        half_life = half_life.astype("timedelta64[us]") / np.timedelta64(1, "s")
    elif isinstance(half_life, str):
        match = _DURATION.fullmatch(half_life.lower())
        if not match or match[2] not in _UNITS or match[1].count(".") > 1 or match[1] == ".":
            raise ValueError(
                f"{name} must be a number, a timedelta or text such as '30d', not {half_life!r};"
                " the units are s, min, h, d, w, months and y"
            )
        half_life = float(match[1]) * _UNITS[match[2]]
    ticks = _ticks_per_second(times) if is_duration and times is not None else 1
    return ticks * check_number(name, half_life, above=True)


def _ticks_per_second(times: np.ndarray) -> int:
    """Epoch seconds pass 1e11 in the year 5138, and milliseconds passed it in 1973."""
    return 1000 ** sum(times.max(initial=0) >= bound for bound in (1e11, 1e14, 1e17))


def decay(times: np.ndarray | None, half_life: float, now: float | None = None) -> np.ndarray:
    """Return 2^(-age / half_life) in float32. Ages count back from `now`, or the latest time."""
    if times is None:
        raise ValueError("half_life needs events with times; name the time column or leave it out")
    halvings = ((times.max(initial=-np.inf) if now is None else now) - times) / half_life
    return np.exp2(-np.clip(halvings, 0, _MAX_HALVINGS), dtype=np.float32)
