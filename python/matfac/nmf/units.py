"""Powers of two that bring very large or small data near 1, where the kernels' floors are safe."""

import math
from dataclasses import dataclass

import numpy as np

_SAFE_RANGE = (2.0**-8, 2.0**12)


def unit_of(values: np.ndarray) -> float:
    """Return 1 for values of an ordinary size, and else a power of 4 near the largest."""
    largest = float(values.max(initial=0))
    if largest == 0 or _SAFE_RANGE[0] <= largest <= _SAFE_RANGE[1]:
        return 1.0
    return 4.0 ** math.floor(math.log2(largest) / 2)


def in_unit(values: np.ndarray, unit: float) -> np.ndarray:
    return values if unit == 1 else np.ldexp(values, -round(math.log2(unit)))


@dataclass(frozen=True)
class Penalty:
    """l1·Σw + ½·l2·Σw²"""

    l1: float = 0.0
    l2: float = 0.0

    def in_units(self, factor_unit: float, loss_unit: float) -> tuple[float, float]:
        ratio = factor_unit / loss_unit if self.l1 or self.l2 else 0.0
        return self.l1 * ratio, self.l2 * factor_unit * ratio
