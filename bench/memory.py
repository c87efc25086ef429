"""Peak resident memory, of a call or of a child process. Only Linux reports it; elsewhere, 0."""

import ctypes
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

_IS_LINUX = sys.platform == "linux"
# The child reports its own peak, since the system's figure for it would include the parent's.
_REPORT = """import atexit, sys
if sys.platform == "linux":
    atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
"""


class Child(NamedTuple):
    output: str
    megabytes: float


def watch_memory() -> Callable[[], float]:
    """Return a function that tells how many megabytes above the present the peak has been."""
    if not _IS_LINUX:
        return float
    ctypes.CDLL(None).malloc_trim(0)  # freed pages that the allocator keeps would hide a rise
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    status = Path("/proc/self/status")
    before = _peak(status.read_text())
    return lambda: max(_peak(status.read_text()) - before, 0)


def run_python(source: str, *arguments: object) -> Child:
    command = [sys.executable, "-c", _REPORT + source, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if missing := re.search(r"ModuleNotFoundError: No module named '(.*)'", done.stderr):
        raise ModuleNotFoundError(missing[0], name=missing[1])
    if done.returncode:
        raise RuntimeError(f"{command[3:]} failed: {done.stderr.partition('Name:')[0]}")
    return Child(done.stdout, _peak(done.stderr) if _IS_LINUX else 0)


def run_matfac(*arguments: object) -> Child:
    return run_python("from matfac.cli.app import main; main()", *arguments)


def _peak(status: str) -> float:
    return int(status.rpartition("VmHWM:")[2].split()[0]) * 1024 / 1e6
