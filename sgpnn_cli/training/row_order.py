"""An order of the training rows that follows from their content alone.

Long form has no row order, and no line for a row without labels, yet must train the same model as its wide twin.
"""

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.hashes import answer_hashes, frame_hashes, line_hashes, row_sums
from sgpnn_cli.rankings.metrics import ranked_counts
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import why_no_columns

_SPARSE = 0.1  # where a smaller share of all rows × labels is ranked, a table of them costs too much


def training_rows(source: Dataset) -> Dataset:
    """A file's rows that have labels, sorted by their hashes.

    Scores, weights, times and lines break ties, so that the same rankings keep their order in any form.
    """
    if not source.recipe:
        return source
    counts = ranked_counts(source.offer, source.line_ranks)
    order = np.flatnonzero(counts)
    is_dense = counts.sum() >= _SPARSE * len(order) * sum(source.sizes) and not why_no_columns(source)
    keys = _table_keys(source) if is_dense else _line_keys(source)
    keys += [frame_hashes(pd.DataFrame(each)) for each in (source.weights, source.times) if each is not None]
    if source.offer.values is not None or source.offer.places is not None:
        keys.append(row_sums(source.offer, line_hashes(source.offer.lines)))
    for key in reversed(keys):
        order = order[_stable_order(key[order])]
    return source.take(order)


def _table_keys(source: Dataset) -> list[np.ndarray]:
    """Hashes of the features with the ranks, and of the scores. The published results rest on this order."""
    tables = [table for table in (source.ranks, source.raw_scores) if table is not None]
    ranks, *scores = (pd.DataFrame(np.nan_to_num(table), source.X.index) for table in tables)  # NaNs differ in bits
    return list(map(frame_hashes, [pd.concat([source.X, ranks], axis=1), *scores]))


def _line_keys(source: Dataset) -> list[np.ndarray]:
    keys = [answer_hashes(source.offer, each) for each in (source.line_ranks, source.line_scores) if each is not None]
    if source.X.shape[1]:
        keys[0] += frame_hashes(source.X)
    return keys


def _stable_order(hashes: np.ndarray) -> np.ndarray:
    """Their last bits give way to their positions, since sorting numbers is ten times as quick as a stable argsort."""
    last_bits = np.uint64(2 ** len(hashes).bit_length() - 1)
    return (np.sort(hashes & ~last_bits | np.arange(len(hashes), dtype=np.uint64)) & last_bits).astype(np.intp)
