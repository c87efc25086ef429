"""Installing the peers, and setting up the process before any numerical library loads."""

import os
import platform
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"


def requirements() -> list[str]:
    """Return what the bench extra installs."""
    return list(tomllib.loads(PYPROJECT.read_text())["project"]["optional-dependencies"]["bench"])


def install_peers() -> None:
    _pip_install(requirements())
    install_libmf()


def install_libmf() -> None:
    """Build LIBMF with its vector code and OpenMP. A plain `pip install` gives scalar code."""
    flags = "-O3 -march=native -DUSEOMP -fopenmp" + " -DUSEAVX" * (platform.machine() == "x86_64")
    options = ["--force-reinstall", "--no-deps", "--no-cache-dir", "--no-binary", "libmf"]
    _pip_install([*options, "libmf"], CFLAGS=flags, CXXFLAGS=flags, LDFLAGS="-fopenmp")


def _pip_install(arguments: list[str], **variables: str) -> None:
    command = [sys.executable, "-m", "pip", "install", *arguments]
    if subprocess.run(command, env=os.environ | variables).returncode:
        sys.exit(f"this failed: {' '.join(command)}")


def prepare(threads: int, isa: str | None) -> None:
    """Give every library the same threads, and let OpenBLAS choose its own best kernels."""
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for name in ("MATFAC_BENCH_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[name] = str(threads)
    os.environ["TQDM_DISABLE"] = "1"
    if isa:
        os.environ["MATFAC_ISA"] = isa


def versions() -> dict[str, str]:
    """Return the version of each peer that is installed."""
    names = {re.split(r"[^\w-]", line)[0] for line in requirements()}
    names |= {"libmf", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy"}
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in sorted(names)}
    return {name: package.version for name, package in found.items() if package}
