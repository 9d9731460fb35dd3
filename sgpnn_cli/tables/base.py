"""What every table has, whether it comes from text or from a data frame: named columns, and rows to be read once."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

import numpy as np

from sgpnn_cli.errors import InputError, suggest
from sgpnn_cli.tables.column import Cells, Column, Conventions, Declared, first
from sgpnn_cli.tables.dialect import Dialect, Names, split_names
from sgpnn_cli.tables.header import Header, Rows, glob_columns, glob_matches, is_glob
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from sgpnn_cli.tables.numbers import Evidence, may_be_boxes
from sgpnn_cli.tables.text import EMPTY, ORDINALS, fold_name, shown, tidy

Columns = dict[str, Column]

_TOTAL = re.compile(
    rb'[\s",;|]*((?:(?:grand|overall|column|weighted) )?(?:totals?|sums?|means?|medians?|averages?|avg\.?)'
    rb'(?:[ _](?:rank|ranking|score|rating|value|yield|place|position)s?)?):?[ "]*[\t,;|]',
    re.IGNORECASE,
)
_STATISTIC = re.compile(rb'[\s",;|]*(?:s\.?d\.?|st[a-z. ]*dev[a-z.]*|std|min|max|count|n):?[ "]*[\t,;|]', re.IGNORECASE)


class Table:
    """A header, and rows that can be read once.

    Attributes
    ----------
    file, header_line : for messages. A data frame's header has no line.
    names : a name for each column.
    has_row_numbers : whether the first column has no name. It is not in `names`, but can be read as `""`.
    items : for a column under a question of a second header row, what a label in it is called.
    export_fields : the columns that a survey tool added. They are no features.
    categorical, rankings : the columns that the file declares as categories, and as rankings of some labels.
    weight : the name under which the rows' own weights can be read, if the format has any. It is not in `names`.
    notes, empty_rows : what a user should hear of, and how many rows were passed over. Both grow as rows are read.
    """

    conventions: Conventions

    def __init__(
        self,
        file: str,
        header: Header,
        header_line: int,
        sample: Rows,
        declared: Mapping[int, Declared],
        weight: str | None = None,
    ) -> None:
        self.file, self.header_line, self.weight = file, header_line, weight
        self.where = f"{file}, line {header_line}" if header_line else file
        self.notes: list[str] = []
        self.empty_rows = 0
        self.has_row_numbers = not header.headings[0].name  # as pandas and R write them
        named = [(heading, i) for i, heading in enumerate(header.headings) if heading.name]
        check_limit(len(named), MAX_COLUMNS, file, "columns")
        self._header, self._sample = header, sample
        self._positions = {heading.name: i for heading, i in named}
        self._positions |= {"": 0} if self.has_row_numbers else {}
        self._declared = {name: declared.get(i, Declared()) for name, i in self._positions.items()}
        self._repeated = {name for name, count in Counter(header.names).items() if name and count > 1}
        self._headings = {heading.name: heading for heading, _ in named if heading.name != weight}
        self.names = list(self._headings)
        self.items = {name: heading.item for name, heading in self._headings.items() if heading.item}
        self.export_fields = {name for name, heading in self._headings.items() if heading.export}
        self.categorical = {name for name, own in self._declared.items() if own.category}
        self.rankings = {name: list(own.ranking) for name, own in self._declared.items() if own.ranking}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_text: dict[str, list[str]] = defaultdict(list)
        for name, heading in self._headings.items():
            self._by_name[fold_name(name)].append(name)
            for text in {fold_name(text) for text in (heading.item, heading.text) if text}:
                self._by_text[text].append(name)

    def lookup(self, name: str) -> str | None:
        """The column of that name, or else of that item or text, in whatever letter case and spacing."""
        if tidy(name) in self._headings:
            return tidy(name)
        found = self._by_name.get(fold_name(name)) or self._by_text.get(fold_name(name), [])
        if len(found) > 1:
            fix = "Rename one." if fold_name(name) in self._by_name else "Give one of those names, or a glob."
            raise InputError(f"{self.file}: {shown(name)} could be {' or '.join(map(shown, found[:5]))}. {fix}")
        return found[0] if found else None

    def find(self, names: Names | None, option: str, taken: Collection[str] = ()) -> list[str]:
        """The columns that an option's names, questions and globs stand for. Globs pass over those that are `taken`."""
        found = []
        whole = isinstance(names, str) and (self.lookup(names) or self._asked(names))
        for name in [str(names)] if whole else split_names(names):
            column = self.lookup(name)
            matches = [column] if column else self._asked(name) or self._globbed(name, taken)
            if not matches:
                raise InputError(
                    f"{self.where}: the header has no column {shown(name)} for {option}. "
                    + suggest(name, [*self.names, *self.items.values()])
                )
            found += matches
        return found

    def _asked(self, question: str) -> list[str]:
        folded = fold_name(question)
        return [name for name in self.items if fold_name(self._headings[name].question) == folded != ""]

    def _globbed(self, pattern: str, taken: Collection[str]) -> list[str]:
        if not is_glob(pattern):
            return []
        free = [name for name in self.names if name not in taken]
        matches = glob_columns(free, pattern) or [
            name for name in free if any(text and glob_matches(text, pattern) for text in self._headings[name][1:4])
        ]
        # Qualtrics puts the display order and the text of `Other` beside a question's own columns.
        own = [n for n in matches if n not in self.export_fields and not (self.export_fields and n.endswith("_TEXT"))]
        matches = own or matches
        return sorted(matches, key=_numbers_in) if all(map(_numbers_in, matches)) else matches

    def peek(self) -> Columns:
        """The first rows, as text. They can still be read afterwards."""
        cells = list(zip_longest(*self._sample, fillvalue=""))
        lines, conventions = np.arange(len(self._sample)), replace(self.conventions, day_first_in={})
        cells += [("",) * len(lines)] * (len(self._header.names) - len(cells))
        return {
            name: Column(name, np.array(cells[i], object), lines, conventions, self._declared[name])
            for name, i in self._positions.items()
            if name != self.weight
        }

    def blocks(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[Columns]:
        """Some columns, a block of rows at a time. Those in `as_text` keep their cells as typed."""
        for lines, block in self._named_blocks(names, as_text):
            yield {name: self._column(name, [block[name]], lines) for name in names}

    def read(self, names: Sequence[str], as_text: Collection[str]) -> Columns:
        """`blocks`, put together."""
        parts: dict[str, list[Cells]] = {name: [] for name in names}
        lines: list[np.ndarray] = []
        for own, block in self._named_blocks(names, as_text):
            for name, cells in block.items():
                parts[name].append(cells)
            lines.append(own)
            check_limit(sum(map(len, lines)) * len(names), MAX_CELLS, self.file, "cells or more")
        all_lines = np.concatenate(lines)
        return {name: self._column(name, parts.pop(name), all_lines) for name in list(parts)}

    def _column(self, name: str, parts: list[Cells], lines: np.ndarray) -> Column:
        return Column.of(name, parts, lines, self.conventions, self._declared[name])

    def _named_blocks(
        self, names: Sequence[str], as_text: Collection[str]
    ) -> Iterator[tuple[np.ndarray, dict[str, Cells]]]:
        for name in self._repeated.intersection(names):
            raise InputError(f"{self.where}: two columns are called {shown(name)}. Rename one.")
        positions = {name: self._positions[name] for name in names}
        texts = {i for name, i in positions.items() if name in as_text or self._declared[name].verbatim}
        for lines, cells in self._blocks(list(positions.values()) or [0], texts):
            for position in self._unnamed(max(cells) + 1):
                self._refuse_stray(Column.of("", [cells[position]], lines, self.conventions, Declared()), position)
            yield lines, {name: cells[i] for name, i in positions.items()}

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[tuple[np.ndarray, dict[int, Cells]]]:
        """Each block's line numbers, and its cells at the `positions` and in columns without a name."""
        raise NotImplementedError

    def _unnamed(self, width: int) -> list[int]:
        names = self._header.names
        return [i for i in range(1, width) if i >= len(names) or not names[i]]

    def _refuse_stray(self, column: Column, position: int) -> None:
        codes, texts = column.distinct
        if texts:
            raise InputError(
                f"{self.file}, {column.place(first(codes == 0))}, column {position + 1}: {shown(texts[0])} has no "
                "name in the header. Name the column, or delete it."
            )

    def _refuse_total(self, text: bytes, ends: np.ndarray, lines: np.ndarray) -> None:
        """Look at the last rows, which are given as delimited text."""
        starts, last = np.r_[0, ends], len(ends) - 1
        while last and _STATISTIC.match(text, starts[last], ends[last]):  # these words alone could be data
            last -= 1
        total = _TOTAL.match(text, starts[last], ends[last])
        if total and last and total[1].lower() not in text[: starts[last]].lower():
            raise InputError(
                f"{self.file}, {self.conventions.row} {lines[last]}: {shown(total[1].decode())} looks like a summary "
                f"of the rows above. Delete the {self.conventions.row}, or move it up if it is data."
            )


def find_conventions(file: str, sample: Rows, dialect: Dialect, delimiter: str = ",") -> Conventions:
    """How a table writes numbers and dates, from the options or else from its first rows."""
    given = dialect.decimal_mark
    columns = [[cell.strip() for cell in column] for column in zip_longest(*(() if given else sample), fillvalue="")]
    numbers = [c for c in columns if not may_be_boxes([cell for cell in c if cell not in EMPTY], delimiter == ",")]
    share = 50_000 // max(len(columns), 1) + 1
    evidence = Evidence(chain.from_iterable(islice(column, share) for column in numbers))
    # Without semicolons, a decimal comma is too rare to make 1.234 in another column 1234.
    too_little = evidence.mark == "," and evidence.doubtful["."] and delimiter != ";"
    commas = evidence.sure[","] + bool(len(numbers) < len(columns) and evidence.doubtful["."])
    mark = given or (None if too_little else evidence.mark)
    return Conventions(
        file,
        parsed_mark=mark or ".",
        decimal_mark=mark,
        mark_is_given=bool(given),
        point_is_usual=delimiter != ";" and commas <= evidence.sure["."],
        comma_may_list=delimiter == ",",
        parentheses=dialect.parentheses,
        day_first=dialect.dates and dialect.dates == "day-first",
    )


def _numbers_in(name: str) -> list[float]:
    """What puts choice columns in order: `choice 2` or `second choice`."""
    found = re.findall(rf"\d+|\b(?:{'|'.join(ORDINALS)})", fold_name(name))
    return [ORDINALS.index(word) + 1 if word in ORDINALS else float(word) for word in found]
