"""Powers of two that bring very large or small data near 1, where the kernels' floors are safe."""

import math

import numpy as np

_SAFE_RANGE = (2.0**-8, 2.0**12)


def unit_of(values: np.ndarray, signed: bool = False) -> float:
    """Return 1 for values of an ordinary size, and else a power of 4 near the largest."""
    largest = float(max(values.max(initial=0), -values.min(initial=0) if signed else 0))
    if largest == 0 or _SAFE_RANGE[0] <= largest <= _SAFE_RANGE[1]:
        return 1.0
    return 4.0 ** math.floor(math.log2(largest) / 2)


def in_unit(values: np.ndarray, unit: float) -> np.ndarray:
    return values if unit == 1 else np.ldexp(values, -round(math.log2(unit)))
