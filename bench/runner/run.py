"""Choosing cases, running them, and keeping their results."""

import dataclasses
import fnmatch
import importlib
import json
import pkgutil
import platform
import sys
import traceback
from pathlib import Path

from bench import cases, sweep
from bench.harness import CASES, QUICK, THREADS, Result
from bench.inputs import MissingDataError
from bench.runner import environment, plots, report
from matfac.runtime.native import isa
from matfac.storage.atomic import atomic_path


def choose(patterns: list[str], full: bool) -> list[str]:
    for package in (cases, sweep):
        for module in pkgutil.iter_modules(package.__path__):
            importlib.import_module(f"{package.__name__}.{module.name}")
    if not patterns:
        return [name for name in CASES if full or name in QUICK]
    for pattern in patterns:
        if not fnmatch.filter(CASES, pattern):
            sys.exit(f"no case matches {pattern}; `python -m bench --full --list` names them all")
    return [name for name in CASES if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]


def run(names: list[str], folder: Path) -> int:
    """Run the cases and return the exit status. One that cannot run does not stop the others."""
    folder.mkdir(parents=True, exist_ok=True)
    setting = {"threads": THREADS, "isa": isa, "platform": platform.platform()}
    results: list[Result] = []
    not_run, status, peers = {}, 0, environment.versions()
    for name in names:
        try:
            for result in CASES[name]():
                result.case = name
                results.append(result)
                print(report.describe(result), flush=True)
        except (MissingDataError, ModuleNotFoundError) as error:
            not_run[name] = f"skipped: {error}"
        except Exception as error:
            traceback.print_exc()
            not_run[name], status = f"failed: {error!r}", 1
        # Written after each case, so that an interrupted run keeps what it has measured.
        rows = [dataclasses.asdict(result) | {"ratio": result.speedup} for result in results]
        document = setting | {"versions": peers, "results": rows, "not_run": not_run}
        _write(folder / "results.json", json.dumps(document, indent=1, default=float))
        _write(folder / "table.md", report.table(results, not_run))
    print(f"\n{report.table(results, not_run)}")
    plots.draw_quality(results, folder / "quality.png")
    print(f"The results are in {folder}")
    return status


def _write(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
