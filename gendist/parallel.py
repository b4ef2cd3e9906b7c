"""Spreading work over the cores. Compiled TensorFlow and NumPy release the interpreter, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 16)
_worker = threading.local()


def each(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """`function` of each item, in order. The caller only waits, so Ctrl-C reaches it at once.

    A call from inside another one runs its items in turn, because the cores are already busy.
    """
    if hasattr(_worker, "abandoned"):
        return [_unless_abandoned(function, item) for item in items]
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(CORES, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    try:
        futures = [pool.submit(function, item) for item in items]
        for future in futures:
            while not wait([future], timeout=0.1).done:  # An endless wait can sleep through a signal.
                pass
            future.result()
        return [future.result() for future in futures]
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def stop_if_abandoned() -> None:
    """End this piece of work if nobody is waiting for it any more."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def _unless_abandoned(function: Callable[[Item], Value], item: Item) -> Value:
    stop_if_abandoned()
    return function(item)
