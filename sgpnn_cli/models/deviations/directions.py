"""Choosing the columns of the design: one for each label and line feature, or a few that stand for many."""

import numpy as np

from sgpnn_cli.models.contract import Known, Training
from sgpnn_cli.models.deviations.answers import Answers
from sgpnn_cli.models.deviations.design import Design, DesignRows, batches
from sgpnn_cli.models.deviations.evidence import Picks
from sgpnn_cli.models.deviations.reader import Reader

_RANK = 16  # directions that stand for many labels
_POWER_STEPS = 6  # the directions need only span the leading ones, since their covariance is fitted afterwards
_LABEL_FEATURE_AXES = 12  # molecules have hundreds of descriptors


def free_directions(data: Training) -> np.ndarray:
    """Which of the labels, followed by the line features, an id can like or dislike for itself."""
    lines = None if data.offer is None else data.offer.lines
    nameless = data.offer is not None and data.offer.nameless
    named = np.repeat(np.logical_not(data.ordinal), data.widths) & (not nameless)
    return np.r_[named, np.ones(0 if lines is None else lines.values.shape[1], bool)]


def full_blocks(data: Training) -> list[np.ndarray]:
    """A block with a column for each label, and one for the line features. Rows are as in `free_directions`."""
    is_free = free_directions(data)
    is_label = np.arange(len(is_free)) < sum(data.widths)
    return [np.equal.outer(np.arange(len(is_free)), np.flatnonzero(is_free & part)) for part in (is_label, ~is_label)]


def leading_block(data: Training, reader: Reader, known: Known, rng: np.random.Generator) -> np.ndarray:
    """The few directions along which the known ids' residuals vary most, by subspace iteration."""
    from scipy import sparse  # slow to import, and few fits have so many labels

    rows = reader.rows(known.inputs, known.forecast)
    answers = reader.answers(known, rows, known.ids)[0]
    if reader.scored:
        residuals = answers.values - rows.base[answers.rows, answers.labels]
    else:
        residuals = _pick_residuals(answers, rows)
    cells, is_free = np.arange(len(answers)), free_directions(data)
    of_labels = sparse.csr_array((np.ones(len(cells)), (cells, answers.labels)), (len(cells), sum(data.widths)))
    columns = sparse.hstack([of_labels, sparse.csr_array(rows.attributes(answers.rows, answers.labels))], "csr")
    by_unit = sparse.csr_array((residuals, (answers.units, cells)), (len(known.ids), len(cells))) @ columns

    # A label's own squares mostly say how often it was shown. The products of two labels carry the signal.
    squares = by_unit.power(2).sum(axis=0)
    excess = (squares - np.median(squares[is_free]))[:, None]
    directions = rng.standard_normal((len(is_free), _RANK))
    for _ in range(_POWER_STEPS):
        directions = np.linalg.qr(is_free[:, None] * (by_unit.T @ (by_unit @ directions) - excess * directions))[0]
    return directions


def _pick_residuals(answers: Answers, rows: DesignRows) -> np.ndarray:
    """For each cell, the slope of the base forecast's log-likelihood: above 0 where the label did better than that."""
    base_alone = Design(rows.widths, np.zeros((sum(rows.widths), 1)), np.zeros((0, 1)))
    residuals = np.zeros(len(answers))
    for batch in batches(answers, rows, base_alone, centred=True):
        slopes = Picks(batch).slopes(np.ones((1, 1)))[0]
        residuals[batch.cells[batch.present]] = slopes[batch.present]
    return answers.signs * residuals


def assemble(data: Training, free_blocks: list[np.ndarray], scored: bool) -> tuple[Design, np.ndarray]:
    """The design, and each column's block.

    Beside `free_blocks`, an id has a factor on the base forecast, a taste for each label feature, and for scores a
    level in each subgroup. Those let few ids teach what many labels have in common.
    """
    labels, subgroups = sum(data.widths), len(data.widths)
    size = len(free_directions(data)) + subgroups  # rows: the labels, each subgroup's new labels, the line features
    blocks = [np.zeros((size, 1))]  # the base forecast's column, which each cell fills in itself
    blocks += [np.insert(block, [labels] * subgroups, 0, axis=0) for block in free_blocks]
    if data.label_features is not None:
        axes = _principal_components(data.label_features)
        blocks.append(np.vstack([axes, np.zeros((size - labels, axes.shape[1]))]))
    if scored:
        levels = np.eye(subgroups)[np.r_[np.repeat(np.arange(subgroups), data.widths), np.arange(subgroups)]]
        blocks.append(np.vstack([levels, np.zeros((size - len(levels), subgroups))]))
    sizes = [block.shape[1] for block in blocks if block.shape[1]]
    table = np.hstack(blocks, dtype=float)
    design = Design(data.widths, table[: labels + subgroups], table[labels + subgroups :])
    return design, np.repeat(np.arange(len(sizes)), sizes)


def _principal_components(features: np.ndarray) -> np.ndarray:
    axes, lengths, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    kept = np.flatnonzero(lengths > 1e-4 * lengths.max(initial=0))[:_LABEL_FEATURE_AXES]
    return axes[:, kept] * lengths[kept]
