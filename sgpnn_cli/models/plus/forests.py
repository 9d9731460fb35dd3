"""Designs of forests: with one example per row, and with one per row and label."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.pairs import all_pairs
from sgpnn_cli.models.plus.draws import hashed
from sgpnn_cli.models.plus.growing import ROWS_PER_BIN, Binned, TreeSettings, binned, grow_forest
from sgpnn_cli.models.plus.members import CellForest, ForestMember, PairForest
from sgpnn_cli.models.plus.problem import Aim, Assignment, Problem, Rankings
from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.forms import ranked_count
from sgpnn_cli.rankings.pairs import pair_signs

_POOL_IN_TREES = 5  # a forest's trees draw their examples from this many times as many as one tree takes
_MOST_PAIRED_LABELS = 16  # past their 120 pairs, leaves with a value per pair cost more than they gain
_SUREST = 0.995  # the edge of a pair on which all trees agree


@dataclass(frozen=True)
class ForestDesign:
    """Trees on the rows, for all labels at once."""

    settings: TreeSettings
    aim: Aim = "ranks"

    sees_labels: ClassVar[bool] = False

    def suits(self, problem: Problem) -> bool:
        return self.aim in problem.aims

    def train(self, problem: Problem, assignment: Assignment) -> ForestMember | PairForest:
        rows = assignment.rows[: _POOL_IN_TREES * self.settings.most_rows]
        targets = problem.aims[self.aim][rows]
        if self.aim == "ranks" and isinstance(problem.truth, Rankings) and problem.labels <= _MOST_PAIRED_LABELS:
            pairs = all_pairs(problem.labels)
            signs = pair_signs(-targets, *pairs)
            signs[signs == 0] = np.nan  # an edge speaks of the rows in which the pair does not tie
            return PairForest(self._grow(problem, assignment, rows, signs, signs), pairs, _SUREST)
        # With gaps, a label's plain mean would depend on which rows happen to have it. So the rows' levels and the
        # labels' leads over them are averaged apart.
        leads, effects = (values.astype(np.float32) for values in row_centred(targets))
        levels = np.nansum(targets - effects, axis=1) / ranked_count(targets).clip(1)
        return _with_last_added(self._grow(problem, assignment, rows, np.column_stack([leads, levels]), leads))

    def _grow(
        self, problem: Problem, assignment: Assignment, rows: np.ndarray, values: np.ndarray, guide: np.ndarray
    ) -> ForestMember:
        return grow_forest(
            replace(self.settings, min_leaf=round(self.settings.min_leaf * problem.repeats)),
            _binned_rows(problem).take(rows),
            values,
            problem.weights[rows] / problem.repeats,
            assignment.seed,
            guide=guide,
            effort=assignment.effort,
            cancelled=problem.cancelled,
        )


@dataclass(frozen=True)
class CellForestDesign:
    """Trees on the known cells, which cut on the features of rows and of labels."""

    settings: TreeSettings

    aim: ClassVar[Aim] = "both"
    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        return problem.label_features is not None

    def train(self, problem: Problem, assignment: Assignment) -> CellForest:
        assert problem.label_features is not None
        label_features = problem.label_features.astype(np.float32)
        targets = problem.aims[self.aim]
        positions, labels = np.nonzero(~np.isnan(targets[assignment.rows]))
        rows = assignment.rows[positions]
        shuffled = np.argsort(hashed(problem.keys.row[rows], labels))[: _POOL_IN_TREES * self.settings.most_rows]
        rows, labels = rows[shuffled], labels[shuffled]

        row_bins = _binned_rows(problem).take(rows)
        # Label features are no one's secret, so each label may have a bin of its own.
        label_bins = binned(label_features, np.repeat(label_features, ROWS_PER_BIN, axis=0)).take(labels)
        features = Binned(
            np.vstack([row_bins.bins, label_bins.bins]),
            np.vstack([row_bins.bounds, label_bins.bounds]),
            # Either side gets half of the draws, however many features it has.
            np.concatenate([side.chances / max(len(side.chances), 1) for side in (row_bins, label_bins)]),
        )
        forest = grow_forest(
            self.settings,
            features,
            targets[rows, labels][:, None],
            problem.weights[rows] / problem.repeats,
            assignment.seed,
            effort=assignment.effort,
            cancelled=problem.cancelled,
        )
        return CellForest(forest, np.arange(problem.X.shape[1]), label_features, np.zeros((problem.labels, 0), int))


def _with_last_added(forest: ForestMember) -> ForestMember:
    """The forest whose last target is added to each of the others."""
    leaves, offset = forest.leaves, forest.offset
    return replace(forest, leaves=leaves[:, :-1] + leaves[:, -1:], offset=offset[:-1] + offset[-1])


def _binned_rows(problem: Problem) -> Binned:
    return problem.cached("bins", lambda: binned(problem.X, problem.sample))
