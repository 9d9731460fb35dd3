"""Users' own code: finding it by its import path, and saying where it failed."""

import site
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

from sgpnn_cli.errors import InputError, suggest

INSTALLED = [Path(folder).resolve() for folder in (*site.getsitepackages(), site.getusersitepackages())]
_OURS_OR_PYTHONS = [Path(__file__).resolve().parents[1], Path(sysconfig.get_path("stdlib")).resolve()]


def is_import_path(name: str) -> bool:
    return "." in name or ":" in name


@contextmanager
def importable(folders: Iterable[Path]) -> Iterator[None]:
    """Let imports find modules in these folders too, for the time of the block."""
    added = [str(folder.resolve()) for folder in folders]
    sys.path.extend(added)
    try:
        yield
    finally:
        for folder in added:
            with suppress(ValueError):
                del sys.path[-1 - sys.path[::-1].index(folder)]


def imported(path: str, what: str) -> Any:
    """What `package.name` or `package:name` stands for. `what` it should be goes into the errors."""
    module_name, _, name = path.replace(":", ".").rpartition(".")
    if not module_name:
        raise InputError(f"The {what} '{path}' needs its module in front, as in my_package.{path}.")
    try:
        if module_name not in sys.modules:
            invalidate_caches()  # a notebook may have written the file just now
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(f"The {what} '{path}' cannot be imported: {cause_of(error)}") from None
    if not hasattr(module, name):
        known = [known for known, value in vars(module).items() if callable(value)]
        raise InputError(f"The module '{module_name}' has no '{name}'. {suggest(name, known)}")
    return getattr(module, name)


def cause_of(error: BaseException, package: str = "sgpnn_cli") -> str:
    """An exception on one line, with the last place in the user's code: files that are not installed, or `package`."""
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:1000]
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, top = frame.f_code.co_filename, frame.f_globals.get("__name__", "").partition(".")[0]
        is_file = Path(file).is_absolute() or top == "__main__"  # Cython and frozen modules name no real file
        theirs = is_file and not any(map(Path(file).resolve().is_relative_to, INSTALLED + _OURS_OR_PYTHONS))
        if top != "sgpnn_cli" and (theirs or top == package):
            return f"{cause} ({file}, line {line})"
    return cause
