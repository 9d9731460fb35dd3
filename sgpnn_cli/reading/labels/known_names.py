"""Where the text of an ordering splits if the labels are known: whole names are matched, and the rest are gaps."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sgpnn_cli.errors import suggest
from sgpnn_cli.reading.labels.splitting import BEFORE, BREAK, TIED, WHICH_END, unwrapped
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import EMPTY, plain, shown, tidy

_EMPTY_WORDS = {cell for cell in EMPTY if len(cell) > 1}  # `-` and `?` may stand between names
_NOT_IN_WORD = "(?!(?<=[A-Za-z0-9])[A-Za-z0-9])"  # only in ASCII, since other scripts may have no spaces
_STRAY_NAME = re.compile(r"[>=;,|].*\w.*[>=;,|]|\d")  # in a gap: a word between two signs, or a number


class _Cell(NamedTuple):
    """The names in a cell, and the gaps before, between and after them."""

    names: list[str]
    gaps: list[str]

    @property
    def inner_gaps(self) -> list[str]:
        return self.gaps[1:-1]


def split_at_names(
    column: Column, known: Sequence[str], passed_over: Collection[str], is_choice: bool, keep_case: bool
) -> str:
    """The distinct cells, marked as in `splitting`. In a column that `is_choice`, names tie unless `>` parts them."""
    pattern = _names_pattern([*known, *passed_over, *_EMPTY_WORDS], all(len(name) == 1 for name in known), keep_case)
    pieces = (pattern.split(plain(unwrapped(text))) for text in column.texts)
    cells = [_Cell(names=parts[1::2], gaps=parts[::2]) for parts in pieces]
    joining_words = _joining_words(cells)
    gaps = {gap for cell in cells for gap in cell.inner_gaps}
    if is_choice or any(map(_mixes_signs, cells)):
        tying_gaps = gaps
    else:  # `bd` or `b/d` is a tie, unless all names are written so
        tying_gaps = {gap for gap in gaps if re.search("[=~∼]", gap) or (gap in ("", "/") and len(gaps) > 1)}
    lines = []
    for index, cell in enumerate(cells):
        if problem := _gap_problem(cell, joining_words, known):
            raise column.cell_error(index, problem)
        lines.append(_marked(cell, tying_gaps) or "NA")
    return "\n".join(lines)


def _names_pattern(names: Sequence[str], letters_run_together: bool, keep_case: bool) -> re.Pattern[str]:
    """Matches a whole name, the longest first, but not inside a longer word or number."""
    patterns = []
    for name in sorted({plain(tidy(name)) for name in names} - {""}, key=len, reverse=True):
        pattern = f"[ _{BREAK}]+".join(map(re.escape, re.split("[ _]+", name)))
        may_touch_others = letters_run_together and len(name) == 1  # as b and d do in a>bd>c
        patterns.append(pattern if may_touch_others else f"{_NOT_IN_WORD}{pattern}{_NOT_IN_WORD}")
    return re.compile(f"({'|'.join(patterns)})", 0 if keep_case else re.IGNORECASE)


def _joining_words(cells: Sequence[_Cell]) -> set[str]:
    """Words such as `then`, which stand between the names in most of the cells that have several."""
    counts = Counter(word for cell in cells for word in set(map(_words, cell.inner_gaps)))
    with_several = sum(len(cell.names) > 1 for cell in cells)
    return {word for word, count in counts.items() if with_several > 1 and count > with_several / 2}


def _mixes_signs(cell: _Cell) -> bool:
    """Whether a cell has arrows beside weaker signs, which then can only be ties, as the comma in `a, b > c` is."""
    if any(bracket in gap for gap in cell.gaps for bracket in "{[("):
        return False
    signs = [gap for gap in cell.inner_gaps if gap and not re.search("[=~∼/]", gap)]
    return len(set(map(_is_arrow, signs))) > 1


def _gap_problem(cell: _Cell, joining_words: Collection[str], known: Sequence[str]) -> str:
    """What is wrong with the text around a cell's names, or ''."""
    for position, gap in enumerate(cell.gaps):
        is_inner = 0 < position < len(cell.names)
        word = _words(re.sub(rf"(?<!\w){position + 1}[.):]", "", gap))  # without the numbers of `1. tea 2. coffee`
        joins_names = is_inner and word in joining_words and not _STRAY_NAME.search(gap)
        if word and not joins_names:
            return f"holds {shown(word)}, which is not one of the labels. {suggest(word, known)}"
        if is_inner and re.search("[<≺←]", gap):
            return WHICH_END
    return ""


def _marked(cell: _Cell, tying_gaps: Collection[str]) -> str:
    """A cell's names with `BEFORE` or `TIED` between them. Names inside one pair of brackets tie."""
    is_in_parentheses = "(" in cell.gaps[0] and not any(")" in gap for gap in cell.inner_gaps)  # as a whole
    marked, depth = [], 0
    for position, name in enumerate(cell.names):
        gap = cell.gaps[position]
        depth = max(depth - sum(map(gap.count, "})]")), 0)
        if position > 0:
            is_tie = (depth > 0 or gap in tying_gaps) and not _is_arrow(gap)
            marked.append(TIED if is_tie else BEFORE)
        marked.append(name)
        depth += sum(map(gap.count, "{[" if position == 0 and is_in_parentheses else "{[("))
    return "".join(marked)


def _words(gap: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", gap))


def _is_arrow(gap: str) -> bool:
    return any(sign in gap for sign in ">≻→")
