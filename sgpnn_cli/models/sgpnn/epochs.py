"""The compiled loop over epochs: dropout, and the training score behind the stop rule.

An epoch on a hundred rows takes less time than a call from Python, so many epochs share one call.
"""

from typing import NamedTuple

import numpy as np

from sgpnn_cli.compiled import lean_kernel, lean_step
from sgpnn_cli.models.sgpnn.kernel import learn, predict
from sgpnn_cli.models.sgpnn.layout import EncodedRows, Network, Scratch, Targets


class Dropout(NamedTuple):
    """Row 0 of the weights belongs to the bias input, and is never dropped."""

    rate: float
    masks: np.ndarray  # epochs × the weights' shape: which take part
    dropped: np.ndarray  # the weights that sit the epoch out


class Check(NamedTuple):
    """What the stop rule works with."""

    predictor: Network  # under dropout, all weights times the share that is kept; else the network itself
    costs: np.ndarray  # rows × labels
    wrong_row: np.ndarray  # one number: the last row found wrong, which is the likeliest to be wrong still


@lean_step
def _drop(weights: np.ndarray, dropped: np.ndarray, mask: np.ndarray) -> None:
    for i in range(1, len(weights)):
        for j in range(weights.shape[1]):
            kept = weights[i, j] * mask[i, j]
            dropped[i, j] = weights[i, j] - kept
            weights[i, j] = kept


@lean_step
def _restore(weights: np.ndarray, dropout: Dropout, predicting_weights: np.ndarray) -> None:
    for i in range(len(weights)):
        share = np.float32(1 - dropout.rate if i else 1)
        for j in range(weights.shape[1]):
            weights[i, j] += dropout.dropped[i, j]
            predicting_weights[i, j] = weights[i, j] * share


@lean_step
def _row_score(net: Network, targets: Targets, costs: np.ndarray, row: int, group: int) -> float:
    """A row's tau in one subgroup, or an ordinal target's miss. NaN if there is none.

    With `ties` it is tau_x. With `zeros` it is the paper's Eq. 2, by which each output must be on its target.
    """
    head = net.heads[group]
    start, stop = head.first_label, head.first_label + targets.counts[row, group]
    if head.labels == 1:
        return abs(max(costs[row, start], 1.0) - targets.values[row, start])
    unit_to_label = head.first_label - head.first_output
    aims, units, row_costs = targets.values[row][start:stop], targets.units[row][start:stop], costs[row]
    if net.zeros:
        squares = 0.0
        for i in range(len(aims)):
            squares += (row_costs[units[i] + unit_to_label] - aims[i]) ** 2
        return 1 - 6 * squares / (head.labels * (head.labels**2 - 1))
    agreement = pairs = 0
    for i in range(len(aims)):
        cost = row_costs[units[i] + unit_to_label]
        for k in range(i):
            other = row_costs[units[k] + unit_to_label]
            true_order = int(aims[i] > aims[k]) - int(aims[i] < aims[k])
            predicted_order = int(cost > other) - int(cost < other)
            agreement += true_order * predicted_order + (net.ties & (true_order == 0) & (predicted_order == 0))
            pairs += net.ties | (true_order != 0)
    return agreement / pairs if pairs else np.nan


@lean_kernel
def row_scores(net: Network, targets: Targets, costs: np.ndarray, scores: np.ndarray) -> None:
    """Fill `scores`, rows × subgroups, with each `_row_score`."""
    for row in range(len(costs)):
        for group in range(len(net.heads)):
            scores[row, group] = _row_score(net, targets, costs, row, group)


@lean_step
def _all_right(check: Check, rows: EncodedRows, targets: Targets, work: Scratch) -> bool:
    """Whether training rho is 1: no row has a pair or a level wrong."""
    net, count = check.predictor, len(check.costs)
    for step in range(count):
        row = (check.wrong_row[0] + step) % count
        predict(net, rows, work, row, row + 1, check.costs)
        for group in range(len(net.heads)):
            score = _row_score(net, targets, check.costs, row, group)
            if score >= 0.5 if net.heads[group].labels == 1 else score < 1:
                check.wrong_row[0] = row
                return False
    return True


@lean_kernel
def run_epochs(
    net: Network,
    dropout: Dropout | None,
    rows: EncodedRows,
    targets: Targets,
    picks: np.ndarray,
    work: Scratch,
    check: Check,
) -> int:
    """Run the epochs in `picks` (epochs × sources × steps). Return after how many training rho was 1, or 0 if never."""
    for epoch in range(len(picks)):
        if dropout is not None:
            _drop(net.weights, dropout.dropped, dropout.masks[epoch])
        learn(net, dropout, rows, targets, picks[epoch], work)
        if dropout is not None:
            _restore(net.weights, dropout, check.predictor.weights)
        if _all_right(check, rows, targets, work):
            return epoch + 1
    return 0
