"""A long-form file to predict for, in little memory.

The lines of a key may be anywhere, so no key is complete before the file ends. What describes the row is kept once for
each key, and only what differs from line to line is kept for each line.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sgpnn_cli.reading.long import Keys, unlike_its_key
from sgpnn_cli.tables.column import Column, first, first_rows
from sgpnn_cli.tables.table import Columns

_CELLS = 1 << 19  # that are handed on at a time

Meaning = Callable[[str, Column], np.ndarray]  # hashes that are equal where a column's cells mean the same


def gathered(
    blocks: Iterable[Columns], key: Sequence[str], of_lines: Sequence[str], constant: Sequence[str], meaning: Meaning
) -> Iterator[tuple[Columns, Columns, Keys]]:
    """For some keys at a time: their first lines, the columns `of_lines` of all their lines, and those lines' keys."""
    seen = pd.Index([], dtype=np.uint64)
    rows: Columns = {}
    first_lines = np.empty(0, np.intp)
    codes: list[np.ndarray] = []
    lines: list[Columns] = []
    for block in blocks:
        parts = pd.DataFrame({name: meaning(name, block[name]) for name in key})
        own, hashes = pd.factorize(pd.util.hash_pandas_object(parts, index=False).to_numpy())
        found = seen.get_indexer(hashes)
        new = found < 0
        found[new] = len(seen) + np.arange(new.sum())
        seen = seen.append(pd.Index(hashes[new]))
        firsts = first_rows(own)[new]
        first_lines = np.append(first_lines, block[key[0]].lines[firsts])
        for name, column in block.items():
            if name not in of_lines:
                cells = (
                    np.concatenate([rows[name].cells, column.cells[firsts]]) if name in rows else column.cells[firsts]
                )
                rows[name] = replace(column, cells=cells, lines=first_lines)
                if name in constant:
                    _require_same(name, column, rows[name].take(found[own]), meaning)
        if of_lines:
            codes.append(found[own].astype(np.int32))
            lines.append({name: replace(block[name]) for name in of_lines})
    step = max(_CELLS // (len(rows) + len(of_lines) * sum(map(len, codes)) // len(seen)), 1)
    for start in range(0, len(seen), step):
        stop = min(start + step, len(seen))
        at = [np.flatnonzero((own >= start) & (own < stop)) for own in codes]
        keys = np.concatenate([own[i] for own, i in zip(codes, at, strict=True)] or [np.arange(start, stop)]) - start
        yield (
            {name: column.take(np.arange(start, stop)) for name, column in rows.items()},
            {name: _put_together([own[name].take(i) for own, i in zip(lines, at, strict=True)]) for name in of_lines},
            Keys(keys.astype(np.intp)),
        )


def _put_together(parts: Sequence[Column]) -> Column:
    cells, lines = (np.concatenate([getattr(part, field) for part in parts]) for field in ("cells", "lines"))
    return replace(parts[-1], cells=cells, lines=lines)


def _require_same(name: str, column: Column, firsts: Column, meaning: Meaning) -> None:
    rows = np.flatnonzero(column.cells != firsts.cells)  # most are typed the same
    if len(rows):
        column, firsts = column.take(rows), firsts.take(rows)
        differs = meaning(name, column) != meaning(name, firsts)
        if differs.any():
            raise unlike_its_key(column, first(differs), firsts.place(first(differs)))
