"""Boosted trees on top of a linear model of lines. They predict with NumPy alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sgpnn_cli.models.choice.terms import Term, Variables, linear
from sgpnn_cli.rankings.blocks import row_blocks

CUTS = 7  # of a tree, so that it has eight leaves, and the answers to all its cuts fit in a byte
_BITS = (1 << np.arange(CUTS)).astype(np.uint8)


@dataclass
class TreeInputs:
    """What trees know of a line. `label_table` has a row for each of training's labels.

    Line features are held within `low` and `high`, their range in training.
    """

    label_table: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def held(self, variables: Variables) -> Variables:
        offer = variables.inputs.offer
        if offer.values is None:
            return variables
        offer = offer.with_values(offer.values.clip(self.low, self.high))
        return replace(variables, inputs=replace(variables.inputs, offer=offer))

    def columns(self, variables: Variables, linear_values: np.ndarray) -> np.ndarray:
        """Features × lines: first those that compare the lines of a ranking, then those of the label and the row."""
        inputs, offer = variables.inputs, variables.inputs.offer
        own = np.zeros((offer.line_count, 0)) if offer.values is None else offer.values
        compared = np.column_stack([linear_values, own])
        leads = offer.per_line(lambda table: table - table.mean(axis=1, keepdims=True), compared)
        of_labels = np.pad(self.label_table, ((0, 1), (0, 0)))[variables.labels]  # a new label has the zeros
        of_rows = np.vstack([inputs.X.T, inputs.codes.T], dtype=np.float32).take(offer.rows, axis=1)
        return np.vstack([leads.T, own.T, variables.groups("place"), of_labels.T, of_rows], dtype=np.float32)


@dataclass
class SmallTrees:
    """Trees × `CUTS`: a line goes to the node `left` if its `feature` is at most `cut`, and else to the next one.

    A tree's nodes are numbered from its root. Those that have a cut are listed in `node`, and an unused cut has −1
    there. `leaves` has a value for each node.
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
        return np.take_along_axis(self.leaves, leaves_by_answers(self.node), axis=1)


def answers_to(columns: np.ndarray, feature: np.ndarray, cut: np.ndarray) -> np.ndarray:
    """Trees × lines: a byte with a bit for each cut, which is set if the line would go right.

    Asking every cut of whole columns is several times as quick in NumPy as following each line's path.
    """
    goes_right = (columns[feature] > cut[..., None]).view(np.uint8)
    return np.einsum("tcl,c->tl", goes_right, _BITS)


def leaves_by_answers(node: np.ndarray) -> np.ndarray:
    """Trees × all bytes of answers: the leaf that each leads to. Cut c has the children 2c + 1 and 2c + 2."""
    answers = np.arange(1 << CUTS)
    reached = np.zeros((len(node), len(answers)), int)
    for cut in range(CUTS):  # a node is cut after its parent
        reached = np.where(reached == node[:, cut, None], 2 * cut + 1 + (answers >> cut & 1), reached)
    return reached


@dataclass
class Correction:
    """What trees add to a linear model, of which they take the place of a `share`.

    Beyond the training range of a line feature the correction stays as it is at the edge, so a price keeps the whole
    linear slope there.
    """

    inputs: TreeInputs
    trees: SmallTrees
    share: float

    def values(self, terms: list[Term], variables: Variables) -> np.ndarray:
        variables = self.inputs.held(variables)
        linear_values = linear(terms, variables)
        return self.trees.values(self.inputs.columns(variables, linear_values)) - self.share * linear_values
