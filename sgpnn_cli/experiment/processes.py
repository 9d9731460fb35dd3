"""Worker processes on this machine. This module imports no numerical library, so that `ONE_THREAD` can be set first."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from typing import Any

from sgpnn_cli.garbage_collection import collect_less

# A job is one core, and sums in one order.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


class WorkerProcess:
    """One worker. It has an executor to itself, so that its death is known to be its own job's and stops no other."""

    def __init__(self) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.holds: set[str] = set()  # the digests of the datasets that it was sent
        self._lifeline = Pipe(duplex=False)
        self._executor = ProcessPoolExecutor(1, initializer=_start, initargs=(self._lifeline[0],), env=ONE_THREAD)
        self._last: Future | None = None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        with _new_processes_ignore_ctrl_c():
            self._last = future = self._executor.submit(function, *arguments)
        return future

    def close(self) -> None:
        self._executor.shutdown(kill_workers=self._last is None or not self._last.done())
        for end in self._lifeline:
            end.close()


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
