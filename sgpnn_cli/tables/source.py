"""A file of any supported format as a stream of delimited text."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.arff import Attribute, arff_as_csv
from sgpnn_cli.tables.limits import MAX_LINE, check_unpacked
from sgpnn_cli.tables.options import FileOptions

BLOCK = 1 << 22  # characters that are read and parsed at a time

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits counts
_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": None}
_UNSUPPORTED = {".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".feather", ".json", ".jsonl", ".sav", ".dta", ".zst"}


@dataclass
class Source:
    """Blocks of whole lines. Other formats are rewritten as CSV in which each row keeps its line number."""

    name: str
    blocks: Iterator[str]
    delimiter: str | None = None  # known where the text was rewritten
    attributes: list[Attribute] = field(default_factory=list)


def unpacked_name(path: Path) -> Path:
    """`survey.csv` for `survey.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in _PACKED else path


@contextmanager
def open_source(path: Path, options: FileOptions, wanted: Sequence[str]) -> Iterator[Source]:
    """Open a file by its extension. The `wanted` column names choose among the sheets of a workbook."""
    if not path.is_file():
        raise InputError(f"{path} is not a regular file." if path.exists() else f"{path} does not exist.")
    suffix = unpacked_name(path).suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files cannot be read. Save the table as CSV or xlsx.")
    with ExitStack() as stack:
        if suffix in (".xlsx", ".xlsm"):
            from sgpnn_cli.tables.excel import sheet_as_csv

            yield Source(*sheet_as_csv(path, options, wanted, stack), ",")
            return
        if options.sheet:
            raise InputError(f"--sheet is for xlsx files, and {path} is not one.")
        blocks = _blocks(path, options.encoding, stack)
        if suffix in (".arff", ".xarff"):
            attributes, blocks = arff_as_csv(blocks, str(path))
            yield Source(str(path), blocks, ",", attributes)
        else:
            yield Source(str(path), blocks)


def _open_bytes(path: Path, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return stack.enter_context(_PACKED.get(path.suffix.lower(), open)(path, "rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members):,} files. Unpack it, and give the one with the table.")
    return stack.enter_context(archive.open(members[0]))


def _decoded(path: Path, encoding: str | None, stack: ExitStack) -> IO[str]:
    stream = _open_bytes(path, stack)
    if path.suffix.lower() in _PACKED:
        check_unpacked(stream.seek, path)
        stream.seek(0)
    if encoding is None:
        head = stream.read(BLOCK)
        stream.seek(0)
        if len(head) == BLOCK:
            head = head[: (head.rfind(b"\n") + 1) & ~1]  # whole characters, in UTF-16 too
        fitting = from_bytes(head, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
        encoding = min((match.encoding for match in fitting), key=_ENCODINGS.index, default="utf_8")
    try:
        return stack.enter_context(io.TextIOWrapper(stream, encoding))
    except LookupError:
        raise InputError(f"--encoding {encoding} is unknown. Examples: utf-8, cp1252, cp1251, shift_jis.") from None


def _blocks(path: Path, encoding: str | None, stack: ExitStack) -> Iterator[str]:
    line = 1
    try:
        stream = _decoded(path, encoding, stack)
        while block := stream.read(BLOCK):
            block = (block.removeprefix("\ufeff") if line == 1 else block) + stream.readline(MAX_LINE)
            if "\0" in block:
                line += block.count("\n", 0, block.index("\0"))
                raise InputError(
                    f"{path}, line {line}: a zero byte. The file is damaged, is not a text table, "
                    "or needs --encoding utf-16-le."
                )
            line += block.count("\n")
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
