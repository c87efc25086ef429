"""Checks of settings, whose errors name the setting and what it accepts."""

import math
import numbers
import secrets
from collections.abc import Collection
from typing import Any, TypeVar

Choice = TypeVar("Choice")


def check_integer(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    is_integer = type(value) is int or (
        isinstance(value, numbers.Integral) and not isinstance(value, bool)
    )
    if not (is_integer and low <= value <= high):
        raise ValueError(f"{name} must be an integer {_span(low, high)}, not {value!r}")
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """Accept a finite number from `low` (or, with `above`, beyond it) up to `high`."""
    is_number = isinstance(value, numbers.Real) and math.isfinite(value)
    if not (is_number and low <= value <= high) or (above and value == low):
        raise ValueError(f"{name} must be a number {_span(low, high, above)}, not {value!r}")
    return float(value)


def check_choice(name: str, value: Choice, choices: Collection[Any]) -> Choice:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def resolve_seed(random_state: Any) -> int:
    """Turn an integer, a NumPy generator, or None (fresh entropy) into the core's seed."""
    if random_state is None:
        return secrets.randbits(63)
    if hasattr(random_state, "bytes"):
        return int.from_bytes(random_state.bytes(8), "little") >> 1
    return check_integer("random_state", random_state, 0, 2**63 - 1)


def _span(low: float, high: float, above: bool = False) -> str:
    start = f"above {low:,}" if above else f"of at least {low:,}"
    return start if high == math.inf else f"{start} and at most {high:,}"
