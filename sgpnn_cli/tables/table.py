"""What every table has, whatever its source: named columns, and rows to be read once."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sgpnn_cli.errors import InputError, counted, listed, suggest
from sgpnn_cli.spreadsheet import as_typed
from sgpnn_cli.tables import surveys
from sgpnn_cli.tables.column import NOTHING_DECLARED, Column, Conventions, Declared, concatenated, first
from sgpnn_cli.tables.dialect import Names, split_names
from sgpnn_cli.tables.header import Header, Rows
from sgpnn_cli.tables.headings import glob_columns, glob_matches, in_numbered_order, is_glob
from sgpnn_cli.tables.limits import MAX_CELLS, MAX_COLUMNS, check_limit
from sgpnn_cli.tables.special_cells import emptied
from sgpnn_cli.tables.text import fold_name, shown, tidy

Columns = dict[str, Column]


class Block(NamedTuple):
    """Some rows: the line that each starts in, and their cells by the column's position."""

    lines: np.ndarray
    cells: dict[int, np.ndarray]


class Table:
    """A header, and rows that can be read once. A source implements `_sample` and `_blocks`.

    Attributes
    ----------
    file, where : how messages name the table, and its header.
    path : the file, or None for a table in memory.
    names : a name for each column.
    has_row_numbers : whether the first column has no name. It is not in `names`, but can be read as `""`.
    items : for a column under a question of a second header row, what a label in it is called.
    export_fields : the columns that a survey tool added. They are no features.
    rankings : the columns that the file declares as rankings, with their labels.
    weight : the name under which the rows' own weights can be read, if the format has any. It is not in `names`.
    notes, empty_rows : what a user should hear of, and how many rows were passed over. Both grow as rows are read.
    """

    path: Path | None = None
    empty_rows = 0
    keeps_trials = False  # whether the previews, tests and spam of a survey are read as rows

    def __init__(
        self,
        header: Header,
        conventions: Conventions,
        header_line: int | None = None,
        declared: Mapping[int, Declared] | None = None,
        weight: str | None = None,
    ) -> None:
        self.conventions, self.file, self.weight = conventions, conventions.file, weight
        self.where = f"{self.file}, line {header_line}" if header_line else self.file
        self.notes: list[str] = []
        self._all_names = header.names
        check_limit(len(self._all_names) - self._all_names.count(""), MAX_COLUMNS, self.file, "columns")
        self._positions = {name: position for position, name in enumerate(self._all_names) if name}
        self.has_row_numbers = not self._all_names[0]  # as pandas and R write them
        if self.has_row_numbers:
            self._positions[""] = 0
        self._headings = {heading.name: heading for heading in header.headings if heading.name not in ("", weight)}
        self.names = list(self._headings)
        self.items = {name: heading.item for name, heading in self._headings.items() if heading.item}
        self.export_fields = {name for name, heading in self._headings.items() if heading.export}
        if header.last > header.first and not self.export_fields and any(heading.text for heading in header.headings):
            self.notes.append("the header has a second row, with questions or their items")
        self._status = surveys.status_column(header.headings)
        self._declared = {self._all_names[position]: facts for position, facts in (declared or {}).items()}
        self.rankings = {name: list(facts.ranking) for name, facts in self._declared.items() if facts.ranking}

    def _sample(self) -> Rows:
        """The first rows below the header, as text."""
        raise NotImplementedError

    def _blocks(self, positions: list[int], texts: set[int]) -> Iterator[Block]:
        """The cells at the `positions` and in columns without a name. Text is not converted at those in `texts`."""
        raise NotImplementedError

    @cached_property
    def _by_folded(self) -> dict[str, list[str]]:
        """The columns under their folded names and, where that is no name, under their items and texts."""
        by_name, by_text = defaultdict(list), defaultdict(list)
        for name, heading in self._headings.items():
            by_name[fold_name(name)].append(name)
            for text in {fold_name(heading.item), fold_name(heading.text)} - {""}:
                by_text[text].append(name)
        return by_text | by_name

    def lookup(self, name: str) -> str | None:
        """The column of that name, or else of that item or text, in whatever letter case and spacing."""
        if tidy(name) in self._headings:
            return tidy(name)
        found = self._by_folded.get(fold_name(name), [])
        if len(found) > 1:
            options = " or ".join(map(shown, found[:5]))
            raise InputError(f"{self.file}: {shown(name)} could be {options}. Give one of those names, or rename one.")
        return found[0] if found else None

    def find(
        self, names: Names | None, option: str, taken: Collection[str] = (), sheets: Sequence["Table"] = ()
    ) -> list[str]:
        """The columns that an option's names, questions and globs stand for, here and in any `sheets`.

        Globs pass over those that are `taken`.
        """
        if isinstance(names, str) and self._called(names):
            names = [names]  # its commas are part of it
        found = []
        for name in split_names(names):
            matches = [each for table in (self, *sheets) for each in table._called(name) or table._globbed(name, taken)]
            if not matches:
                raise InputError(
                    f"{self.where}: the header has no column {shown(name)} for {option}. "
                    + suggest(name, [*self.names, *self.items.values()])
                )
            found += matches
        return found

    def _called(self, name: str) -> list[str]:
        """The one column of a name, or else those of a question."""
        if column := self.lookup(name):
            return [column]
        return [
            column for column in self.items if name and fold_name(self._headings[column].question) == fold_name(name)
        ]

    def _globbed(self, pattern: str, taken: Collection[str]) -> list[str]:
        if not is_glob(pattern):
            return []
        free = [name for name in self.names if name not in taken]
        # Qualtrics puts the display order and the text of `Other` beside a question's columns.
        answers = [name for name in free if name not in self.export_fields and not name.endswith("_TEXT")]
        for names in (answers, free) if self.export_fields else (free,):
            matches = glob_columns(names, pattern) or [
                name for name in names if any(glob_matches(text, pattern) for text in self._headings[name].texts)
            ]
            if matches:
                return in_numbered_order(matches)
        return []

    def peek(self) -> Columns:
        """The first rows, as text. They can still be read afterwards."""
        sample, columns = self._sample(), {}
        for name, position in self._positions.items():
            cells = np.array([row[position] if position < len(row) else "" for row in sample], object)
            columns[name] = self._column(name, cells, np.arange(len(sample)))
        return columns

    def blocks(self, names: Sequence[str], as_text: Collection[str]) -> Iterator[Columns]:
        """Some columns, a block of rows at a time. Those in `as_text` keep their cells as typed."""
        counts = Counter(self._all_names)
        if repeated := [name for name in names if name and counts[name] > 1]:
            raise InputError(f"{self.where}: two columns are called {shown(repeated[0])}. Rename one.")
        positions = {name: self._positions[name] for name in (*names, *filter(None, [self._status]))}
        has_rows = False
        trials: list[str] = []
        for block in self._blocks(list(positions.values()), {positions[name] for name in names if name in as_text}):
            self._refuse_strays(block)
            columns = {name: self._column(name, block.cells[at], block.lines) for name, at in positions.items()}
            if self._status and not self.keeps_trials:
                status = columns[self._status]
                is_trial = surveys.trial_responses(status)
                trials += map(status.place, np.flatnonzero(is_trial).tolist())
                if is_trial.all():
                    continue
                columns = {name: columns[name].take(np.flatnonzero(~is_trial)) for name in names}
            has_rows = True
            yield columns
        if trials:
            what = f"{counted(len(trials), 'response')} that the survey tool marks as a preview, a test or spam"
            if not has_rows:
                raise InputError(f"{self.file} has only {what}. To use those, delete the column {self._status}.")
            self.notes.append(f"left out: {what} ({listed(trials)})")
        elif not has_rows:
            raise InputError(f"{self.where}: there are no rows below its header.")

    def read(self, names: Sequence[str], as_text: Collection[str]) -> Columns:
        """`blocks`, put together."""
        names, blocks, lines = list(dict.fromkeys(names)), [], []
        for block in self.blocks(names, as_text):
            blocks.append({name: column.cells for name, column in block.items()})
            lines.append(block[names[0]].lines)
            check_limit(sum(map(len, lines)) * len(names), MAX_CELLS, self.file, "cells or more")
        all_lines = np.concatenate(lines)
        return {
            name: self._column(name, concatenated([each.pop(name) for each in blocks]), all_lines) for name in names
        }

    def as_given(self, column: Column) -> Any:
        """Some rows of one of its columns, as the user gave them. A file's cells are text."""
        if self.conventions.in_memory:
            return column.cells
        codes, texts = column.as_typed
        return np.array([*map(as_typed, texts), ""], object)[codes]

    def _column(self, name: str, cells: np.ndarray, lines: np.ndarray) -> Column:
        column = Column(name, cells, lines, self.conventions, self._declared.get(name, NOTHING_DECLARED))
        return emptied(column, [surveys.UNANSWERED]) if self.export_fields else column

    def _unnamed(self, width: int) -> list[int]:
        """The positions without a name in rows of some width. The first column needs none."""
        names = self._all_names
        return [position for position in range(1, width) if position >= len(names) or not names[position]]

    def _refuse_strays(self, block: Block) -> None:
        for position in self._unnamed(max(block.cells) + 1):
            column = Column("", block.cells[position], block.lines, self.conventions)
            if column.texts:
                raise InputError(
                    f"{self.file}, {column.place(first(column.is_filled))}, column {position + 1}: "
                    f"{shown(column.texts[0])} has no name in the header. Name the column, or delete it."
                )
