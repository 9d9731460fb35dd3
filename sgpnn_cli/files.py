"""Where shipped files are, and how output reaches the disk whole or not at all."""

import glob
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import get_ident
from urllib.parse import quote

from sgpnn_cli.errors import InputError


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
    temporary = target.with_name(f".{os.getpid()}.{get_ident()}.part.{target.name}")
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
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def clear_parts(folder: Path, pattern: str = "*") -> None:
    """Remove the temporary files of `replacing` whose process is gone."""
    for part in folder.glob(f".*.part.{pattern}"):
        process = part.name.split(".")[1]
        if process.isdecimal() and not _is_running(int(process)):
            _remove(part)


def _is_running(process: int) -> bool:
    if sys.platform == "win32":
        return False  # there, a file that is being written cannot be removed
    try:
        os.kill(process, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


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
