"""From the kernel's tables of nodes to the `Splits` that a model stores."""

from typing import NamedTuple, Self

import numpy as np

from sgpnn_cli.models.growing.kernels import FEATURE, Workspace
from sgpnn_cli.models.trees import Splits


class Tree(NamedTuple):
    """A copy of the tree that was grown last."""

    links: np.ndarray  # nodes × (feature, left child)
    cuts: np.ndarray

    @classmethod
    def of(cls, work: Workspace, nodes: int) -> Self:
        return cls(work.nodes[:nodes, FEATURE:].astype(np.int32), work.cuts[:nodes].copy())


def joined(trees: list[Tree]) -> Splits:
    """The trees end to end. Their leaves get the children −1, −2, … in the order of the nodes."""
    sizes = [len(tree.cuts) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    links, cuts = map(np.concatenate, zip(*trees, strict=True))
    feature, left = links.T
    is_leaf = left == 0
    child = np.where(is_leaf, -np.cumsum(is_leaf), left + np.repeat(roots, sizes))
    return Splits(roots, np.where(is_leaf, 0, feature), np.where(is_leaf, 0, cuts), child.astype(np.int32))
