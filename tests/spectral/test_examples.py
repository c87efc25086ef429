import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run an example in a scratch folder, and return the figures that it prints."""

    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        pyplot.switch_backend("Agg")
        runpy.run_path(str(EXAMPLES / name))
        pyplot.close("all")
        lines = re.findall(r"^(.+): ([\d.]+)$", capsys.readouterr().out, re.MULTILINE)
        return {label: float(number) for label, number in lines}

    return run


def test_eigenfaces(run, data_dir):
    figures = run("eigenfaces.py", data_dir)
    assert figures["components"] < 80 and figures["accuracy"] >= 0.95


def test_denoising_and_inpainting(run):
    figures = run("restore_image.py")
    assert figures["denoised PSNR"] > figures["noisy PSNR"] + 6
    assert figures["inpainted PSNR"] > figures["gappy PSNR"] + 11


def test_voices_and_foetal_heartbeat(run, data_dir):
    figures = run("separate_signals.py", data_dir)
    assert figures["worst voice correlation"] > 0.999
    assert 75 < figures["mother's pulse"] < 90 and 125 < figures["child's pulse"] < 145


def test_searching_med(run, data_dir):
    assert run("search_med.py", data_dir)["precision at 10"] > 0.72
