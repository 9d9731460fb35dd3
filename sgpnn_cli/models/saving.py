"""Model files: a zip of `model.json` and NumPy arrays. Opening one runs no code from it.

A model is a tree of dataclasses. It is written as their fields and read back by their type annotations, so a file names
no class and no module. docs/formats.md describes the file.
"""

import json
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np

from sgpnn_cli import __version__
from sgpnn_cli.errors import InputError
from sgpnn_cli.files import replacing
from sgpnn_cli.models.contract import State
from sgpnn_cli.models.registry import METHODS, state_class

FORMAT_VERSION = 4
MAX_UNPACKED_BYTES = 16 << 30
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError, OSError)


def save(path: Path, model: Any) -> None:
    """Write a dataclass whole or not at all. The same model gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    manifest = {"format": FORMAT_VERSION, "sgpnn": __version__, "model": _encode(model, "model", arrays)}
    with replacing(path) as temporary, ZipFile(temporary, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("model.json", "w", force_zip64=True) as member:
            member.write(json.dumps(manifest).encode())
        for name, array in arrays.items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


class Archive:
    """An open model file."""

    def __init__(self, members: ZipFile) -> None:
        self._members = members
        self.manifest = json.loads(members.read("model.json"))

    def array(self, name: str) -> np.ndarray:
        with self._members.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # the checksum is verified at the end of the member
        return array

    def _state_of(self, method: str) -> Any:
        if method not in METHODS:
            raise InputError(f"{self._members.filename} holds the method '{method}', which this sgpnn lacks. Upgrade.")
        return state_class(method)

    def decode(self, value: Any, hint: Any, state: Any = None) -> Any:
        """A part of the manifest as the type `hint`. A `State` is that of the `method` which the nearest record names.

        A migration may have put an array itself in the place of its name.
        """
        if hint is Any or isinstance(value, np.ndarray):
            return value
        options = [
            concrete for option in alternatives(hint) for concrete in alternatives(state if option is State else option)
        ]
        matching = [option for option in options if _holds(option, value)]
        if not matching:
            raise TypeError(f"{str(value)[:40]} is no {getattr(hint, '__name__', hint)}")
        hint = matching[0]
        kind, inner = get_origin(hint) or hint, get_args(hint)
        if kind is np.ndarray:
            return self.array(value["array"])
        if is_record(kind):
            known = stored_fields(kind).items()
            if "method" in stored_fields(kind):
                state = self._state_of(value["method"])
            return kind(
                **{name: self.decode(value[name], item_hint, state) for name, item_hint in known if name in value}
            )
        if kind is dict:
            return {key: self.decode(item, inner[1], state) for key, item in value.items()}
        if kind is tuple and inner[-1] is not Ellipsis:
            return tuple(self.decode(item, item_hint, state) for item, item_hint in zip(value, inner, strict=True))
        if kind in (list, tuple):
            if inner[0] is str and all(isinstance(item, str) for item in value):
                return kind(value)
            return kind(self.decode(item, inner[0], state) for item in value)
        return kind(value) if kind in (float, bool) else value


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """Whatever goes wrong in the block is reported as damage to the file."""
    with path.open("rb") as file:
        try:
            members = ZipFile(file)
            if sum(member.file_size for member in members.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB.")
            archive = Archive(members)
            if (version := archive.manifest["format"]) > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer sgpnn (model format {version}). Upgrade.")
            yield archive
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{path} is not an sgpnn model, or is damaged or cut short ({error}).") from None


def is_record(kind: Any) -> bool:
    """Whether a class is a dataclass or a named tuple."""
    return isinstance(kind, type) and (is_dataclass(kind) or hasattr(kind, "_fields"))


@cache
def stored_fields(record: Any) -> dict[str, Any]:
    """The type of each field that the file holds."""
    hints = get_type_hints(record)
    names = [field.name for field in fields(record) if field.init] if is_dataclass(record) else record._fields
    return {name: hints[name] for name in names}


def alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def tag_of(record: Any) -> str | None:
    """What tells a dataclass from the others of a union: its class variable `kind`."""
    return None if "kind" in stored_fields(record) else getattr(record, "kind", None)


def _holds(hint: Any, value: Any) -> bool:
    kind = get_origin(hint) or hint
    is_array = isinstance(value, dict) and list(value) == ["array"] and isinstance(value["array"], str)
    if kind is np.ndarray:
        return is_array
    if is_record(kind):
        return isinstance(value, dict) and not is_array and (tag_of(kind) is None or tag_of(kind) == value.get("kind"))
    if kind is Literal:
        return value in get_args(hint)
    if kind is float:
        return isinstance(value, int | float) or value in ("inf", "-inf", "nan")
    if kind not in (NoneType, bool, int, str, list, tuple, dict):
        raise TypeError(f"a model file cannot hold a {hint}")
    return isinstance(value, list if kind is tuple else kind)


def _encode(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        member = f"{len(arrays)}-{name}.npy"
        arrays[member] = value
        return {"array": member}
    kind: Any = type(value)
    if is_record(kind):
        encoded = {field: _encode(getattr(value, field), field, arrays) for field in stored_fields(kind)}
        return encoded if tag_of(kind) is None else {"kind": tag_of(kind), **encoded}
    if isinstance(value, list | tuple):
        return [_encode(item, name, arrays) for item in value]
    if isinstance(value, dict):
        return {key: _encode(item, name, arrays) for key, item in value.items()}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no such numbers
    if value is None or isinstance(value, int | float | str):
        return value
    raise TypeError(f"A {kind.__name__} cannot be saved without pickle.")
