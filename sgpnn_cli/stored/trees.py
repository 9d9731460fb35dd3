"""The trees of formats 1 and 2, which each counted their own nodes."""

import numpy as np

from sgpnn_cli.models.trees import Splits


def joined_splits(feature: np.ndarray, cut: np.ndarray, child: np.ndarray, starts: np.ndarray) -> Splits:
    """From trees that each count their nodes and leaves from 0, and mark a leaf by the feature -1.

    `starts` is trees × 2: the numbers of each tree's first node and first leaf among all.
    """
    first_node, first_leaf = np.repeat(starts, np.diff(starts[:, 0], append=len(feature)), axis=0).T
    child = np.where(feature < 0, -1 - (first_leaf + child), first_node + child)
    return Splits(starts[:, 0].astype(np.int32), feature.astype(np.int32), cut, child.astype(np.int32))
