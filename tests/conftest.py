import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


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
