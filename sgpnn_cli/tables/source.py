"""A text file or a workbook as a stream of delimited text."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import IO, Any

import numpy as np

from sgpnn_cli.errors import InputError, missing_extra
from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.limits import MAX_LINE, check_unpacked

BLOCK = 1 << 22  # characters that are read and parsed at a time
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}

_ENCODINGS = {"utf_16": "UTF-16", "cp1252": "Windows-1252"}
_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": None}
_UNSUPPORTED = {".numbers", ".feather", ".json", ".jsonl", ".zst"}


@dataclass
class Source:
    """Blocks of whole lines. Other formats are rewritten as CSV in which each row keeps its line number."""

    name: str
    blocks: Iterator[str]
    notes: list[str]
    delimiter: str | None = None  # known where the text was rewritten
    declared: dict[int, Declared] = field(default_factory=dict)
    weight: str | None = None


def unpacked_name(path: Path) -> Path:
    """`survey.csv` for `survey.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _PACKED else path


def formats_extra(module: str, package: str, suffix: str) -> Any:
    """A library of the `formats` extra."""
    try:
        return import_module(module)
    except ImportError:
        raise missing_extra(f"Reading a {suffix} file", "formats", package) from None


@contextmanager
def readable(path: Path, what: str) -> Iterator[None]:
    """The libraries let through whatever their parsers raise for a damaged file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path} is not a readable {what} ({error}). Save it again, or as CSV.") from None


@contextmanager
def open_source(path: Path, suffix: str, dialect: Dialect, wanted: Sequence[str], legacy: bool) -> Iterator[Source]:
    """Open a file by its extension. The `wanted` column names choose among the sheets of a workbook."""
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as CSV or xlsx.")
    notes: list[str] = []
    with ExitStack() as stack:
        if suffix in WORKBOOKS:
            from sgpnn_cli.tables.workbooks import sheet_as_csv

            yield Source(*sheet_as_csv(path, suffix, dialect, wanted, legacy, notes, stack), notes, ",")
            return
        blocks = _blocks(path, dialect.encoding, legacy, notes, stack)
        if suffix in (".arff", ".xarff"):
            from sgpnn_cli.tables.arff import WEIGHT, arff_as_csv, declared_of

            attributes, blocks = arff_as_csv(blocks, str(path), weights=True, legacy=legacy)
            yield Source(str(path), blocks, notes, ",", dict(enumerate(map(declared_of, attributes))), WEIGHT)
        else:
            yield Source(str(path), blocks, notes)


def _open_bytes(path: Path, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return stack.enter_context(_PACKED.get(path.suffix.lower(), open)(path, "rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members):,} files. Unpack it, and give the one with the table.")
    return stack.enter_context(archive.open(members[0]))


def _encoding(stream: IO[bytes]) -> str | None:
    """Valid UTF-8 is UTF-8. Left to choose, charset-normalizer may prefer `âˆ’1` to `−1`."""
    head = stream.read(BLOCK)
    stream.seek(0)
    with suppress(UnicodeError):
        codecs.getincrementaldecoder("utf_8")().decode(head, final=len(head) < BLOCK)
        return "utf_8"
    from charset_normalizer import from_bytes

    best = from_bytes(head, cp_isolation=list(_ENCODINGS)).best()
    return best.encoding if best else None


def _decoded(path: Path, encoding: str | None, legacy: bool, notes: list[str], stack: ExitStack) -> IO[str]:
    stream = _open_bytes(path, stack)
    if path.suffix.lower() in _PACKED:
        check_unpacked(stream.seek, path)
        stream.seek(0)
    if encoding is None:
        encoding = _encoding(stream) or ("cp1252" if legacy else None)
        if encoding is None:
            raise InputError(
                f"{path} is not UTF-8 text, and its encoding is unclear. Give --encoding, such as cp1252 (Western), "
                "cp1250 (Central European), cp1251 (Cyrillic), cp1253 (Greek), gbk or shift_jis, or save it as UTF-8."
            )
        if name := _ENCODINGS.get(encoding):
            notes.append(f"read as {name}; if letters look wrong, give --encoding")
    elif encoding.lower().replace("-", "").replace("_", "") not in ("utf8", "utf8sig"):
        notes.append(f"read as {encoding}")
    try:
        return stack.enter_context(io.TextIOWrapper(stream, encoding))
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Examples: utf-8, cp1252, cp1251, shift_jis.") from None


def _blocks(path: Path, encoding: str | None, legacy: bool, notes: list[str], stack: ExitStack) -> Iterator[str]:
    line = 1
    try:
        stream = _decoded(path, encoding, legacy, notes, stack)
        while block := stream.read(BLOCK):
            block = (block.removeprefix("\ufeff") if line == 1 else block) + stream.readline(MAX_LINE)
            if "\0" in block:
                line += block.count("\n", 0, block.index("\0"))
                raise InputError(
                    f"{path}, line {line}: a zero byte. The file is damaged, is not a text table, "
                    "or needs --encoding utf-16-le."
                )
            line += int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == 10))  # faster than `str.count`
            if len(block) - block.rfind("\n") > MAX_LINE:
                raise InputError(f"{path}, line {line}: longer than the limit of {MAX_LINE:,} characters.")
            yield block if block.endswith("\n") else block + "\n"
    except UnicodeError as error:
        raise InputError(
            f"{path}, line {line} or later: this is not {getattr(error, 'encoding', encoding)} text. "
            "If it is text at all, give its encoding, such as --encoding cp1252, or save it as UTF-8."
        ) from None
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
