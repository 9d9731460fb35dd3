"""New rows as `predict` works on them: it cuts them into batches, and joins the blocks of history files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import Lines, Offer
from sgpnn_cli.training.on_offer import resized, resized_offer

_PER_LABEL = ("ranks", "scores")
_PER_ROW = (*_PER_LABEL, "weights", "ids", "keys")


@dataclass(frozen=True, eq=False)
class PredictionRows:
    """Features and offers, with the answers that the file gave.

    `ranks` and `scores` have the columns of the offer, with NaN where nothing is known. They are None if the file has
    no answers at all. `ids` and `keys` are text that is equal wherever two files mean the same, or None without.
    """

    X: pd.DataFrame
    offer: Offer
    ranks: np.ndarray | None = None
    scores: np.ndarray | None = None
    weights: np.ndarray | None = None
    ids: np.ndarray | None = None
    keys: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "PredictionRows":
        """Some rows, given by their numbers."""
        taken = {name: values[rows] for name in _PER_ROW if (values := getattr(self, name)) is not None}
        return replace(self, X=self.X.take(rows), offer=self.offer.take(rows), **taken)

    def resized(self, sizes: Sequence[int]) -> "PredictionRows":
        """The rows with each subgroup cut to its new size, or filled up with labels that are not on offer."""
        if tuple(sizes) == tuple(self.offer.sizes):
            return self
        answers = {
            name: resized(values, self.offer.sizes, sizes, np.nan)
            for name in _PER_LABEL
            if (values := getattr(self, name)) is not None
        }
        return replace(self, offer=resized_offer(self.offer, len(self), sizes), **answers)


def stacked_rows(blocks: Sequence[PredictionRows]) -> PredictionRows:
    """Blocks with the same labels, one below the other. What one of them lacks, the result lacks too."""
    if len(blocks) == 1:
        return blocks[0]
    arrays = {}
    for name in _PER_ROW:
        pieces = [getattr(block, name) for block in blocks]
        arrays[name] = None if any(piece is None for piece in pieces) else np.concatenate(pieces)
    return PredictionRows(pd.concat([block.X for block in blocks], ignore_index=True), _stacked_offer(blocks), **arrays)


def _stacked_offer(blocks: Sequence[PredictionRows]) -> Offer:
    offer = replace(blocks[0].offer, offered=np.vstack([block.offer.cells(len(block)) for block in blocks]))
    starts = [at.start for at in slices([len(block) for block in blocks])]
    pieces = [(start, block.offer.lines) for start, block in zip(starts, blocks, strict=True) if block.offer.lines]
    if not pieces:
        return offer
    rows = np.concatenate([start + lines.rows for start, lines in pieces])
    labels = np.concatenate([lines.labels for _, lines in pieces])
    values = pd.concat([lines.values for _, lines in pieces], ignore_index=True)
    return replace(offer, lines=Lines(rows, labels, values))
