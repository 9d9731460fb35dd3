"""Opening files: text as a stream of whole lines, and the libraries that read other formats."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from sgpnn_cli.errors import InputError, missing_extra
from sgpnn_cli.tables.limits import MAX_LINE, check_unpacked
from sgpnn_cli.tables.suffixes import PACKED

BLOCK = 1 << 22  # characters that are read and parsed at a time

_ENCODINGS = {"utf_16": "UTF-16", "cp1252": "Windows-1252"}
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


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


def _open_bytes(path: Path, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return stack.enter_context(_OPENERS.get(path.suffix.lower(), open)(path, "rb"))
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


def _decoded(path: Path, encoding: str | None, notes: list[str], stack: ExitStack) -> IO[str]:
    stream = _open_bytes(path, stack)
    if path.suffix.lower() in PACKED:
        check_unpacked(stream.seek, path)
        stream.seek(0)
    if encoding is None:
        encoding = _encoding(stream)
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


def text_blocks(path: Path, encoding: str | None, notes: list[str], stack: ExitStack) -> Iterator[str]:
    """A file's text in blocks of whole lines. An encoding other than UTF-8 is named in `notes`."""
    line = 1
    try:
        stream = _decoded(path, encoding, notes, stack)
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
            is_last = len(block) < BLOCK - 1  # its bare line ends are no empty rows
            yield (block.rstrip("\n") if is_last else block.removesuffix("\n")) + "\n"
    except UnicodeError as error:
        raise InputError(
            f"{path}, line {line} or later: this is not {getattr(error, 'encoding', encoding)} text. "
            "If it is text at all, give its encoding, such as --encoding cp1252, or save it as UTF-8."
        ) from None
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
