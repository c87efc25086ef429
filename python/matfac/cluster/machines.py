"""The workers of one job: where its data lives, and what happens when a worker is lost."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import math
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from secrets import token_hex
from typing import Any, TypeVar

from matfac.runtime.checks import check_integer
from matfac.runtime.native import build_info
from matfac.runtime.threads import resolve_threads

try:
    from distributed import Client, Future, KilledWorker, LocalCluster
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('a cluster needs Dask: pip install "matfac[distributed]"') from error

from matfac.cluster.cargo import run_task

T = TypeVar("T")

LOOK_EVERY = 0.25  # seconds between checks that what is awaited can still come
_WAIT_FOR_WORKERS = 60  # seconds
_MAX_ATTEMPTS = 6
_FAN_IN = 8


class LostError(RuntimeError):
    """A task found that its input is gone."""


@contextlib.contextmanager
def connect(
    scheduler: str | None = None, workers: int | None = None, n_threads: int | None = None
) -> Iterator[Client]:
    """Yield a Dask client of the `scheduler` at this address, or of new local `workers`.

    Local workers are processes that listen on loopback only and stop with the block. Each has
    `n_threads`, by default its share of the cores.
    """
    if (scheduler is None) == (workers is None):
        raise ValueError("give either a scheduler's address or a number of workers")
    with contextlib.ExitStack() as stack:
        if workers is not None:
            check_integer("workers", workers, 1)
            local = LocalCluster(
                n_workers=workers,
                threads_per_worker=n_threads or max(resolve_threads(None) // workers, 1),
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(local).scheduler_address
        yield stack.enter_context(Client(scheduler, set_as_default=False))


class Cluster:
    """Gives each shard a home: shard k lives on worker k, modulo the number of workers.

    Dask recomputes what `submit` made if it is lost. What was `sent` is gone with its worker, so
    the driver keeps a way to make it again and runs such work through `attempt`.
    """

    def __init__(self, client: Any, n_threads: int | None) -> None:
        if not isinstance(client, Client):
            raise ValueError(f"client must be a Dask Client, not {type(client).__name__}")
        self.client, self._most_threads = client, n_threads and resolve_threads(n_threads)
        self._is_direct = client.direct_to_workers is not False
        self._builds: dict[str, str] = {}
        self.workers: list[str] = []
        self.n_losses = 0
        self.attempt(lambda: None)

    def refresh(self) -> None:
        """Take note of workers that left or joined. The others keep their shards if they can."""
        if not (threads := self.client.nthreads()):
            self.client.wait_for_workers(1, _WAIT_FOR_WORKERS)
            threads = self.client.nthreads()
        self.workers += sorted(threads.keys() - self.workers)
        for lost in [worker for worker in self.workers if worker not in threads]:
            self.workers[self.workers.index(lost)] = self.workers[-1]
            self.workers.pop()
            self.n_losses += 1
        self._threads = min(threads.values(), default=1)
        self._check_builds([worker for worker in self.workers if worker not in self._builds])

    def _check_builds(self, workers: list[str]) -> None:
        for worker, info in self.client.run(build_info, workers=workers).items() if workers else ():
            self._builds[worker] = f"matfac {info['version']} for {info['machine']} {info['isa']}"
        if len(builds := sorted(set(self._builds.values()))) > 1:
            raise ValueError(
                f"the workers run different builds ({'; '.join(builds)}), so the"
                " result would depend on placement; install one version, and start them all with"
                " one MATFAC_ISA"
            )

    def memory_limit(self) -> float:
        """Return the least of the workers' limits, in bytes."""
        limits = self.attempt(lambda: self.client.run(_memory_limit)).values()
        return min(filter(None, limits), default=math.inf)

    def threads(self, n_shards: int) -> int:
        """Return the threads for each task, when every shard runs one."""
        share = max(self._threads // math.ceil(n_shards / len(self.workers)), 1)
        return min(share, self._most_threads or share)

    def home(self, shard: int) -> str:
        return self.workers[shard % len(self.workers)]

    def submit(self, shard: int, function: Callable[..., Any], *arguments: Any) -> Future:
        """Run a function at a shard's home, or elsewhere if that is gone or busy."""
        return self._submit(self.home(shard), True, function, arguments)

    def pin(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Future:
        """Run a function on just this worker. Only `run_at` may wait for it, lest it stall."""
        return self._submit(worker, False, function, arguments)

    def _submit(self, worker: str, may_move: bool, function: Any, arguments: Any) -> Future:
        key = f"matfac{function.__name__.strip('_').title().replace('_', '')}-{token_hex(16)}"
        where = {"workers": [worker], "allow_other_workers": may_move}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # ids must be recoverable
            return self.client.submit(run_task, function, *arguments, key=key, **where)

    def run_at(self, workers: list[str], function: Callable[..., T], calls: Any) -> list[T]:
        """Return function(*call) from each worker, or raise as soon as one fails or leaves."""
        pairs = zip(workers, calls, strict=True)
        futures = [self.pin(worker, function, *call) for worker, call in pairs]

        async def gather() -> list[T]:
            # Releasing the futures ends this quietly, as cancelling it would not.
            gathering = self.client.gather(futures, direct=self._is_direct)
            outcome = asyncio.gather(gathering, return_exceptions=True)
            while not (await asyncio.wait([outcome], timeout=LOOK_EVERY))[0]:
                if gone := set(workers) - (await self.client.nthreads()).keys():
                    raise LostError(f"the worker {min(gone)} was lost")
            if isinstance(results := outcome.result()[0], BaseException):
                raise results
            return results

        try:
            with _explaining_deaths():
                return self.client.sync(gather)
        finally:
            for future in futures:
                future.release()

    def share(self, value: Any, shard: int = 0) -> Future:
        """Hand over a value that the scheduler keeps, so that it outlives any worker."""
        return self.submit(shard, same, value)

    def send(self, values: Iterable[tuple[int, Any]]) -> list[Future]:
        """Hand over (shard, value) pairs, all at once. Only that shard's home keeps a value."""
        sends = [{"data": [value], "workers": [self.home(shard)]} for shard, value in values]
        scatter = functools.partial(self.client.scatter, hash=False, direct=self._is_direct)

        async def send_all() -> list[list[Future]]:
            return await asyncio.gather(*(scatter(**each) for each in sends))

        return [future for (future,) in self.client.sync(send_all)]

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        with _explaining_deaths():
            return self.client.gather(list(futures), direct=self._is_direct)

    def reduce(self, merge: Callable[..., T], futures: Sequence[Future]) -> T:
        """Merge results in order, a few at a time, so that only the last reaches the driver."""
        while True:
            groups = (futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN))
            futures = [self.submit(k, merge, *group) for k, group in enumerate(groups)]
            if len(futures) == 1:
                return self.gather(futures)[0]

    def attempt(self, action: Callable[[], T]) -> T:
        """Call `action` until it gets through without losing what it sent."""
        for _ in range(_MAX_ATTEMPTS - 1):
            n_losses = self.n_losses
            try:
                self.refresh()
                return action()
            except (CancelledError, LostError) as error:
                error.__traceback__ = None  # its frames would keep the job's data in a cycle
            except OSError:  # a broken connection, if the scheduler soon misses that worker
                time.sleep(1)
                self.refresh()
                if self.n_losses == n_losses:
                    raise
        self.refresh()
        return action()


class Placed:
    """One recomputable future for each shard, kept at that shard's home."""

    def __init__(self, cluster: Cluster, futures: Sequence[Future]) -> None:
        self._cluster, self._futures = cluster, list(futures)
        self._homes = [cluster.home(shard) for shard in range(len(futures))]

    def futures(self) -> list[Future]:
        """Return the futures, spread anew if the workers have changed."""
        for shard, future in enumerate(self._futures):
            if (home := self._cluster.home(shard)) != self._homes[shard]:
                self._futures[shard] = self._cluster.submit(shard, same, future)
                self._homes[shard] = home
        return self._futures


@contextlib.contextmanager
def _explaining_deaths() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise ChildProcessError(
            f"every worker that ran the task {error.task} died; if their memory ran out, raise"
            " their limit or write the events in smaller parts"
        ) from error


def same(value: T) -> T:
    return value


def _memory_limit(dask_worker: Any) -> int | None:
    return dask_worker.memory_manager.memory_limit
