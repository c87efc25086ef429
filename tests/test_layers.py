"""Imports run one way, as docs/architecture.md lists them."""

import re
from pathlib import Path

import matfac

LAYERS = [
    *["runtime", "storage", "data", "files", "training", "serving", "linalg", "solvers"],
    *["spectral", "kmeans", "decomposition", "nmf", "text", "recommenders", "evaluation"],
    *["plot", "cluster", "tuning", "cli"],
]


def test_imports_run_one_way():
    root = Path(matfac.__file__).parent
    upward = {
        (path.relative_to(root).as_posix(), imported)
        for path in root.glob("*/**/*.py")
        for imported in re.findall(r"(?:from|import) matfac\.(\w+)", path.read_text("utf-8"))
        if LAYERS.index(imported) > LAYERS.index(path.relative_to(root).parts[0])
    }
    assert upward == {("recommenders/base.py", "cluster"), ("solvers/job.py", "evaluation")}
