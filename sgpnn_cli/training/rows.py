"""New rows as `predict` works on them: it cuts them into batches, changes their lines, and joins blocks of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Lines, Offer, joined_lines

_PER_ROW = ("weights", "ids", "keys", "times")
_PER_LINE = {"ranks": np.nan, "scores": np.nan, "positions": -1}  # with the value of a line that the file lacks


@dataclass(frozen=True, eq=False)
class PredictionRows:
    """Features and offers, with the answers that the file gave.

    Attributes
    ----------
    ranks, scores : of each line, with NaN where nothing is known. None if the file has no answers at all.
    ids, keys : text that is equal wherever two files mean the same, or None without.
    positions : in a long file, where each line stands, from 0. One that the file lacks has −1.
    times : only beside answers, and where there is a history.
    """

    X: pd.DataFrame
    offer: Offer
    ranks: np.ndarray | None = None
    scores: np.ndarray | None = None
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    keys: np.ndarray | None = None
    positions: np.ndarray | None = None
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "PredictionRows":
        """Some rows, given by their numbers."""
        offer = self.offer
        taken = {name: values[rows] for name in _PER_ROW if (values := getattr(self, name)) is not None}
        taken |= {
            name: offer.of_rows(values, rows) for name in _PER_LINE if (values := getattr(self, name)) is not None
        }
        return replace(self, X=self.X.take(rows), offer=offer.take(rows), **taken)

    def with_lines(self, lines: Lines, kept: np.ndarray) -> "PredictionRows":
        """The rows with the `kept` of some `lines`, given by their numbers. The rows' own lines come first."""
        kept = kept[np.lexsort((lines.labels[kept], lines.rows[kept]))]
        taken = {
            name: np.append(values, np.full(len(lines) - len(values), absent))[kept]
            for name, absent in _PER_LINE.items()
            if (values := getattr(self, name)) is not None
        }
        return replace(self, offer=replace(self.offer, listed=lines.at(kept)), **taken)

    def renumbered(self, numbers: np.ndarray, sizes: Sequence[int]) -> "PredictionRows":
        """The rows with new `numbers` for their labels, in subgroups of `sizes`. The number −1 drops a label."""
        if tuple(sizes) == tuple(self.offer.sizes) and (numbers == np.arange(len(numbers))).all():
            return self
        lines = replace(self.offer.lines, labels=numbers[self.offer.labels])
        rows = self.with_lines(lines, np.flatnonzero(lines.labels >= 0))
        return replace(rows, offer=replace(rows.offer, sizes=tuple(sizes)))

    def resized(self, sizes: Sequence[int]) -> "PredictionRows":
        """The rows with each subgroup cut to its new size, or filled up with labels that are not on offer."""
        numbers = []
        for old_size, labels in zip(self.offer.sizes, slices(sizes), strict=True):
            counted = labels.start + np.arange(old_size)
            numbers.append(np.where(counted < labels.stop, counted, -1))
        return self.renumbered(np.concatenate(numbers), sizes)


def stacked_rows(blocks: Sequence[PredictionRows]) -> PredictionRows:
    """Blocks with the same labels, one below the other. What one of them lacks, the result lacks too."""
    if len(blocks) == 1:
        return blocks[0]
    arrays = {}
    for name in (*_PER_ROW, *_PER_LINE):
        pieces = [getattr(block, name) for block in blocks]
        arrays[name] = None if any(piece is None for piece in pieces) else np.concatenate(pieces)
    X = pd.concat([block.X for block in blocks], ignore_index=True)
    offer = replace(blocks[0].offer, row_count=len(X))
    if any(block.offer.listed is not None for block in blocks):
        pairs = zip(blocks, slices(list(map(len, blocks))), strict=True)
        lines = [replace(block.offer.lines, rows=block.offer.rows + rows.start) for block, rows in pairs]
        offer = replace(offer, listed=joined_lines(lines))
    return PredictionRows(X, offer, **arrays)
