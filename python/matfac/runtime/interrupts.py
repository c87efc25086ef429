"""Letting Ctrl-C through while NumPy, Arrow or LAPACK is in one long call."""

import contextvars
import functools
import math
import threading
from collections.abc import Callable, Sized
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# A signal wakes no wait on Windows, nor elsewhere if another thread receives it.
_POLL = 0.05


def interruptible(from_size: int) -> Callable[[Function], Function]:
    """Run a function on a thread of its own if an argument has at least `from_size` entries.

    The caller only waits, so Ctrl-C reaches it at once, and the thread finishes unheeded. The
    function must therefore change nothing, and spend its time in calls that release the GIL.
    """

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            is_main = threading.current_thread() is threading.main_thread()
            if not is_main or max(map(_size, (*arguments, *options.values()))) < from_size:
                return function(*arguments, **options)
            from concurrent.futures import ThreadPoolExecutor, wait

            pool, context = ThreadPoolExecutor(1), contextvars.copy_context()
            future = pool.submit(context.run, function, *arguments, **options)
            pool.shutdown(wait=False)
            while not wait([future], _POLL).done:
                pass
            return future.result()

        return cast(Function, call)

    return decorate


def _size(argument: Any) -> int:
    if hasattr(argument, "shape"):
        return math.prod(argument.shape)
    return len(argument) if isinstance(argument, Sized) else 0
