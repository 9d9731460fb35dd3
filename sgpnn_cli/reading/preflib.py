"""PrefLib's files of ballots (.soc, .soi, .toc, .toi): named candidates, then a count and an ordering on each line."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.text import fold_name, shown, tidy

ORDERING, COUNT = "ordering", "count"

_NAME = re.compile(r"#\s*ALTERNATIVE NAME\s+(\d+)\s*:(.*)")
_VOTERS = re.compile(r"#\s*NUMBER VOTERS\s*:\s*(\d{1,15})")
_PLACE = r"(?:\d+|\{(?:\d+(?:,\d+)*+)?\})"
_BALLOT = re.compile(rf"(\d{{1,15}}):({_PLACE}(?:,{_PLACE})*+)?")


def is_preflib(path: Path) -> bool:
    return path.suffix.lower() in (".soc", ".soi", ".toc", ".toi")


def read_preflib(path: Path, encoding: str | None) -> tuple[pd.DataFrame, list[str]]:
    """A table of the orderings with their counts, and the candidates."""
    try:
        lines = [" ".join(line.split()) for line in path.read_text(encoding or "utf-8-sig").split("\n")]
    except (OSError, UnicodeError, LookupError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    names = {
        found[1]: tidy(re.sub("[\0\1]", " ", found[2])) or found[1]
        for line in lines
        if (found := _NAME.fullmatch(line))
    }
    if not names:
        raise InputError(
            f"{path} has no lines such as '# ALTERNATIVE NAME 1: Ada', as PrefLib's files have since 2022."
        )
    spelt = Counter(map(fold_name, names.values()))
    names = {number: name if spelt[fold_name(name)] == 1 else f"{name} ({number})" for number, name in names.items()}
    ballots = []
    for number, line in enumerate(lines, start=1):
        if not line or line.startswith("#"):
            continue
        ballot = _BALLOT.fullmatch(re.sub(r" ?([:,{}]) ?", r"\1", line))
        places = [re.findall(r"\d+", place) for place in re.findall(_PLACE, ballot[2] or "")] if ballot else []
        named = [candidate for place in places for candidate in place]
        if not ballot or len(names.keys() & named) < len(named):
            problem = "is not a count and an ordering of the file's candidates, each once, such as 12: 3,{1,2}."
            raise InputError(f"{path}, line {number}: {shown(line)} {problem}")
        ballots.append((" > ".join(" = ".join(map(names.__getitem__, p)) for p in places if p), int(ballot[1])))
    table = pd.DataFrame(ballots, columns=[ORDERING, COUNT])
    voters = next((int(found[1]) for line in lines if (found := _VOTERS.fullmatch(line))), None)
    if not ballots or voters not in (None, table[COUNT].sum()):
        expected = f", but its header says {voters:,}" if voters else ""
        raise InputError(f"{path} has {int(table[COUNT].sum()):,} ballots{expected}. It may be cut off.")
    return table, list(names.values())
