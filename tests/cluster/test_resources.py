"""What stays where, and what grows."""

import os

import numpy as np
import psutil

import matfac as mf


def test_local_clusters_listen_on_loopback_only(client):
    processes = map(psutil.Process, [os.getpid(), *client.run(os.getpid).values()])
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_only_items_travel_and_the_scheduler_forgets_passes(client, parts):
    def watch_relay(dask_worker):
        relay = dask_worker.handlers.get("matfac_accept")  # the third worker has no shard

        def accept(**message):
            dask_worker.rows_accepted += len(message["value"].factors)
            return relay(**message)

        dask_worker.rows_accepted, dask_worker.handlers["matfac_accept"] = 0, accept
        dask_worker.transfer_incoming_log.clear()

    def observe(record):
        if record["iteration"] == 1:
            client.run(watch_relay)
        if record["iteration"] % 50 == 1:
            n_tasks.append(
                client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
            )

    n_tasks = []
    model = mf.MF(4, max_iter=201, tol=0, n_bands=2).fit(parts, client=client, callback=observe)
    n_rows = sum(client.run(lambda dask_worker: dask_worker.rows_accepted).values())
    assert 200 <= n_rows / len(model.item_ids_) <= 400  # once or twice in a pass of two rounds
    assert not any(client.run(lambda dask_worker: len(dask_worker.transfer_incoming_log)).values())
    assert max(n_tasks) <= n_tasks[0] + 4


def test_a_pass_is_one_task_for_each_shard(client, events, parts, assert_same):
    def count_tasks(record):
        counts.append(
            sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        )

    counts, model = [], mf.MF(4, max_iter=4, tol=0, reg=1.0, n_bands=16)
    model.fit(parts, client=client, callback=count_tasks)
    assert np.diff(counts).tolist() == [8] * 3
    assert_same(model, mf.MF(**model.get_params()).fit(events))


def test_one_worker_spills_what_exceeds_its_limit(assert_same, tmp_path):
    """The limit here counts data alone, since the interpreter is larger than any quick test."""
    import dask
    from distributed import Client, LocalCluster

    rng, size, limit = np.random.default_rng(0), 400_000, 3_000_000
    events = mf.Interactions.from_arrays(*rng.integers(2000, size=(3, size)))
    thresholds = {f"distributed.worker.memory.{k}": False for k in ("spill", "pause", "terminate")}
    where = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        dask.config.set(thresholds | {"temporary-directory": str(tmp_path)}),
        LocalCluster(n_workers=1, memory_limit=limit, dashboard_address=None, **where) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):

        def observe(record):
            spilled.extend(
                client.run(lambda dask_worker: dask_worker.data.spilled_total[1]).values()
            )

        spilled = []
        model = mf.MF(4, max_iter=2, n_bands=4).fit(events, client=client, callback=observe)
    assert min(spilled) > limit
    assert_same(model, mf.MF(4, max_iter=2, n_bands=4).fit(events))
