"""Whether trees make a share rise with a price. Held-out rows cannot show that, since they have the same prices."""

from dataclasses import replace

import numpy as np

from sgpnn_cli.models.choice.state import LineModel
from sgpnn_cli.models.choice.terms import Variables
from sgpnn_cli.models.contract import Inputs, Training
from sgpnn_cli.rankings.blocks import run_starts
from sgpnn_cli.rankings.offers import chances

_STEPS = np.array([-0.25, 0, 0.25, 0.5, 1, 1.5])  # in standard deviations. Further out, few training lines lie
# For each label, and in all. Few will do for the mean change of a share, since each row is compared with itself.
_ROWS_PER_LABEL, _ROWS = 150, (600, 2400)
_FEWEST_ROWS = 30  # of a label, or its mean would show single leaves
_CLEAR_FALL = 0.2  # the part of a share that the logit must take away over all steps
# A rise that counts: this part of the share, within these bounds. On surveys, the trees' steps alone stay below it.
_WIGGLE, _WIGGLE_BOUNDS = 0.08, (0.003, 0.015)


def reverses_a_cost(model: LineModel, data: Training, rng: np.random.Generator) -> bool:
    """Whether the trees let some label's mean share rise with a number, where the logit's shares clearly fall.

    A peak, such as an ideal sweetness, passes: if the logit's shares fall, most lines are past the peak.
    """
    if data.offer.values is None:
        return False
    count = np.clip(_ROWS_PER_LABEL * sum(data.widths), *_ROWS)
    sample = Inputs.take(data, rng.permutation(len(data))[:count])
    offer, counts = sample.offer, sample.offer.counts[:, 0]
    lines = run_starts(counts) + rng.integers(counts)  # the one that changes in each row
    labels = np.zeros(len(lines), int) if offer.nameless else offer.labels[lines]
    groups = [labels == label for label in np.flatnonzero(np.bincount(labels) >= _FEWEST_ROWS)] or [labels >= 0]
    [slopes] = next(term.coefficients for term in model.terms if (term.of, term.by) == ("line", "all"))
    for feature in np.flatnonzero(slopes < 0).tolist():
        if len(np.unique(offer.values[:, feature])) <= 2:  # a category has nothing in between
            continue
        first, last = _shares(LineModel(model.terms), sample, lines, feature, _STEPS[[0, -1]]).mean(axis=1)
        if last > (1 - _CLEAR_FALL) * first:
            continue
        by_trees = _shares(model, sample, lines, feature, _STEPS)
        for rows in groups:
            curve = by_trees[:, rows].mean(axis=1)
            lowest = np.minimum.accumulate(curve)
            if (curve - lowest > np.clip(_WIGGLE * lowest, *_WIGGLE_BOUNDS)).any():
                return True
    return False


def _shares(model: LineModel, sample: Inputs, lines: np.ndarray, feature: int, steps: np.ndarray) -> np.ndarray:
    """Steps × `lines`: the chance of each, with the step added to its feature."""
    shares = []
    for step in steps:
        values = sample.offer.values.copy()
        values[lines, feature] += step
        variables = Variables(replace(sample, offer=sample.offer.with_values(values)), sample.offer.sizes)
        shares.append(sample.offer.per_line(chances, model.values(variables))[lines])
    return np.array(shares)
