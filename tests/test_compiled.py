"""What compiled.py promises, and so what it assumes of numba's private parts."""

import errno
import importlib
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core import caching, event

from sgpnn_cli import compiled

HELPER = "from sgpnn_cli.compiled import inline\n@inline\ndef step(x):\n    return x + {}\n"
CALLER = "from sgpnn_cli.compiled import kernel\nfrom a_step import step\n@kernel\ndef run(x):\n    return step(x)\n"


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Gives a kernel that calls a helper in another file, as a new process would find it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "a_kernel.py").write_text(CALLER)

    def load(increment=1):
        (tmp_path / "a_step.py").write_text(HELPER.format(increment))
        for name in ("a_kernel", "a_step"):
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        compiled._sources_hash.cache_clear()
        return importlib.import_module("a_kernel").run

    return load


def test_the_cache_is_used_until_an_imported_helper_changes(fresh):
    assert fresh()(1) == 2
    again = fresh()
    assert again(1) == 2 and again.stats.cache_hits
    assert fresh(increment=5)(1) == 6


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:40], lambda data: bytes(len(data))])
def test_a_damaged_cache_is_rebuilt(fresh, suffix, damage):
    run = fresh()
    run(1)
    (file,) = Path(run.stats.cache_path).glob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert fresh()(1) == 2
    mended = fresh()
    assert mended(1) == 2 and mended.stats.cache_hits


def test_a_full_disk_only_loses_the_cache(fresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(caching.IndexDataCacheFile, "_save_data", full)
    run = fresh()
    assert run(1) == 2
    assert not list(Path(run.stats.cache_path).glob("*.nbi"))


def test_ctrl_c_waits_until_llvm_is_left(fresh):
    class Interrupt(event.Listener):
        survived = False

        def on_start(self, _):
            if not self.survived:
                signal.raise_signal(signal.SIGINT)
                self.survived = True

        def on_end(self, _):
            pass

    run, before = fresh(), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), event.install_listener("numba:llvm_lock", Interrupt()) as listener:
            run(1)
        assert listener.survived and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert run(1) == 2


def test_the_clock_counts_compiling_and_loading_but_not_running(fresh):
    for run in (fresh(), fresh()):
        with compiled.compile_clock() as first:
            run(1)
        with compiled.compile_clock() as second:
            run(1)
        assert first.seconds > 0 == second.seconds


def test_a_lean_step_counts_no_references():
    @compiled.lean_step
    def allocate(count):
        return np.zeros(count)

    with pytest.raises(Exception, match="Only accept returning of array passed"):
        allocate.compile("(int64,)")


def test_aligned_zeros_start_on_a_cache_line():
    assert all(compiled.aligned_zeros(size, 3).ctypes.data % 64 == 0 for size in range(1, 20))
