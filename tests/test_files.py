import os
import subprocess
import sys

from sgpnn_cli.files import write_text


def test_the_content_is_on_the_disk_before_the_name(tmp_path, monkeypatch):
    named = []
    monkeypatch.setattr(os, "fsync", lambda _: named.append((tmp_path / "a").exists()))
    write_text(tmp_path / "a", "text")
    assert named == [False, True]


def test_the_part_file_of_a_dead_process_is_cleared(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as dead:
        pass
    for process in (dead.pid, os.getppid()):
        (tmp_path / f".{process}.part.a[1]").touch()
    write_text(tmp_path / "a[1]", "text")
    assert {path.name for path in tmp_path.iterdir()} == {"a[1]", f".{os.getppid()}.part.a[1]"}
