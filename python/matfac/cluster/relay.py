"""Tasks that run side by side and hand values to each other, without the scheduler.

Each task owns one value that the driver sent to its worker, and is addressed by that value's key.
It stops once the key is gone. So releasing the keys ends all the tasks, whether the driver does
that after an error or Ctrl-C, or the scheduler does it for a driver that died.

A task that waits holds none of its worker's threads, so jobs cannot block each other.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from distributed import get_worker, secede
from distributed.protocol import to_serialize

from matfac.cluster.cargo import run_task
from matfac.cluster.machines import LOOK_EVERY, LostError

T = TypeVar("T")


class Address(NamedTuple):
    worker: str
    key: str


class Relay:
    """One worker's end. It lives on the worker's event loop, as Dask's store of data does."""

    def __init__(self, worker: Any) -> None:
        self._worker, self._threads = worker, asyncio.Semaphore(worker.state.nthreads)
        self._boxes: WeakValueDictionary[Any, asyncio.Queue[Any]] = WeakValueDictionary()

    async def exchange(self, own: Address, number: int, value: T, to: Address) -> T:
        """Give a value away, and return the one given to `own` under the same number."""
        box = self._box(own.key, number)
        giving = asyncio.ensure_future(self._give(to, number, value))
        taking = asyncio.ensure_future(_take(box))
        try:
            return (await asyncio.gather(giving, taking))[1]
        finally:
            giving.cancel()
            taking.cancel()

    async def update(self, key: str, function: Callable[..., T], *other_keys: str) -> T:
        """Call a function on the values of these keys, in a thread. It may change the first.

        They are out of the store only that long, so the worker can spill them at other times.
        """
        async with self._threads:
            values = [self._stored(each) for each in (key, *other_keys)]
            loop, pool = asyncio.get_running_loop(), self._worker.executor
            result = await loop.run_in_executor(pool, run_task, function, *values)
            self._require(key)
            self._worker.data[key] = values[0]  # a copy on disk would be out of date
            return result

    async def while_stored(self, key: str, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        try:
            while not task.done():
                self._require(key)
                await asyncio.wait([task], timeout=LOOK_EVERY)
            return task.result()
        finally:
            task.cancel()

    async def accept(self, key: str, number: int, value: Any) -> bool:
        """Hold a value until its task takes it, so that none is left behind if that never comes."""
        box = self._box(key, number)
        box.put_nowait(value)
        try:
            await self.while_stored(key, box.join())
        except LostError:
            return False
        return True

    async def _give(self, to: Address, number: int, value: Any) -> None:
        if to.worker == self._worker.address:
            is_taken = await self.accept(to.key, number, value)
        else:
            message = {"key": to.key, "number": number, "value": to_serialize(value)}
            try:
                is_taken = await self._worker.rpc(to.worker).matfac_accept(**message)
            except OSError as error:
                raise LostError(f"{self._worker.address} cannot reach {to.worker}") from error
        if not is_taken:
            raise LostError(f"{to.worker} no longer has {to.key}")

    def _box(self, key: str, number: int) -> asyncio.Queue[Any]:
        return self._boxes.setdefault((key, number), asyncio.Queue())

    def _stored(self, key: str) -> Any:
        self._require(key)
        return self._worker.data[key]

    def _require(self, key: str) -> None:
        if key not in self._worker.data:
            raise LostError(f"{self._worker.address} no longer has {key}")


async def _take(box: asyncio.Queue[T]) -> T:
    value = await box.get()
    box.task_done()
    return value


def open_relay(*awaited: Any) -> None:
    """Let this task's worker accept values, over the connections that Dask already serves."""
    worker = get_worker()
    worker.handlers["matfac_accept"] = worker.extensions.setdefault("matfac", Relay(worker)).accept


def run_on_relay(key: str, work: Callable[[Relay], Awaitable[T]]) -> T:
    """Run the rest of this task on the worker's event loop, for as long as it has `key`."""
    worker = get_worker()
    if (relay := worker.extensions.get("matfac")) is None:
        raise LostError(f"{worker.address} was restarted")
    secede()
    guarded = relay.while_stored(key, work(relay))
    return asyncio.run_coroutine_threadsafe(guarded, worker.loop.asyncio_loop).result()
