"""Worker processes on this machine. This module imports nothing heavy, so that they can start early."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from multiprocessing import Pipe
from typing import Any

from sgpnn_cli.collector import collect_less

# A job is one core, and sums in one order.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_MOST_EARLY = 8  # more start when there are jobs for them


class Process:
    """One worker. It has an executor to itself, so that its death is known to be its own job's and stops no other."""

    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.holds: set[str] = set()  # the digests of the datasets that it was sent
        self._lifeline = Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(1, initializer=_start, initargs=(self._lifeline[0],), env=ONE_THREAD)
        self.last: Future = self.submit(_import_libraries)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        with _new_processes_ignore_ctrl_c():
            self.last = self._executor.submit(function, *arguments)
        return self.last

    def close(self) -> None:
        self._executor.shutdown(kill_workers=not self.last.done())
        for end in self._lifeline:
            end.close()


STARTED: ContextVar[list[Process]] = ContextVar("started")


@contextmanager
def started_early(jobs: int) -> Iterator[None]:
    """Let workers import their libraries while this process imports its own and loads the data."""
    count = core_count(jobs) if jobs != 1 else 1
    started: list[Process] = []
    outside = STARTED.set(started) if count > 1 and STARTED.get(None) is None else None
    try:
        if outside:
            started.extend(Process() for _ in range(min(count, _MOST_EARLY)))
        yield
    finally:
        while started:
            started.pop().close()
        if outside:
            STARTED.reset(outside)


def core_count(jobs: int) -> int:
    """`jobs`, or below 1 every core that this process may use."""
    from joblib import cpu_count

    return jobs if jobs > 0 else cpu_count()


def _start(lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command stops its workers itself
    collect_less()
    sys.stdout = sys.stderr  # standard output is for tables
    threading.Thread(target=_leave_with, args=(lifeline,), daemon=True).start()


def _leave_with(lifeline: Any) -> None:
    """A command that was killed cannot stop its workers. But on every system, its end of a pipe closes."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


def _import_libraries() -> None:
    for module in ("sgpnn_cli.experiment.workers", "sgpnn_cli.compiled"):
        import_module(module)


@contextmanager
def _new_processes_ignore_ctrl_c() -> Iterator[None]:
    """A Ctrl-C reaches workers that are still importing, and each would print a traceback. They inherit the mask."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    resource_tracker.ensure_running()  # starting these would clear the mask
    loky_tracker.ensure_running()
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
