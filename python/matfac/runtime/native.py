"""Load the build of the C++ core that suits this CPU."""

import importlib
import importlib.util
import os
import platform
from typing import Any

_LEVELS = {"v4": 4, "v3": 3, "baseline": 1}
# Idle workers spin briefly and then sleep: long spins starve a team that shares its cores.
_WAIT_SETTINGS = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}


def _usable_isas() -> list[str]:
    level = importlib.import_module("matfac.runtime._probe").level
    return [
        isa
        for isa, needed in _LEVELS.items()
        if needed <= level and importlib.util.find_spec(f"matfac.runtime._core_{isa}")
    ]


def _import_core(isa: str) -> Any:
    if isa not in _usable_isas():
        raise ImportError(f"MATFAC_ISA={isa} cannot run here; choose from {_usable_isas()}")
    # OpenMP reads its settings as it loads; child processes should not inherit ours.
    added = [] if "OMP_WAIT_POLICY" in os.environ else _WAIT_SETTINGS.keys() - os.environ.keys()
    os.environ.update({name: _WAIT_SETTINGS[name] for name in added})
    try:
        return importlib.import_module(f"matfac.runtime._core_{isa}")
    finally:
        for name in added:
            del os.environ[name]


isa: str = os.environ.get("MATFAC_ISA") or _usable_isas()[0]
core: Any = _import_core(isa)


def build_info() -> dict[str, Any]:
    """Report the version, the instruction set in use, the usable ones, and the default threads."""
    from importlib.metadata import version

    from matfac.runtime.threads import resolve_threads

    return {
        "version": version("matfac"),
        "machine": platform.machine(),
        "isa": isa,
        "usable_isas": _usable_isas(),
        "threads": resolve_threads(None),
    }
