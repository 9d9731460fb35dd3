"""Choosing the columns of the design: one for each label and line feature, or a few that stand for many."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from sgpnn_cli.models.contract import Forecast, Known, Training
from sgpnn_cli.models.lines import feature_ranges
from sgpnn_cli.models.random_effects.design import Design
from sgpnn_cli.models.random_effects.evidence import Answers
from sgpnn_cli.models.random_effects.scale import QuantileScale
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.stats.sums import summing

_RANK = 16  # directions that stand for many labels
_POWER_STEPS = 6  # the directions need only span the leading ones, since their covariance is fitted afterwards
_LABEL_FEATURE_AXES = 12  # molecules have hundreds of descriptors


class Columns(NamedTuple):
    """A design, each column's block of like columns, and whether it is the level of a subgroup's scores."""

    design: Design
    blocks: np.ndarray
    is_level: np.ndarray


def base_design(data: Training, held_out: Forecast, marks: list[np.ndarray | None]) -> Design:
    """The design whose only columns are each subgroup's base forecast. A subgroup with `marks` is read as ranks."""
    assert held_out.utilities is not None
    subgroups = len(data.widths)
    scales: list[QuantileScale | None] = [None] * subgroups
    for subgroup in range(subgroups):
        if data.line_scores is None or held_out.scores is None or data.ordinal[subgroup]:
            continue
        ranks, scores = (data.offer.of_subgroups(values, subgroup) for values in (data.line_ranks, data.line_scores))
        # Beside a subgroup of scores, one of ranks comes as their negatives.
        are_ranks = subgroups > 1 and np.array_equal(scores, -ranks, equal_nan=True)
        if marks[subgroup] is None and not are_ranks:
            scales[subgroup] = QuantileScale.of(scores)
    attributes = 0 if data.offer.values is None else data.offer.values.shape[1]
    labels, attribute_rows = np.zeros((sum(data.widths) + subgroups, subgroups)), np.zeros((attributes, subgroups))
    design = Design(data.widths, data.ordinal, scales, np.arange(subgroups), labels, attribute_rows)
    floor = float(np.floor(np.fmin.reduce(held_out.utilities))) if attributes else None
    return replace(design, ranges=feature_ranges(data.offer), floor=floor)


def free_directions(data: Training, base: Design) -> np.ndarray:
    """For the rows of a design's `labels` and then its `attributes`: which an id can like or dislike for itself."""
    named = np.repeat(np.logical_not(data.ordinal), data.widths) & (not data.offer.nameless)
    return np.r_[named, np.zeros(len(data.widths), bool), np.ones(len(base.attributes), bool)]


def full_blocks(is_free: np.ndarray, base: Design) -> list[np.ndarray]:
    """A block with a column for each label of a subgroup, and one for each line feature. Rows are as in `is_free`."""
    identity = np.eye(len(is_free))
    label_blocks = [identity[:, at][:, is_free[at]] for at in slices(base.widths)]
    return label_blocks + [column[:, None] for column in identity[len(base.labels) :]]


def leading_block(is_free: np.ndarray, base: Design, known: Known, rng: np.random.Generator) -> np.ndarray:
    """The few directions along which the known ids' residuals vary most, by subspace iteration."""
    rows = base.rows(known.inputs, known.forecast)
    answers = Answers(rows, known.ranks, known.scores, known.ids)
    residuals = answers.slopes(np.ones((base.size, 1)), np.ones(len(base.labels)))[0]
    residuals *= answers.signs
    cells = np.arange(len(residuals))
    label_columns = summing(rows.label_rows[answers.lines], len(base.labels)).T
    columns = sparse.hstack([label_columns, sparse.csr_array(rows.attributes(answers.lines))], "csr")
    by_id = sparse.csr_array((residuals, (known.ids[answers.rows], cells)), (len(known.ids), len(cells))) @ columns

    # A label's own squares mostly say how often it was shown. The products of two labels carry the signal.
    squares = by_id.power(2).sum(axis=0)
    excess = (squares - np.median(squares[is_free]))[:, None]
    directions = rng.standard_normal((len(is_free), _RANK))
    for _ in range(_POWER_STEPS):
        directions = np.linalg.qr(is_free[:, None] * (by_id.T @ (by_id @ directions) - excess * directions))[0]
    return directions


def assemble(data: Training, base: Design, free_blocks: list[np.ndarray]) -> Columns:
    """The columns of the base, the `free_blocks`, a taste for each label feature, and a level for scores.

    The last two let few ids teach what many labels have in common.
    """
    subgroups, rows = len(data.widths), len(base.labels) + len(base.attributes)
    blocks = [np.zeros((rows, 1))] * subgroups + free_blocks
    if data.label_features is not None:
        axes = _principal_components(data.label_features)
        blocks.append(np.pad(axes, ((0, rows - len(axes)), (0, 0))))
    subgroup_of_row = np.r_[np.repeat(range(subgroups), data.widths), range(subgroups), [-1] * len(base.attributes)]
    levels = [(subgroup_of_row == index)[:, None] for index, scale in enumerate(base.scales) if scale is not None]
    widths = [block.shape[1] for block in blocks + levels if block.shape[1]]
    labels, attributes = np.split(np.hstack(blocks + levels, dtype=float), [len(base.labels)])
    is_level = np.arange(sum(widths)) >= sum(widths) - len(levels)
    return Columns(replace(base, labels=labels, attributes=attributes), np.repeat(range(len(widths)), widths), is_level)


def _principal_components(features: np.ndarray) -> np.ndarray:
    axes, lengths, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    kept = np.flatnonzero(lengths > 1e-4 * lengths.max(initial=0))[:_LABEL_FEATURE_AXES]
    return axes[:, kept] * lengths[kept]
