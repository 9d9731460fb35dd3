"""PrefLib's files of ballots (.soc, .soi, .toc, .toi): named candidates, then a count and an ordering on each line."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.column import Declared
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.header import Header
from sgpnn_cli.tables.rows import Row, RowsTable
from sgpnn_cli.tables.source import text_blocks
from sgpnn_cli.tables.suffixes import PREFLIB, is_path, unpacked_name
from sgpnn_cli.tables.table import Table
from sgpnn_cli.tables.text import fold_name, shown, tidy

ORDERING, COUNT = "ordering", "count"

_NAME = re.compile(r"#\s*ALTERNATIVE NAME\s+(\d+)\s*:(.*)")
_VOTERS = re.compile(r"#\s*NUMBER VOTERS\s*:\s*(\d{1,15})")
_PLACE = r"(?:\d+|\{(?:\d+(?:,\d+)*+)?\})"  # 3, or the tie {1,2}
_BALLOT = re.compile(rf"(\d{{1,15}}):({_PLACE}(?:,{_PLACE})*+)?")


def is_preflib(source: Any) -> bool:
    return is_path(source) and unpacked_name(Path(source)).suffix.lower() in PREFLIB


def read_preflib(path: Path, encoding: str | None) -> tuple[Table, list[str]]:
    """A table of the orderings, as lists, with their counts; and the candidates."""
    with ExitStack() as stack:
        text = "".join(text_blocks(path, encoding or "utf-8", [], stack))
    lines = [" ".join(line.split()) for line in text.split("\n")]
    candidates = _candidates(lines)
    if not candidates:
        raise InputError(
            f"{path} has no lines such as '# ALTERNATIVE NAME 1: Ada', as PrefLib's files have since 2022."
        )
    numbered = {number: line for number, line in enumerate(lines, start=1) if line and not line.startswith("#")}
    ballots = [Row(number, _ballot(line, candidates, f"{path}, line {number}")) for number, line in numbered.items()]
    total = sum(ballot.values[1] for ballot in ballots)
    voters = next((int(found[1]) for line in lines if (found := _VOTERS.fullmatch(line))), None)
    if not ballots or voters not in (None, total):
        expected = f", but its header says {voters:,}" if voters else ""
        raise InputError(f"{path} has {total:,} ballots{expected}. It may be cut off.")
    header, declared = Header.of([ORDERING, COUNT]), {0: Declared(verbatim=True)}  # a candidate may be called NA
    return RowsTable(str(path), header, iter(ballots), Dialect(), declared=declared), list(candidates.values())


def _candidates(lines: Sequence[str]) -> dict[str, str]:
    """Each candidate's name under its number. Candidates of the same name get their numbers added."""
    names = {found[1]: tidy(found[2]) or found[1] for line in lines if (found := _NAME.fullmatch(line))}
    counts = Counter(map(fold_name, names.values()))
    return {number: name if counts[fold_name(name)] == 1 else f"{name} ({number})" for number, name in names.items()}


def _ballot(line: str, candidates: dict[str, str], where: str) -> tuple[list[list[str]], int]:
    """The candidates in each place, best first, and how many voters cast this ballot."""
    ballot = _BALLOT.fullmatch(re.sub(r" ?([:,{}]) ?", r"\1", line))
    places = [re.findall(r"\d+", place) for place in re.findall(_PLACE, ballot[2] or "")] if ballot else []
    named = [number for place in places for number in place]
    if not ballot or len(candidates.keys() & named) < len(named):
        problem = "is not a count and an ordering of the file's candidates, each once, such as 12: 3,{1,2}."
        raise InputError(f"{where}: {shown(line)} {problem}")
    return [[candidates[number] for number in place] for place in places], int(ballot[1])
