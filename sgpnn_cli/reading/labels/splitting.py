"""Where the text of an ordering splits into names, if the labels are not known: at the signs between them.

The distinct cells come back as one text, a cell to a line, with `BEFORE` or `TIED` between the names. Splitting that at
once keeps a million different orderings out of Python loops.
"""

import re
from collections.abc import Collection, Sequence

from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import fold_name

BEFORE, TIED = "\0", "\1"
BREAK = "␤"  # stands for a line break inside a cell
SIGNS = frozenset(">=<;|,{}[]~≻＞→∼＝")
WHICH_END = "may put the best label first or last. Write it best first, as a > b = c."

_SAMPLE = 1000  # distinct cells that show which separator a column uses
_ARROW = re.compile(r"[≻＞→]|(?<=\w) ?[-=]>")
_TIE = re.compile(r"[∼＝]|(?<=\w) ?~")
_EQUALS = re.compile(r"(?<![<>])=")  # but not that of <= or >=
_BRACES = re.compile(r"\{([^{}\n]*)\}")
_WORST_FIRST = re.compile(r"\w ?[<≺] ?[^\W\d]|\d ?[<≺] ?\d")
_NAMES_WITH_NUMBERS = re.compile(r"(?:[^\W\d][^=:;,>]*[=:] ?\d+(?:[;,|] ?|$)){2,}+")  # a=2; b=1


def split_at_signs(column: Column) -> str:
    """The marked cells of a column of whole orderings: `a > b = c`, or a list such as `a; b; c`."""
    texts = column.texts
    if texts and all(map(_NAMES_WITH_NUMBERS.fullmatch, texts[:_SAMPLE])):
        raise column.cell_error(0, "gives each label a number. Put each in its own column, for --ranks or --scores.")
    text = _BRACES.sub(lambda tied: re.sub("[,;|]", "=", tied[1]), "\n".join(texts))
    with_arrows = text
    if not text.isascii() or "->" in text or "=>" in text or "~" in text:  # quicker than the patterns
        text = _TIE.sub("=", text)
        with_arrows = _ARROW.sub(">", text)
    sample = [unwrapped(cell).casefold() for cell in with_arrows.split("\n", _SAMPLE)[:_SAMPLE]]
    separator = _list_separator(sample)
    # In `Range > 300 km; Low price`, the > is part of a name: splitting at it makes more different names.
    list_fits_better = separator and 1 < _count_names(sample, separator) < _count_names(sample, ">")
    if ">" in with_arrows and not list_fits_better:
        return with_arrows.replace(">", BEFORE).replace("=", TIED)
    if separator:
        text = "\n".join(unwrapped(cell).strip(f" {separator}") for cell in text.split("\n"))
        return _EQUALS.sub(TIED, text).replace(separator, BEFORE)
    if found := _WORST_FIRST.search(text):
        raise column.cell_error(text.count("\n", 0, found.start()), WHICH_END)
    return text.replace("=", TIED)


def split_choices(column: Column, choices: Collection[str]) -> str:
    """The marked cells of one choice column. A cell holds several names if one of them is among the `choices`."""
    cells = []
    for cell in column.texts:
        parts = re.split(f"[|;>{BREAK}]", cell)
        if len(parts) > 1 and any(fold_name(part) in choices for part in parts):
            cell = re.sub(f"[|;{BREAK}]+", TIED, cell.strip("|; ")).replace(">", BEFORE)
        cells.append(_EQUALS.sub(TIED, cell))
    return "\n".join(cells)


def unwrapped(cell: str) -> str:
    """A list as Python or JSON writes it, without its brackets and quotes. Any other cell stays as it is."""
    is_list = cell.startswith("[") and cell.endswith("]")
    return re.sub(r"(?<!\w)['\"]|['\"](?!\w)", "", cell[1:-1]) if is_list else cell


def _count_names(cells: Sequence[str], separator: str) -> int:
    """How many different names the cells hold if they are split at the separator."""
    return len({name.strip() for cell in cells for name in cell.replace("=", separator).split(separator)} - {""})


def _list_separator(cells: Sequence[str]) -> str:
    """What separates the labels in lists such as `tea; coffee; juice`, or '' if the cells are no lists."""
    for separator in f";|{BREAK},":
        lists = [[part.strip() for part in cell.split(separator)] for cell in cells]
        leading = {parts[0] for parts in lists}
        following = {part for parts in lists for part in parts[1:]}
        # In `Smith, Ann` the comma is part of a label: what leads in one cell never follows in another.
        are_two_part_names = len(lists) > 1 and max(map(len, lists)) <= 2 and leading.isdisjoint(following)
        if following and not are_two_part_names:
            return separator
    return ""
