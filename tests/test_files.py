import os
import platform
import subprocess
import sys
from types import SimpleNamespace

import pytest

from sgpnn_cli.files import clear_parts, replacing, write_text


def test_the_content_is_on_the_disk_before_the_name(tmp_path, monkeypatch):
    named = []
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(os, "fsync", lambda _: named.append((tmp_path / "a").exists()))
    write_text(tmp_path / "a", "text")
    assert named == [False, True]


@pytest.fixture
def dead():
    """The number of a process that has ended."""
    with subprocess.Popen([sys.executable, "-c", ""]) as process:
        return process.pid


def part_of(process, target, monkeypatch, machine=None):
    """The temporary file that a process would have left."""
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: process)
        if machine:
            patch.setattr(platform, "node", lambda: machine)
        with replacing(target, tidy=False) as temporary:
            temporary.touch()
    temporary.touch()
    return temporary


@pytest.mark.skipif(sys.platform == "win32", reason="there, only its age shows that a file is abandoned")
def test_the_part_file_of_a_dead_process_is_cleared(tmp_path, monkeypatch, dead):
    parts = [part_of(process, tmp_path / "a[1]", monkeypatch) for process in (dead, os.getppid())]
    write_text(tmp_path / "a[1]", "text")
    assert [part.exists() for part in parts] == [False, True]


@pytest.mark.parametrize(("system", "machine"), [("win32", None), ("linux", "another")])
def test_a_writer_that_cannot_be_seen_keeps_its_file_for_a_day(tmp_path, monkeypatch, dead, system, machine):
    part = part_of(dead, tmp_path / "a", monkeypatch, machine)
    monkeypatch.setattr(sys, "platform", system)
    clear_parts(tmp_path)
    assert part.exists()
    os.utime(part, (0, 0))
    clear_parts(tmp_path)
    assert not part.exists()


def test_macos_is_asked_to_empty_the_drive_s_cache(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda _, code: calls.append(code)))
    monkeypatch.setattr(sys, "platform", "darwin")
    write_text(tmp_path / "a", "text")
    assert calls[0] == 51
