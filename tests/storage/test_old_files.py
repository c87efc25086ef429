"""Files that an earlier build saved still open, and answer as they did."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import matfac as mf
from matfac.storage.models import Saveable

FOLDER = Path(__file__).parents[1] / "fixtures" / "format-1"
RECORDED = json.loads((FOLDER / "answers.json").read_text())


@pytest.fixture(scope="module")
def answers():
    command = [sys.executable, FOLDER / "make.py", "--answer"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", RECORDED)
def test_it_opens_in_a_new_process_and_answers_as_it_did(answers, name):
    assert answers[name].keys() == RECORDED[name].keys()
    for call, expected in RECORDED[name].items():
        # Instruction sets round differently, which a solver's stopping rule can magnify.
        tolerance = 2e-3 if call in ("recommend_for", "transform", "inverse_transform") else 2e-5
        assert_allclose(answers[name][call], expected, tolerance, tolerance, err_msg=call)


def test_every_public_class_that_saves_has_a_file():
    public = [getattr(module, name) for module in (mf, mf.text) for name in module.__all__]
    saveable = {kind for kind in public if isinstance(kind, type) and issubclass(kind, Saveable)}
    assert {type(mf.load(FOLDER / f"{name}.matfac")) for name in RECORDED} == saveable
