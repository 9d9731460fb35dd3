"""Where shipped files are, and how output reaches the disk whole or not at all."""

import glob
import os
import platform
import re
import shutil
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import get_ident
from urllib.parse import quote

from sgpnn_cli.errors import InputError

_PART = re.compile(r"\.(?P<process>\d+)\.\d+\.(?:(?P<machine>[0-9a-f]{8})\.)?part\.")  # the start of a temporary name
_ABANDONED_AFTER = 24 * 3600  # seconds: longer than any write takes, or than two machines' clocks differ


def shipped(relative: str) -> Path:
    """A path under `data/`, `experiments/` or `results/reference/`, in a checkout or in an installed wheel."""
    package = Path(__file__).parent
    in_wheel = package / "_shipped"
    return (in_wheel if in_wheel.is_dir() else package.parent) / relative


def safe_name(name: str) -> str:
    """A user's text as one file name: no separators, no leading dot, and different names stay different."""
    quoted = quote(name, safe="")
    return "%2E" + quoted[1:] if quoted.startswith(".") else quoted


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    """Raise if `output` is one of the command's inputs, under any name."""
    for source in inputs:
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output} is an input of this command, and would be overwritten. Choose another --out.")


@contextmanager
def replacing(path: Path, tidy: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write to. It becomes `path` only if the block ends without an error.

    The content is on the disk before the new name is, so a power cut leaves the old file or the new one. With `tidy`,
    what killed processes left of the same file is removed first.
    """
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # a pipe or a device, such as /dev/stdout, must not be replaced
        return
    target = path.resolve() if path.is_symlink() else path
    temporary = target.with_name(f".{os.getpid()}.{get_ident()}.{_machine()}.part.{target.name}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if tidy:
            clear_parts(target.parent, glob.escape(target.name))
        yield temporary
        sync(temporary)
        temporary.replace(target)
        sync(target.parent)
    except BaseException as error:
        _remove(temporary)
        if isinstance(error, OSError) and error.filename in (None, str(temporary)):
            error.filename = str(path)
            del error.filename2
        raise


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    is_folder = path.is_dir()
    with suppress(OSError) if is_folder else nullcontext():  # Windows and some network file systems sync no folder
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # there, `fsync` leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def clear_parts(folder: Path, pattern: str = "*") -> None:
    """Remove the temporary files of `replacing` whose writer is gone."""
    for part in folder.glob(f".*.part.{pattern}"):
        with suppress(OSError):  # its writer may just have finished
            if _is_abandoned(part):
                _remove(part)


def _is_abandoned(part: Path) -> bool:
    """Whether the file's process has ended or, where that cannot be known, nobody has written to it for a day."""
    name = _PART.match(part.name)
    if not name:
        return False
    if name["machine"] == _machine() and sys.platform != "win32":  # there, `os.kill` would end the process
        return not _is_running(int(name["process"]))
    return time.time() - part.stat().st_mtime > _ABANDONED_AFTER


def _machine() -> str:
    """A short mark of this machine. On a shared disk, a process number means nothing to the others."""
    return f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def write_text(path: Path, text: str, tidy: bool = True) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path, tidy) as temporary:
        temporary.write_bytes(text.encode())


def require_writable(path: Path) -> None:
    """Raise now, instead of after a long fit, if `path` cannot be written."""
    if not path.exists() or path.is_file():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
