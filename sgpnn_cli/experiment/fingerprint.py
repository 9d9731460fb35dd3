"""A hash of the code that computes a job, so that a stored result is never reused after that code changed."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any
from uuid import uuid4

import sgpnn_cli
from sgpnn_cli.models.core import Core
from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.own_code import INSTALLED

# These only choose, check or store. A job knows its data by content, and does not import the code that read it.
_IRRELEVANT = re.compile(
    r"__main__|pydantic|sgpnn_cli(\.(errors|files|training\.own_code|stored|models\.(registry|saving))(\..*)?)?"
)
_distributions = cache(metadata.packages_distributions)


def fingerprint(learner: Learner) -> str:
    """Covers the job runner, the estimator's module, all that they import, and the versions of installed libraries."""
    paths: list[str] = []
    if issubclass(learner.estimator_class, Core) and hasattr(learner.estimator_class, "member"):
        # An ensemble finds its base method by name, so no import leads to it.
        paths.append(type(learner.build((2,), 0).member()).__module__)
    if learner.template is not None:
        paths += _modules([learner.params, learner.template])
    elif learner.foreign:
        paths += [learner.name.replace(":", "."), *_modules(learner.params)]
    return _fingerprint(learner.estimator_class, tuple(sorted(set(paths))))


def forget() -> None:
    """Look at the files again: a notebook edits and reloads its modules between runs."""
    for cached in (_fingerprint, _home, _all_sources):
        cached.cache_clear()


def template_name(estimator: Any) -> str:
    """A hash of an estimator object: its parameters, and the code of classes that exist only in this process."""
    from joblib.externals.loky.backend.reduction import dumps

    try:
        return hashlib.sha256(dumps(estimator)).hexdigest()
    except Exception:  # it can still run in this process, but no stored result is known to be its own
        return uuid4().hex


def _modules(value: Any) -> Iterator[str]:
    """Where the estimators and functions inside a parameter's value come from."""
    if isinstance(value, dict) and isinstance(value.get("estimator"), str):
        yield value["estimator"].replace(":", ".")
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield type(value).__module__
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _modules(inner)
    elif callable(value):
        yield getattr(value, "__module__", None) or ""


@cache
def _fingerprint(estimator: type, paths: tuple[str, ...]) -> str:
    return hashlib.sha256(repr(sorted(covered(estimator, paths).items())).encode()).hexdigest()


def covered(estimator: type, paths: tuple[str, ...] = ()) -> dict[str, str]:
    """The modules behind a job, each with its hash or its version. `paths` name further code of the user's."""
    found = {"class": f"{estimator.__module__}.{estimator.__name__}"}
    waiting = ["sgpnn_cli.experiment.jobs", *(base.__module__ for base in estimator.__mro__)]
    waiting += [parent for path in paths for parent in _with_parents(path)]
    users_packages = {path.partition(".")[0] for path in paths} - {"sklearn"}
    while waiting:
        name = waiting.pop()
        top, _, rest = name.partition(".")
        if top == "sgpnn_cli" and rest[:1].isupper() and hasattr(sgpnn_cli, rest):  # a class that is exported lazily
            name = getattr(sgpnn_cli, rest).__module__
        if name in found or _IRRELEVANT.fullmatch(name) or top in sys.stdlib_module_names or not (home := _home(top)):
            continue
        if top != "sgpnn_cli" and any(home.is_relative_to(folder) for folder in INSTALLED):
            # A user's package may be reinstalled with new code under the same version.
            found[top] = _version(top) + (_all_sources(home) if top in users_packages else "")
        elif file := _file(home, name):
            found[name], imported = _parsed(file, name, file.stat().st_mtime_ns)
            waiting += imported
    return found


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


@cache
def _home(top: str) -> Path | None:
    """The folder of a top-level package, or the file of a top-level module."""
    try:
        spec = find_spec(top)
    except ValueError:
        return None
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).resolve() if place else None


def _file(home: Path, name: str) -> Path | None:
    inner = home.joinpath(*name.split(".")[1:])
    return next((file for file in (inner, inner / "__init__.py", inner.with_suffix(".py")) if file.is_file()), None)


@cache
def _version(top: str) -> str:
    try:
        return metadata.version({"sklearn": "scikit-learn"}.get(top, top))
    except metadata.PackageNotFoundError:
        return ",".join(sorted(map(metadata.version, _distributions().get(top, []))))


@cache
def _all_sources(home: Path) -> str:
    files = sorted(home.rglob("*.py")) if home.is_dir() else [home]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


@cache
def _parsed(file: Path, name: str, changed: int) -> tuple[str, list[str]]:
    """A hash of a module that ignores comments, docstrings and layout, and the names of all that it may import."""
    if file.suffix != ".py":
        return hashlib.sha256(file.read_bytes()).hexdigest(), []
    tree = ast.parse(file.read_bytes())
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    imported: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [parent for alias in node.names for parent in _with_parents(alias.name)]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            imported += [module, *(f"{module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imported
