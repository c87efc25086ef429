import os
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# What CI repeats on each instruction set and under the sanitizers. It reaches every binding.
CORE = re.compile(
    r"tests/(bayesian/test_[ds]|contract/test_(decompositions|mishaps)|data/|neighbours/|products/"
    r"|evaluation/test_evaluate|files/test_(cells|layout)|nmf/test_(kmeans|solvers|estimator.*odd)"
    r"|sgd/|rating_models/test_(mmmf|svdpp)|rows/test_(als|fold_in|half_sweep|update)"
    r"|serving/test_(exactness|queries)|spectral/test_(ica|pca|symmetric|tokens|truncated_svd))"
)
# Left out of it: tests that run to convergence or run a peer, and fixtures that start processes.
SLOW_TESTS = re.compile("stationary_point|no_feasible_direction|scikit_learn")
SLOW_FIXTURES = {"cli", "data_dir", "in_forked_child"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        is_slow = SLOW_TESTS.search(item.name) or SLOW_FIXTURES.intersection(item.fixturenames)
        if CORE.match(item.nodeid) and not is_slow:
            item.add_marker(pytest.mark.core)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets."""
    folder = os.environ.get("MATFAC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: set MATFAC_DATA to their folder")
    return Path(folder)


@pytest.fixture
def cli(tmp_path):
    """Run `matfac ...` in a scratch folder and check its exit status."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "matfac", *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run an example in a scratch folder, and return the figures that it prints."""

    from matplotlib import pyplot

    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        pyplot.switch_backend("Agg")
        runpy.run_path(str(Path(__file__).parents[1] / "docs" / "examples" / name))
        pyplot.close("all")
        lines = re.findall(r"^(.+): ([\d.]+)$", capsys.readouterr().out, re.MULTILINE)
        return {label: float(number) for label, number in lines}

    return run
