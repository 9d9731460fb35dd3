"""The cells of an ordering column, once it is known where they split."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.reading.splitting import BEFORE, BREAK, TIED
from sgpnn_cli.tables.column import Column, first, merged
from sgpnn_cli.tables.text import EMPTY, fold_name, shown


class Cells:
    """The distinct cells of one column, as a flat list of the labels named in them."""

    def __init__(self, column: Column, marked: str, known: Sequence[str], passed_over: Collection[str]) -> None:
        self.column = column
        codes, texts = column.distinct
        data = np.frombuffer(f"\n{marked}".encode(errors="replace"), np.uint8)
        before = data[(data <= 1) | (data == 10)] if texts else data[:0]
        self.cell = np.cumsum(before == 10) - 1
        steps = np.cumsum(before == 0)
        self.place = steps - steps[before == 10][self.cell]
        pieces = marked.replace(BEFORE, "\n").replace(TIED, "\n").split("\n") if texts else []
        self.name, names = merged(np.arange(len(pieces)), pieces)
        names = [" ".join(name.replace(BREAK, " ").split()) for name in names]
        gaps = EMPTY - {"", *known}  # as in a>b>NA
        self.skipped = {name for name in names if name and fold_name(name) in passed_over}
        self.name, self.names = merged(self.name, [None if n in gaps or n in self.skipped else n for n in names])
        self.cell, self.place, self.name = (part[self.name >= 0] for part in (self.cell, self.place, self.name))
        rows = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
        counts = np.bincount(self.name, rows[self.cell], minlength=len(self.names)).astype(int)
        self.counts = Counter(dict(zip(self.names, counts.tolist(), strict=True)))
        if "" in self.counts:
            problem = "lacks a label beside a separator. Write it as a > b = c, or list the labels in --labels."
            raise column.row_error(first(self.rows_with("")), f"{self.text_with('')} {problem}")

    def rows_with(self, name: str) -> np.ndarray:
        cells = self.cell[self.name == self.names.index(name)] if name in self.counts else []
        return np.isin(self.column.distinct[0], cells)

    def text_with(self, name: str) -> str:
        codes, texts = self.column.distinct
        return shown(texts[codes[first(self.rows_with(name))]])

    def places(self, labels: Sequence[str], positions: dict[str, int]) -> np.ndarray:
        """Rows × labels: each label's place in the row's cell, from 0."""
        label = np.array([positions[name] for name in self.names], dtype=np.intp)[self.name]
        cells = len(self.column.distinct[1])
        table = np.full((cells + 1, len(labels)), np.nan)
        table[self.cell, label] = self.place
        repeats = ranked_count(table[:-1]) < np.bincount(self.cell, minlength=cells)
        if repeats.any():
            twice = shown(labels[int(np.bincount(label[self.cell == first(repeats)]).argmax())])
            problem = f"names {twice} twice. Keep one or, if it is part of a name, list the labels in --labels."
            raise self.column.cell_error(first(repeats), problem)
        return table[self.column.distinct[0]]
