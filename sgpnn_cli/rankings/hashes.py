"""64-bit hashes of lines, and of the rows that they make up. Equal content has equal hashes."""

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.offers import Lines, Offer


def frame_hashes(table: pd.DataFrame) -> np.ndarray:
    """A hash of each row of a data frame."""
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def line_hashes(lines: Lines) -> np.ndarray:
    """A hash of each line's label, place and features."""
    content = np.zeros(len(lines), np.uint64) if lines.values is None else frame_hashes(lines.values)
    return _with_labels(lines, content if lines.places is None else content + (lines.places + 1).astype(np.uint64))


def answer_hashes(offer: Offer, answers: np.ndarray) -> np.ndarray:
    """A hash of each row's labels with their ranks or scores. A line without an answer counts as no line."""
    hashes = _with_labels(offer.lines, np.asarray(answers, np.float64).view(np.uint64))
    hashes[np.isnan(answers)] = 0
    return row_sums(offer, hashes)


def row_sums(offer: Offer, hashes: np.ndarray) -> np.ndarray:
    """A hash of each row from those of its lines, in whichever order they stand."""
    sums = np.zeros(len(offer), np.uint64)
    np.add.at(sums, offer.rows, hashes)
    return sums


def _with_labels(lines: Lines, content: np.ndarray) -> np.ndarray:
    of_labels = pd.util.hash_array(np.arange(1, lines.labels.max(initial=0) + 2))  # from 1, since 0 hashes to 0
    return pd.util.hash_array(of_labels[lines.labels] + content)
