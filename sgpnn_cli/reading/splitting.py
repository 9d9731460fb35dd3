"""Where the text of an ordering splits into names.

Where the labels are known, whole names are matched first, and what stands between them is a separator. Otherwise the
separator is the sign that explains the cells best. Either way the cells come back as one text, a cell to a line, with
`BEFORE` or `TIED` between the names. Splitting that at once keeps a million different orderings out of Python loops.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import product

from sgpnn_cli.errors import suggest
from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.text import EMPTY, fold_name, plain, shown, tidy

BEFORE, TIED = "\0", "\1"
BREAK = "␤"  # stands for a line break inside a cell
NO_CHOICE = frozenset(  # as ballots have it
    around.format(word)
    for word in (
        "skipped",
        "no selection",
        *map("".join, product(("under", "over"), ("", " ", "-"), ("vote", "voted"))),
    )
    for around in ("{}", "${}", "({})", "[{}]")
)

_SAMPLE = 1000  # distinct cells
_SIGNS = frozenset(">=<;|,{}[]~≻＞→∼＝")
_ARROW = re.compile(r"[≻＞→]|(?<=\w) ?[-=]>")
_TIE = re.compile(r"[∼＝]|(?<=\w) ?~")
_BRACES = re.compile(r"\{([^{}\n]*)\}")
_WORST_FIRST = re.compile(r"\w ?[<≺] ?[^\W\d]|\d ?[<≺] ?\d")
_VALUED = re.compile(r"(?:[^\W\d][^=:;,>]*[=:] ?\d+(?:[;,|] ?|$)){2,}+")
_IN_DOUBT = "may put the best label first or last. Write it best first, as a > b = c."


def by_signs(column: Column) -> tuple[str, str]:
    """A column of orderings whose labels are not known, and the sign that separates them, if any."""
    joined = "\n".join(column.distinct[1])
    if joined and all(map(_VALUED.fullmatch, column.distinct[1][:_SAMPLE])):
        raise column.cell_error(0, "gives each label a number. Put each in its own column, for --ranks or --scores.")
    if "{" in joined:
        joined = _BRACES.sub(lambda tied: re.sub("[,;|]", "=", tied[1]), joined)
    signed = joined
    if not joined.isascii() or "->" in joined or "=>" in joined or "~" in joined:
        joined = _TIE.sub("=", joined)
        signed = _ARROW.sub(">", joined)
    sample = [_unwrapped(text).casefold() for text in signed.split("\n", _SAMPLE)[:_SAMPLE]]
    separator = _list_separator(sample)
    if ">" in signed and not (separator and 1 < _count_names(sample, separator) < _count_names(sample, ">")):
        return signed.replace(">", BEFORE).replace("=", TIED), ">"
    if separator:
        joined = "\n".join(_unwrapped(text).strip(f" {separator}") for text in joined.split("\n"))
        return re.sub(r"(?<![<>])=", TIED, joined).replace(separator, BEFORE), separator
    if found := _WORST_FIRST.search(joined):
        raise column.cell_error(joined.count("\n", 0, found.start()), _IN_DOUBT)
    return joined.replace("=", TIED), ""


def _unwrapped(text: str) -> str:
    """A list as Python or JSON writes it, without its brackets and quotes."""
    is_list = text.startswith("[") and text.endswith("]")
    return re.sub(r"(?<!\w)['\"]|['\"](?!\w)", "", text[1:-1]) if is_list else text


def _count_names(texts: Sequence[str], separator: str) -> int:
    return len({name.strip() for text in texts for name in text.replace("=", separator).split(separator)} - {""})


def _list_separator(texts: Sequence[str]) -> str:
    """What separates the labels in a list such as `tea; coffee; juice`."""
    for separator in f";|{BREAK},":
        lists = [[part.strip() for part in text.split(separator)] for text in texts]
        later = {part for parts in lists for part in parts[1:]}
        # In `Smith, Ann` the comma is part of a label: what comes first in one cell never comes later in another.
        if later and (len(lists) == 1 or max(map(len, lists)) > 2 or later & {parts[0] for parts in lists}):
            return separator
    return ""


def as_choices(column: Column, names: Collection[str]) -> str:
    """A choice column whose labels are not known. A cell holds several if one of them is among the folded `names`."""

    def marked(text: str) -> str:
        parts = re.split(f"[|;>{BREAK}]", text)
        if len(parts) > 1 and any(fold_name(part) in names for part in parts):
            text = re.sub(f"[|;{BREAK}]+", TIED, text.strip("|; ")).replace(">", BEFORE)
        return re.sub(r"(?<![<>])=", TIED, text)

    return "\n".join(map(marked, column.distinct[1]))


def are_plain(known: Sequence[str]) -> bool:
    """Whether no sign can be part of a label, so that splitting at signs cannot cut one in two."""
    return all(map(_SIGNS.isdisjoint, known))


def by_names(column: Column, known: Sequence[str], passed_over: Collection[str], alone: bool, keep_case: bool) -> str:
    """A column whose labels are known. In a column that is not `alone`, but one choice, names tie."""
    names = sorted(
        {plain(tidy(name)) for name in (*known, *passed_over, *EMPTY - {"", *"?-–—"})}, key=len, reverse=True
    )
    run_together = all(len(name) == 1 for name in known)  # a>bd>c
    pattern = re.compile(
        "({})".format("|".join(_whole(name, run_together) for name in names if name)), 0 if keep_case else re.IGNORECASE
    )
    cells = [pattern.split(plain(_unwrapped(text))) for text in column.distinct[1]]  # gap, name, gap, ..., gap
    words = Counter(word for parts in cells for word in {_words(gap) for gap in parts[2:-1:2]})
    several = sum(len(parts) > 3 for parts in cells)
    joiners = {"", *(word for word, count in words.items() if 2 * count > several > 1)}  # `tea then coffee`
    gaps = {gap for parts in cells for gap in parts[2:-1:2]}
    has_arrows = any(map(_is_arrow, gaps))
    # Beside arrows in one cell, as in `a, b > c`, a weaker sign can only be a tie.
    mixed = has_arrows and any(len(set(map(_is_arrow, _open_gaps(parts)))) > 1 for parts in cells)

    def sign(gap: str, depth: int) -> str:
        if _is_arrow(gap):
            return BEFORE
        tied = depth > 0 or not alone or mixed or re.search("[=~∼]", gap) or (gap in ("", "/") and len(gaps) > 1)
        return TIED if tied else BEFORE

    lines = []
    for index, parts in enumerate(cells):
        line, depth = [], 0
        for place, gap in enumerate(parts[::2]):
            is_inside = 0 < place < len(parts) // 2
            word = _words(re.sub(rf"(?<!\w){place + 1}[.):]", "", gap))  # `1. tea 2. coffee`
            if word and not (is_inside and word in joiners and not re.search(r"[>=;,|].*\w.*[>=;,|]|\d", gap)):
                problem = f"holds {shown(word)}, which is not one of the labels. {suggest(word, known)}"
                raise column.cell_error(index, problem)
            if is_inside and re.search("[<≺←]", gap):
                raise column.cell_error(index, _IN_DOUBT)
            depth -= sum(map(gap.count, "})]"))
            line += [sign(gap, depth)] * is_inside + parts[2 * place + 1 : 2 * place + 2]
            is_whole = place == 0 and "(" in gap and not any(")" in inner for inner in parts[2:-1:2])
            depth = max(depth, 0) + sum(map(gap.count, "{[" if is_whole else "{[("))
        lines.append("".join(line) or "NA")
    return "\n".join(lines)


def _whole(name: str, run_together: bool) -> str:
    """A pattern for a name that does not match inside a longer word or number."""
    body = f"[ _{BREAK}]+".join(map(re.escape, re.split("[ _]+", name)))
    if run_together and len(name) == 1:
        return body
    start, end = (character.isascii() and character.isalnum() for character in (name[0], name[-1]))
    return "(?<![A-Za-z0-9])" * start + body + "(?![A-Za-z0-9])" * end


def _words(gap: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", gap))


def _is_arrow(gap: str) -> bool:
    return any(sign in gap for sign in ">≻→")


def _open_gaps(parts: Sequence[str]) -> list[str]:
    """The gaps between a cell's names that do not say by themselves that they are ties."""
    is_grouped = any(bracket in gap for gap in parts[::2] for bracket in "{[(")
    return [] if is_grouped else [gap for gap in parts[2:-1:2] if gap and not re.search("[=~∼/]", gap)]
