"""LaTeX with booktabs tables: a complete document, or one table as a float to `\\input`."""

import re
import unicodedata
from collections.abc import Iterator

from sgpnn_cli.report.document import (
    Block,
    Cell,
    Command,
    Document,
    Findings,
    Items,
    Paragraph,
    ReportTable,
    SectionHeading,
    one_line,
)

_WIDTH = 135  # characters of a table that fit on a line
_HEIGHT = 45  # rows that fit on a page of any common document class
_LONGEST_NAME = 40
_WRAPPING = r">{\raggedright\arraybackslash}p{0.3\linewidth}"
_PREAMBLE = r"""\documentclass[10pt,a4paper]{article}
\ifdefined\Umathchar\usepackage{fontspec}\else\usepackage[T1]{fontenc}\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}\fi
\usepackage[margin=16mm,bottom=24mm]{geometry}
\usepackage{array,booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\tabcolsep}{4pt}
\raggedright
\begin{document}"""
_NEEDS = r"% Needs \usepackage{array,booktabs,graphicx} and \usepackage[T1]{fontenc}."
_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"  # shrinks, and never enlarges
# pdflatex stops at a character that its fonts lack, and the Unicode engines drop it. This prints its code point.
_GLYPH = r'\providecommand{\sgpnnchar}[2]{\ifdefined\Umathchar\iffontchar\font"#1 #2\else{[}U+#1]\fi\else{[}U+#1]\fi}'
_SYMBOLS = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # after a line break or \item, these two would start an argument
    "*": "{*}",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "§": r"$^\S$",
    "²": "$^2$",
    "χ": r"$\chi$",
    "…": r"\dots{}",
    "≻": r"$\succ$",
    "≺": r"$\prec$",
    "∼": r"$\sim$",
    "⊥": r"$\bot$",
}
_LATIN = "ßæÆøØœŒłŁđĐðÐþÞıİ‘’“”£€°"


def _character(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    accented = char < "\u0180" and len(parts := unicodedata.normalize("NFD", char)) > 1 and parts[0].isalpha()
    return char if char.isascii() or accented or char in _LATIN else rf"\protect\sgpnnchar{{{ord(char):04X}}}{{{char}}}"


def _escape(text: str) -> str:
    pieces = re.split(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')", unicodedata.normalize("NFC", one_line(text)))
    return "{}".join("".join(map(_character, piece)) for piece in pieces)  # the braces prevent ligatures


def _cell(cell: Cell) -> str:
    text = re.sub(r"^-(?=\d)", "$-$", _escape(cell.text))
    if cell.strong:
        text = rf"\textbf{{{text}}}"
    elif cell.muted:
        text = rf"\textit{{{text}}}"
    if cell.detail:
        text += rf"{{\tiny\,{_escape(cell.detail)}}}"
    if cell.mark:
        text += rf"\rlap{{{_escape(cell.mark)}}}"
    return text


def _row(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"


def _header(table: ReportTable) -> list[str]:
    spans, rules, start = [], [], 1
    for group, size in table.groups():
        spans.append(rf"\multicolumn{{{size}}}{{c}}{{{_escape(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{start}-{start + size - 1}}}")
        start += size
    groups = [_row(spans), "".join(rules)] if spans else []
    return [r"\toprule", *groups, _row([_escape(column.label) for column in table.columns]), r"\midrule"]


def _alignment(table: ReportTable) -> str:
    """Columns of long text wrap."""
    sides = []
    for column, width in zip(table.columns, table.widths(), strict=True):
        text = _WRAPPING if width > _LONGEST_NAME else "l"
        sides.append("r" if column.numeric else text)
    return "".join(sides)


def _tabulars(whole: ReportTable) -> Iterator[str]:
    """A tabular for each part of the columns and each page of rows. One that is still too wide is scaled."""
    for table in whole.split(_WIDTH):
        rows = [_row([_cell(cell) for cell in row]) for row in table.rows]
        if table.totals:
            rows[-table.totals] = "\\midrule\n" + rows[-table.totals]
        opening = [rf"{_FIT}{{\begin{{tabular}}{{@{{}}{_alignment(table)}}}", *_header(table)]
        for start in range(0, len(rows) or 1, _HEIGHT):
            yield "\n".join([*opening, *rows[start : start + _HEIGHT], r"\bottomrule", r"\end{tabular}}\par"])


def _notes(table: ReportTable) -> str:
    return "".join(rf"{{\footnotesize\raggedright {_escape(text)}\par}}" + "\n" for text in table.notes)


def _table(table: ReportTable) -> str:
    """A table in the running text."""
    lines, caption = [], _escape(table.caption)
    for tabular in _tabulars(table):
        lines += [r"\medskip\begin{minipage}{\linewidth}\raggedright\footnotesize"]
        lines += [rf"{{\small\bfseries {caption}\par}}\smallskip", tabular, r"\end{minipage}\par"]
        caption = f"{_escape(table.caption)} (continued)"
    return "\n".join([*lines, _notes(table)])


def _with_macro(text: str) -> str:
    return f"{_GLYPH}\n{text}" if r"\sgpnnchar" in text else text


def fragment(document: Document, name: str, table: ReportTable) -> str:
    """One table as a float with the label `tab:<name>`. A table too large for one float goes on in further ones."""
    warnings = "".join(rf". \textbf{{{_escape(text)}}}" for text in document.warnings)
    lines, caption, label = [], _escape(table.caption), name
    for number, tabular in enumerate(_tabulars(table), 1):
        lines += [r"\begin{table}[tbp]\centering", rf"\caption{{{caption}{warnings}}}", rf"\label{{tab:{label}}}"]
        lines += [r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}", tabular, r"\end{table}"]
        caption, label = f"{_escape(table.caption)} (continued)", f"{name}:{number + 1}"
    lines[-1] = rf"\smallskip{_notes(table)}\end{{table}}"
    return f"{_NEEDS}\n" + _with_macro("\n".join(lines)) + "\n"


def _block(block: Block) -> str:
    match block:
        case SectionHeading(text):
            return rf"\subsection*{{{_escape(text)}}}"
        case Paragraph(text):
            return _escape(text)
        case Items(texts) | Findings(texts):
            return "\n".join([r"\begin{itemize}", *(rf"\item {_escape(text)}" for text in texts), r"\end{itemize}"])
        case Command(text):
            return rf"\texttt{{{_escape(text)}}}"
        case ReportTable():
            return _table(block)
    return ""


def render(document: Document) -> str:
    """The document without its pictures."""
    warnings = [rf"\fbox{{\textbf{{{_escape(warning)}}}}}" for warning in document.warnings]
    parts = [rf"\section*{{{_escape(document.title)}}}", *warnings, *map(_block, document.printed())]
    return "\n\n".join([_PREAMBLE, _with_macro("\n\n".join(filter(None, parts))), r"\end{document}"]) + "\n"
