"""Signals, kills, thread limits and instruction sets, in real processes."""

import os
import signal
import subprocess
import sys
import threading

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import matfac as mf
from matfac.runtime.interrupts import interruptible
from matfac.runtime.native import core
from matfac.runtime.threads import blas_threads, resolve_threads
from matfac.serving.snapshot import Side

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and affinity")


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture
def handles_ctrl_c():
    """A shell starts background jobs with SIGINT ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_stops_the_core_midway_and_the_gil_is_free_meanwhile(handles_ctrl_c, n_threads):
    side = Side(np.zeros(1, np.float32), np.ones((1, 8192), np.float32))
    codes, scores = np.zeros(20_000_000, np.int32), np.zeros(20_000_000)

    def interrupt_once_started():
        while not scores[0]:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt_once_started, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        core.score_pairs(side, side, codes, codes, 0.0, scores, n_threads)
    assert (scores[0], scores[-1]) == (8192, 0)


def test_a_killed_command_resumes_to_the_same_bits(cli, tmp_path):
    ratings = mf.demo_ratings(400).to_frame()
    ratings.to_parquet(tmp_path / "ratings.parquet")
    arguments = ["train", "ratings.parquet", "-o", "m", "--max-iter", "300", "--tol", "0"]
    arguments += ["--checkpoint", "run", "--verbose"]
    for n_lines in (3, 100):
        command = [sys.executable, "-m", "matfac", *arguments]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as job:
            for _ in range(n_lines):
                job.stderr.readline()
            job.kill()
    assert "pass 1/300" not in cli(*arguments).stderr
    unbroken = mf.MF(max_iter=300, tol=0).fit(ratings)
    assert_array_equal(mf.load(tmp_path / "m").user_factors_, unbroken.user_factors_)


def test_ctrl_c_ends_a_command_quietly_and_leaves_the_old_model(handles_ctrl_c, tmp_path):
    mf.demo_ratings(400).to_frame().to_parquet(tmp_path / "ratings.parquet")
    (tmp_path / "m").write_text("last night's")
    line = "-m matfac train ratings.parquet -o m --max-iter 1000000 --tol 0 --verbose"
    command = [sys.executable, *line.split()]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as job:
        next(line for line in job.stderr if "pass 3/" in line)
        job.send_signal(signal.SIGINT)
        assert "Traceback" not in job.stderr.read()
    assert job.returncode == 130 and (tmp_path / "m").read_text() == "last night's"
    assert len(list(tmp_path.iterdir())) == 2


def test_thread_limits_are_honoured():
    with threadpool_limits(1):
        assert resolve_threads(None) == 1
    report = "import matfac; print(matfac.build_info()['threads'])"
    assert python(report, OMP_NUM_THREADS="1").stdout == "1\n"
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert python(f"{report}; {pin}{report}").stdout.endswith("\n1\n")


def test_overlapping_jobs_hold_blas_to_their_limit_and_then_give_it_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = blas_threads(1), blas_threads(1)
    with blas_threads(1):  # loads the libraries
        pass
    with threadpool_limits(2, "blas"):
        usual = counts()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert min(counts()) == 1
        second.__exit__(None, None, None)
        assert counts() == usual


def test_fits_under_joblib_match_local_ones():
    ratings = mf.demo_ratings(300)
    models = [mf.MF(8, random_state=seed) for seed in range(2)]
    remote = joblib.Parallel(2)(joblib.delayed(model.fit)(ratings) for model in models)
    for model, other in zip(models, remote, strict=True):
        assert_array_equal(model.fit(ratings).item_factors_, other.item_factors_)


def test_the_instruction_set_can_be_chosen():
    report = "import matfac; print(matfac.build_info()['isa'])"
    oldest = mf.build_info()["usable_isas"][-1]
    assert python(report, MATFAC_ISA=oldest).stdout.strip() == oldest
    assert "choose from" in python(report, MATFAC_ISA="v9").stderr


def test_ctrl_c_does_not_wait_for_a_long_library_call(handles_ctrl_c):
    released, finished = threading.Event(), threading.Event()

    @interruptible(from_size=4)
    def long_call(_):
        assert threading.current_thread() is not threading.main_thread()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(60)
        finished.set()

    with pytest.raises(KeyboardInterrupt):
        long_call(np.zeros((2, 2)))
    assert not finished.is_set()
    released.set()


def test_an_interruptible_call_passes_on_results_and_errors():
    det = interruptible(from_size=4)(np.linalg.det)
    assert det(a=np.eye(2)) == 1
    with pytest.raises(ValueError, match="square"):
        det(np.ones((2, 3)))
