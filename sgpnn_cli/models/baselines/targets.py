"""What a regression aims at where rows hold different labels."""

import numpy as np

from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.forms import rank_targets


def centred_ranks(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each ranked label's expected place among all labels, where 0 is the middle."""
    return row_centred(rank_targets(ranks), weights)[0]


def expected_places(ranks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The same from 1 to the number of labels."""
    labels = ranks.shape[1]
    return (centred_ranks(ranks, weights) + (labels + 1) / 2).clip(1, labels)
