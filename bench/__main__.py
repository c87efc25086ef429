"""Time matfac beside its peers, and write JSON, a table and plots of quality against time."""

import argparse
import sys
from pathlib import Path

from bench.runner.environment import install_peers, prepare


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    option = parser.add_argument
    option("patterns", nargs="*", help="case names or globs (default: the quick set)")
    option("--full", action="store_true", help="run every case, which takes hours")
    option("--install", action="store_true", help="first install the peers with pip")
    option("--threads", type=int, default=2, help="for every side (default: 2)")
    option("--isa", choices=["baseline", "v3", "v4"], help="matfac's build: v3 is AVX2, v4 AVX-512")
    option("--output", "-o", type=Path, default=Path("bench-results"), help="the results' folder")
    option("--list", action="store_true", help="only name the chosen cases")
    option("--headline", type=Path, metavar="IMAGE", help="only draw bench/headline.json")
    arguments = parser.parse_args()
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.install:
        install_peers()
    prepare(arguments.threads, arguments.isa)
    # These load NumPy and matfac, which read the environment as they load.
    from bench.runner import plots, run

    if arguments.headline:
        plots.draw_headline(arguments.headline)
        return 0
    names = run.choose(arguments.patterns, arguments.full)
    if arguments.list:
        print(*names, sep="\n")
        return 0
    return run.run(names, arguments.output)


if __name__ == "__main__":
    sys.exit(main())
