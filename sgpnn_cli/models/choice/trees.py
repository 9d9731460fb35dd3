"""Boosted trees of lines, and what they read. They predict with NumPy alone."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from sgpnn_cli.models.choice.terms import Variables
from sgpnn_cli.rankings.blocks import row_blocks

CUTS = 7  # of a tree, so that it has eight leaves, and the answers to all its cuts fit in a byte
_BITS = (1 << np.arange(CUTS)).astype(np.uint8)
_PLACE = 0  # among the features that trees read


@dataclass
class TreeInputs:
    """What trees know of a line. `label_table` has a row for each of training's labels.

    Line features are held within `low` and `high`, their range in training. So beyond it, a price follows the logit.
    These have a row for each label that trees can tell apart, and a last row for all others.
    """

    label_table: np.ndarray
    low: np.ndarray
    high: np.ndarray
    places: int  # how many there are, if each training line had one

    def columns(self, variables: Variables) -> np.ndarray:
        """Features × lines: the place, the line's own, their leads over the ranking's mean, the label's, the row's."""
        inputs, offer = variables.inputs, variables.inputs.offer
        at = np.minimum(variables.labels, len(self.low) - 1)
        values = np.zeros((offer.line_count, 0)) if offer.values is None else offer.values
        own = values.clip(self.low[at], self.high[at])
        leads = offer.per_line(lambda table: table - table.mean(axis=1, keepdims=True), own)
        label_values = np.pad(self.label_table, ((0, 1), (0, 0)))[variables.labels]  # a new label has the zeros
        row_values = np.vstack([inputs.X.T, inputs.codes.T], dtype=np.float32).take(offer.rows, axis=1)
        return np.vstack([variables.groups("place"), own.T, leads.T, label_values.T, row_values], dtype=np.float32)


@dataclass
class SmallTrees:
    """Trees × `CUTS` of the `node` that is cut, or −1, with its `feature` and `cut`; and trees × nodes of `leaves`.

    The root is node 0. From cut c, a line goes to node 2c + 1 if its feature is at most the cut, and else to 2c + 2.
    """

    node: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    leaves: np.ndarray

    def values(self, columns: np.ndarray) -> np.ndarray:
        """The sum of all trees for features × lines."""
        values = np.zeros(columns.shape[1])
        for trees in row_blocks(len(self.cut), columns.shape[1] * CUTS):
            answers = answers_to(columns, self.feature[trees], self.cut[trees])
            values += np.take_along_axis(self._by_answers[trees], answers, axis=1).sum(axis=0)
        return values

    @cached_property
    def _by_answers(self) -> np.ndarray:
        leaf_of = np.array([leaves_by_answers(tuple(node)) for node in self.node.tolist()])
        return np.take_along_axis(self.leaves.astype(float), leaf_of, axis=1)


def answers_to(columns: np.ndarray, feature: np.ndarray, cut: np.ndarray) -> np.ndarray:
    """Trees × lines: a byte with a bit for each cut, which is set if the line would go right.

    Asking every cut of whole columns is several times as quick in NumPy as following each line's path.
    """
    goes_right = (columns[feature] > cut[..., None]).view(np.uint8)
    return np.einsum("tcl,c->tl", goes_right, _BITS)


@cache
def leaves_by_answers(nodes: tuple[int, ...]) -> np.ndarray:
    """The leaf that each byte of answers leads to, in a tree that cuts these nodes in turn."""
    answers = np.arange(1 << CUTS)
    reached = np.zeros_like(answers)
    for cut, node in enumerate(nodes):
        reached = np.where(reached == node, 2 * cut + 1 + (answers >> cut & 1), reached)
    return reached


@dataclass
class Correction:
    """What boosted trees add to a linear model."""

    inputs: TreeInputs
    trees: SmallTrees

    def values(self, variables: Variables) -> np.ndarray:
        """A line without a place gets the mean over all places."""
        columns = self.inputs.columns(variables)
        values = self.trees.values(columns)
        if self.inputs.places and (unplaced := columns[_PLACE] < 0).any():
            columns, values[unplaced] = columns.compress(unplaced, axis=1), 0
            for place in range(self.inputs.places):
                columns[_PLACE] = place
                values[unplaced] += self.trees.values(columns) / self.inputs.places
        return values
