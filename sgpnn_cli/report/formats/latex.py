"""LaTeX with booktabs tables: a complete document, or one table as a float to `\\input`."""

import re
import unicodedata
from collections.abc import Iterable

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
_PREAMBLE = r"""\documentclass[10pt,a4paper]{article}
\ifdefined\Umathchar\usepackage{fontspec}\else\usepackage[T1]{fontenc}\IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}\fi
\usepackage[margin=16mm,bottom=24mm]{geometry}
\usepackage{array,booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\tabcolsep}{4pt}
\raggedright
\begin{document}"""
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
    """Columns of long text wrap, and share the room that the others leave."""
    widths = table.widths()
    long = [not c.numeric and width > _LONGEST_NAME for c, width in zip(table.columns, widths, strict=True)]
    room = _WIDTH - sum(width for width, wraps in zip(widths, long, strict=True) if not wraps)
    share = min(0.4, max(0.12, 0.9 * room / _WIDTH / max(1, sum(long))))
    wrapping = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    sides = ["r" if column.numeric else "l" for column in table.columns]
    return "".join(wrapping if wraps else side for side, wraps in zip(sides, long, strict=True))


def _tabulars(table: ReportTable) -> list[str]:
    """A tabular for each page of rows. One that is still too wide is scaled."""
    rows = [_row([_cell(cell) for cell in row]) for row in table.rows]
    if table.totals:
        rows[-table.totals] = "\\midrule\n" + rows[-table.totals]
    opening = [rf"{_FIT}{{\begin{{tabular}}{{@{{}}{_alignment(table)}}}", *_header(table)]
    pages = [rows[start : start + _HEIGHT] for start in range(0, len(rows) or 1, _HEIGHT)]
    return ["\n".join([*opening, *page, r"\bottomrule", r"\end{tabular}}"]) for page in pages]


def _notes(texts: Iterable[str]) -> list[str]:
    return [rf"{{\footnotesize\raggedright {_escape(text)}\par}}" for text in texts]


def _table(table: ReportTable) -> str:
    lines = []
    for tabular in _tabulars(table):
        lines += [
            r"\medskip\begin{minipage}{\linewidth}\raggedright\footnotesize",
            rf"{{\small\bfseries {_escape(table.caption)}\par}}\smallskip",
            tabular,
            r"\end{minipage}\par",
        ]
    return "\n".join([*lines, *_notes(table.notes)])


def _with_macro(text: str) -> str:
    return f"{_GLYPH}\n{text}" if r"\sgpnnchar" in text else text


def fragment(document: Document, name: str, table: ReportTable) -> str:
    """One table as a float with the label `tab:<name>`. A table too large for one float goes on in further ones."""
    tabulars = [tabular for part in table.split(_WIDTH) for tabular in _tabulars(part)]
    warnings = "".join(rf". \textbf{{{_escape(text)}}}" for text in document.warnings)
    lines = []
    for number, tabular in enumerate(tabulars, 1):
        caption, label = _escape(table.caption), name
        if number > 1:
            caption, label = f"{caption} (continued)", f"{name}:{number}"
        caption += warnings
        notes = [r"\par\smallskip", *_notes(table.notes)] if table.notes and number == len(tabulars) else []
        lines += [r"\begin{table}[tbp]", r"\centering", rf"\caption{{{caption}}}", rf"\label{{tab:{label}}}"]
        lines += [r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}", tabular, *notes, r"\end{table}"]
    return "% Needs \\usepackage{array,booktabs,graphicx} and \\usepackage[T1]{fontenc}.\n" + _with_macro(
        "\n".join(lines) + "\n"
    )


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
            return "\n\n".join(map(_table, block.split(_WIDTH)))
    return ""


def render(document: Document) -> str:
    """The document without its pictures."""
    warnings = [rf"\fbox{{\textbf{{{_escape(warning)}}}}}" for warning in document.warnings]
    parts = [rf"\section*{{{_escape(document.title)}}}", *warnings, *map(_block, document.printed())]
    return "\n\n".join([_PREAMBLE, _with_macro("\n\n".join(filter(None, parts))), r"\end{document}"]) + "\n"
