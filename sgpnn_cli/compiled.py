"""The one way in which this package compiles a function with numba, and the only file that reaches past its public API.

numba has no public way to survive a damaged cache, or to turn reference counting off. So pyproject.toml bounds its
version, and tests/test_compiled.py checks each assumption made here.
"""

import hashlib
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, event

_njit: Any = numba.njit  # typed so that a compiled function keeps its own signature
F = TypeVar("F", bound=Callable[..., Any])

# Every fast-math flag but the two that assume there is no NaN or infinity: NaN marks unranked labels.
_FAST = {"reassoc", "contract", "arcp", "nsz", "afn"}
_CACHE_LINE = 64


def kernel(function: F, **more: bool) -> F:
    """Compile `function` on first use, without the GIL, and cache the result on disk.

    numba caches beside the source, or in the user's cache folder where that is read-only. Where neither can be
    written, each process compiles anew. The cache notices changes to the function's own file, and to the files whose
    compiled functions that file imports by name. A kernel returns no tuple of arrays, which would turn Ctrl-C into a
    SystemError.
    """
    dispatcher = _njit(nogil=True, fastmath=_FAST, error_model="numpy", no_cfunc_wrapper=True, **more)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        with suppress(RuntimeError):  # no folder can be written
            dispatcher._cache = _Cache(function)
        dispatcher.compile = _interrupts_held()(dispatcher.compile)
    return dispatcher


def inline(function: F) -> F:
    """A helper whose code is copied into each caller. With few callers, it compiles sooner than a `lean_step`."""
    return _njit(inline="always", fastmath=_FAST, error_model="numpy")(function)


def lean_kernel(function: F) -> F:
    """A `kernel` that allocates nothing, so it counts no references and passes tuples of arrays on for free."""
    return kernel(function, _nrt=False)


def lean_step(function: F) -> F:
    """A part of a `lean_kernel`: compiled once, and merged into each caller."""
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _njit(fastmath=_FAST, error_model="numpy", **options)(function)


def aligned_zeros(*shape: int) -> np.ndarray:
    """float32 zeros that start on a cache line, so that no vector lies across two."""
    spare = np.zeros(prod(shape) + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + prod(shape)].reshape(shape)


class CompileClock(event.Listener):
    """The wall and CPU `seconds` during which any thread compiled a kernel, or loaded one from the cache."""

    def __init__(self) -> None:
        self.seconds = self.cpu_seconds = 0.0
        self._depth = 0

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            self._started = time.perf_counter(), time.process_time()

    def on_end(self, _: event.Event) -> None:
        if self._depth == 1:
            self.seconds += time.perf_counter() - self._started[0]
            self.cpu_seconds += time.process_time() - self._started[1]
        self._depth = max(self._depth - 1, 0)


@contextmanager
def compile_clock() -> Iterator[CompileClock]:
    """Measure the part of a block that only a process's first call pays for."""
    with event.install_listener("numba:compiler_lock", CompileClock()) as clock:
        yield clock


class _Cache(caching.FunctionCache):
    """numba's cache, but what cannot be read is compiled again, and what cannot be written is not kept."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _sources_hash(function.__module__)  # numba's covers one file, or only its date

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            return self._forget()

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:
            self._forget()  # the index is written first, and would point at older code

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()


@cache
def _sources_hash(module: str) -> str:
    """A hash of this file, and of those that define the compiled functions in `module`, directly or not."""
    found, waiting = {__name__}, [module]
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            values = list(vars(sys.modules[name]).values())
            waiting += [value.__wrapped__.__module__ for value in values if _is_compiled(value)]
    files = (Path(sys.modules[name].__file__ or "") for name in sorted(found))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _is_compiled(value: Any) -> bool:
    return type(value).__module__.startswith("numba.") and hasattr(value, "__wrapped__")


class _HeldSignals(event.Listener):
    """Signals that wait for the start of the compiler's next pass, where an exception does no harm."""

    def __init__(self) -> None:
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self.handlers = {number: handler for number, handler in handlers.items() if callable(handler)}
        self.waiting: list[Any] = []

    def deliver(self) -> None:
        while self.waiting and threading.current_thread() is threading.main_thread():
            number = self.waiting.pop()
            self.handlers[number](number, None)

    def on_start(self, _: event.Event) -> None:
        self.deliver()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Keep Ctrl-C out of LLVM's callbacks and destructors, where it is lost with a traceback or ends in a crash."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held = _HeldSignals()
    try:
        for number in held.handlers:
            signal.signal(number, lambda number, _: held.waiting.append(number))
        with event.install_listener("numba:run_pass", held):
            yield
    finally:
        for number, handler in held.handlers.items():
            signal.signal(number, handler)
        held.deliver()
