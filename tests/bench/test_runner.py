import json
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

from bench.harness import OURS, REFERENCE, Result, race, unless_stuck
from bench.runner import environment, plots, report

ROOT = Path(__file__).parents[2]


def bench(*arguments, tmp_path):
    scratch = {"MATFAC_BENCH_CACHE": str(tmp_path / "cache"), "MATFAC_DATA": str(tmp_path)}
    command = [sys.executable, "-m", "bench", "-o", tmp_path, *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | scratch, capture_output=True, text=True
    )


def test_a_run_writes_its_results_and_names_what_it_skipped(tmp_path):
    done = bench("--threads", "1", "sweep/nmf-dense/1k", "knn-ml-1m", tmp_path=tmp_path)
    assert done.returncode == 0, done.stderr
    document = json.loads((tmp_path / "results.json").read_text())
    (result,) = document["results"]
    assert document["threads"] == 1
    assert result["ratio"] == result["seconds"]["scikit-learn"] / result["seconds"][OURS]
    assert result["quality"].keys() == result["megabytes"].keys() == {OURS, "scikit-learn"}
    assert "ml-1m/train.csv.gz is missing" in document["not_run"]["knn-ml-1m"]
    assert "nmf-dense, 1,000 cells" in (tmp_path / "table.md").read_text("utf-8")
    assert (tmp_path / "quality.png").read_bytes().startswith(b"\x89PNG")


def test_a_pattern_that_matches_nothing_is_an_error(tmp_path):
    done = bench("help", "no-such-*", tmp_path=tmp_path)
    assert done.returncode == 1
    assert "no case matches no-such-*" in done.stderr


def test_a_deadlocked_peer_is_run_again():
    never, calls = threading.Event(), []

    def peer():
        calls.append(1)
        if len(calls) == 1:
            never.wait()

    result = race("job", {"peer": lambda: unless_stuck(peer)}, repeats=1)
    never.set()
    assert len(calls) == 2
    assert result.seconds.keys() == {"peer"}


def test_sides_alternate_and_slow_or_absent_ones_drop_out():
    calls = []
    sides = {
        OURS: lambda: calls.append("a"),
        "absent": lambda: __import__("no_such_peer"),
        "quick": lambda: calls.append("b"),
    }
    result = race("job", sides)
    assert "".join(calls) == "ababab"
    assert (list(result.seconds), result.note) == ([OURS, "quick"], "no_such_peer is not installed")
    result = race("job", {"slow": lambda: calls.append(time.sleep(0.01))}, patience=0.001)
    assert (len(calls), result.note) == (7, "slow ran once")


def test_the_table_puts_the_worst_ratio_first_and_the_reference_is_no_peer():
    results = [
        Result("alone", {OURS: 1, REFERENCE: 0.1}),
        Result("ahead", {OURS: 1, "slow": 9, "fast": 3}),
        Result("behind", {OURS: 2, "fast": 1}),
    ]
    rows = [line.split(" | ")[:2] for line in report.table(results, {}).splitlines()[2:]]
    assert rows == [["| 0.50", "behind"], ["| 3.00", "ahead"], ["| ", "alone"]]


def test_installing_builds_libmf_with_its_flags_and_leaves_matfac_alone(monkeypatch):
    calls = []
    monkeypatch.setattr(environment, "_pip_install", lambda *a, **k: calls.append((*a, k)))
    environment.install_peers()
    (peers, _), (libmf, variables) = calls
    assert "implicit" in peers and any(name.startswith("matplotlib") for name in peers)
    assert not any(name.startswith("matfac") for name in peers)
    assert "--no-binary" in libmf and "-DUSEOMP" in variables["CXXFLAGS"]


def test_openblas_is_left_to_choose_its_kernels(monkeypatch):
    monkeypatch.setattr(os, "environ", {"OPENBLAS_CORETYPE": "Haswell", "OPENBLAS_L2_SIZE": "1"})
    environment.prepare(3, "v3")
    assert not {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"} & os.environ.keys()
    assert (os.environ["OMP_NUM_THREADS"], os.environ["MATFAC_ISA"]) == ("3", "v3")


def test_the_headline_shows_only_ratios_that_the_pages_report(tmp_path):
    for job in json.loads(plots.HEADLINE.read_text("utf-8"))["jobs"]:
        page = (ROOT / f"docs/benchmarks/{job['page']}.md").read_text("utf-8")
        assert str(job["ratio"]) in re.findall(r"\d+(?:\.\d+)?", page), job
    plots.draw_headline(tmp_path / "headline.png")
    assert (tmp_path / "headline.png").read_bytes().startswith(b"\x89PNG")
