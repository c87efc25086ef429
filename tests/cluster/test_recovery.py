"""Killed workers and drivers, and rival jobs, on a cluster that the `dask` command starts."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import matfac as mf
from matfac.cluster.grid_executor import PASSES_PER_COPY, RemoteGridExecutor

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(is_done):
    deadline = time.monotonic() + 300
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    """Start `python -m ...`, and stop it after these tests."""
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], cwd=folder))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def address(launch, tmp_path_factory):
    file = tmp_path_factory.mktemp("scheduler") / "address.json"
    launch("dask", "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    return json.loads(file.read_text())["address"]


@pytest.fixture
def pair(address, launch):
    """A client with two workers, which nothing restarts."""
    with mf.cluster.connect(address) as client:
        for _ in range(2 - len(client.nthreads())):
            launch("dask", "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", 1)
        client.wait_for_workers(2, timeout=300)
        yield client


def doom(client, task, count):
    """Make one worker kill itself as it starts this task for the `count`-th time."""

    def install(dask_worker):
        class Killer:
            left = count

            def transition(self, key, start, finish, **_):
                self.left -= finish == "executing" and key.startswith(task)
                if not self.left:
                    os.kill(os.getpid(), signal.SIGKILL)

        dask_worker.plugins["killer"] = Killer()

    client.run(install, workers=[min(client.nthreads())])


def states_of_routes(client):
    def states(dask_worker):
        tasks = dask_worker.state.tasks.values()
        return [task.state for task in tasks if str(task.key).startswith("matfacRunRoute")]

    return sorted(state for own in client.run(states).values() for state in own)


@pytest.mark.parametrize(
    ("model", "task", "count"),
    [
        (mf.ImplicitALS(8, max_iter=3, tol=0), "matfacSweep", 4),
        (mf.MF(8, max_iter=2), "matfacSort", 1),
        (mf.MF(8, max_iter=3), "matfacRunRoute", 2),
    ],
    ids=["in a half-sweep", "in the shuffle", "as a pass starts"],
)
def test_killed_worker_changes_nothing(model, task, count, pair, events, parts, assert_same):
    doom(pair, task, count)
    model.fit(parts, client=pair)
    assert len(pair.nthreads()) == 1
    assert_same(model, type(model)(**model.get_params()).fit(events))


def test_replay_is_bounded_and_a_new_worker_gets_blocks(
    pair, address, launch, events, parts, assert_same, monkeypatch
):
    def count_pass(self, *arguments, run=RemoteGridExecutor._run_pass):
        passes.append(1)
        return run(self, *arguments)

    def die_in_second_round(dask_worker):
        """The other worker is then both giving it items and waiting for items from it."""

        def accept(accept=dask_worker.handlers["matfac_accept"], **message):
            if message["number"] % 2:
                os.kill(os.getpid(), signal.SIGKILL)
            return accept(**message)

        dask_worker.handlers["matfac_accept"] = accept

    def replace_worker(record):
        if record["iteration"] == 23:
            pair.run(die_in_second_round, workers=[min(pair.nthreads())])
        if record["iteration"] == 26:
            (survivor,) = pair.nthreads()
            launch("dask", "worker", address, *LOOPBACK, "--no-nanny", "--nthreads", 1)
            pair.wait_for_workers(2, timeout=300)
            newcomers.extend(pair.nthreads().keys() - {survivor})

    passes, newcomers = [], []
    monkeypatch.setattr("matfac.cluster.grid_executor.WORK_PER_COPY", 0)
    monkeypatch.setattr(RemoteGridExecutor, "_run_pass", count_pass)
    model = mf.MF(8, max_iter=30, tol=0).fit(parts, client=pair, callback=replace_worker)
    assert_same(model, mf.MF(8, max_iter=30, tol=0).fit(events))
    assert 30 < len(passes) <= 31 + PASSES_PER_COPY
    executed = pair.run(lambda dask_worker: dask_worker.state.executed_count, workers=newcomers)
    assert executed[newcomers[0]] >= 4  # the last four passes


def test_retired_worker_changes_nothing(pair, events, parts, assert_same):
    """Retiring moves a worker's data to the others, so Dask sees nothing as lost."""

    def retire(record):
        if record["iteration"] == 2:
            pair.retire_workers([min(pair.nthreads())], close_workers=True)

    model = mf.MF(8, max_iter=4, tol=0).fit(parts, client=pair, callback=retire)
    assert len(pair.nthreads()) == 1
    assert_same(model, mf.MF(8, max_iter=4, tol=0).fit(events))


def test_jobs_share_workers_of_one_thread(pair, events, parts, assert_same):
    models = [mf.MF(4, max_iter=15, tol=0, random_state=seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as pool:
        for model in pool.map(lambda model: model.fit(parts, client=pair), models):
            assert_same(model, mf.MF(**model.get_params()).fit(events))


def test_ctrl_c_frees_a_worker_that_waits_for_another(pair, parts):
    from distributed import Event

    def interrupt():
        wait_until(lambda: states_of_routes(pair) == ["long-running", "ready"])
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    def occupy_a_worker(record):
        busy.append(pair.submit(gate.wait, workers=[min(pair.nthreads())], priority=1))
        wait_until(lambda: any(pair.call_stack().values()))
        threading.Thread(target=interrupt).start()

    busy, gate = [], Event(client=pair)
    try:
        with pytest.raises(KeyboardInterrupt) as held:  # its traceback holds the job's futures
            mf.MF(4, reg=1.0).fit(parts, client=pair, callback=occupy_a_worker)
        wait_until(lambda: not states_of_routes(pair))
        del held
    finally:
        gate.set()


def test_killed_driver_resumes_on_other_workers(
    pair, address, launch, client, events, parts, assert_same, tmp_path
):
    saved = tmp_path / "run.checkpoint"
    options = [
        "--rank",
        4,
        "--max-iter",
        40,
        "--tol",
        0,
        "--set",
        "n_bands=2",
        "--checkpoint",
        saved,
    ]
    driver = launch(
        "matfac", "train", parts, "-o", tmp_path / "m", "--scheduler", address, *options
    )
    wait_until(lambda: saved.exists() or driver.poll() is not None)
    driver.kill()
    assert driver.wait() == -signal.SIGKILL
    model, resumed = mf.MF(4, max_iter=40, tol=0.0, n_bands=2), []
    with pytest.raises(ValueError, match="other data"):
        model.fit(
            events.assign(rating=events["rating"][::-1].values), client=pair, checkpoint=saved
        )
    model.fit(parts, client=client, checkpoint=saved, callback=resumed.append)
    assert 0 < len(resumed) < 40
    assert_same(model, mf.MF(4, max_iter=40, tol=0, n_bands=2).fit(events))


def test_commands(pair, address, cli, events, parts, assert_same, tmp_path):
    cli("train", parts, "-o", "m.matfac", "--workers", 1, "--rank", 4, "--max-iter", 2)
    local = mf.MF(4, max_iter=2).fit(events)
    assert_same(mf.load(tmp_path / "m.matfac"), local)
    assert "--history" in cli("recommend", "m.matfac", status=2).stderr
    cli("recommend", "m.matfac", "--history", parts, "-o", "top.parquet")
    cli("recommend", "m.matfac", "--history", parts, "-o", "top", "--scheduler", address)
    for name in ("top.parquet", "top"):
        lists = pd.read_parquet(tmp_path / name).sort_values(["user", "rank"], ignore_index=True)
        pd.testing.assert_frame_equal(lists, local.recommend_batch())
