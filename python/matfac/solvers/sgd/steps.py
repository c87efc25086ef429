"""How the step size changes from pass to pass."""

from __future__ import annotations

from dataclasses import dataclass

from matfac.runtime.stored import Stored

STEP_RULES = "decay", "constant", "bold"


@dataclass
class StepSize(Stored):
    """The rule "constant" keeps `first`, and "decay" falls in a line to zero at `n_passes`.

    "bold" grows by 5% after a pass that lowered the objective, and halves after any other.
    """

    rule: str
    first: float
    n_passes: int
    boldness: float = 1.0

    def at(self, index: int) -> float:
        left = 1 - (index + 0.5) / self.n_passes if self.rule == "decay" else 1.0
        return self.first * self.boldness * left

    def observe(self, has_improved: bool) -> None:
        if self.rule == "bold":
            self.boldness *= 1.05 if has_improved else 0.5
