"""Run benchmark cases and print matfac beside its peers."""

import argparse
import dataclasses
import fnmatch
import importlib
import json
import pkgutil
from pathlib import Path

from bench import cases
from bench.harness import CASES, QUICK, Result
from bench.inputs import MissingDataError


def show(result: Result) -> None:
    speedup = f": {result.speedup:.1f} times the fastest peer" if result.speedup else ""
    print(f"{result.job}{speedup}")
    for side in {**result.seconds, **result.quality, **result.megabytes}:
        cells = [
            f"{result.seconds[side]:10.4g} s" if side in result.seconds else "",
            f"{result.metric} {result.quality[side]:.6g}" if side in result.quality else "",
            f"{result.megabytes[side]:,.0f} MB" if side in result.megabytes else "",
        ]
        print(f"  {side:<28}", *filter(None, cells), sep="  ")
    print(f"  ({result.note})\n" if result.note else "", end="", flush=True)


def main() -> None:
    for module in pkgutil.iter_modules(cases.__path__):
        importlib.import_module(f"{cases.__name__}.{module.name}")
    parser = argparse.ArgumentParser(
        prog="python -m bench", description=__doc__, epilog="Cases: " + ", ".join(CASES)
    )
    parser.add_argument("patterns", nargs="*", help="case names or globs (default: the quick set)")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    arguments = parser.parse_args()
    names = [name for pattern in arguments.patterns for name in fnmatch.filter(CASES, pattern)]
    if arguments.patterns and not names:
        parser.error(f"no case matches {' '.join(arguments.patterns)}")
    results = []
    for name in names or sorted(QUICK):
        try:
            for result in CASES[name]():
                show(result)
                results.append({"case": name, **dataclasses.asdict(result)})
        except (MissingDataError, ModuleNotFoundError) as error:
            print(f"{name}: skipped, {error}")
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
