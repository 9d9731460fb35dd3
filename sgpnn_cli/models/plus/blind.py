"""The designs that ignore the rows' features. They are what the other members have to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.plus.members import ConstantMember
from sgpnn_cli.models.plus.problem import Aim, Assignment, Problem
from sgpnn_cli.models.plus.process import MOST_LABELS, posterior_mean
from sgpnn_cli.rankings.effects import row_centred


@dataclass(frozen=True)
class PriorDesign:
    """The utilities that best explain the comparisons."""

    aim: ClassVar[Aim] = "ranks"
    sees_labels: ClassVar[bool] = False

    def suits(self, problem: Problem) -> bool:
        return True

    def train(self, problem: Problem, assignment: Assignment) -> ConstantMember:
        return ConstantMember(assignment.prior)


@dataclass(frozen=True)
class LabelMeansDesign:
    """Each label's mean, allowing for the rows that it appears in. Labels with similar features inform each other."""

    aim: ClassVar[Aim] = "scores"  # or the ranks, where there are none
    sees_labels: ClassVar[bool] = True

    def suits(self, problem: Problem) -> bool:
        # With neither, the prior is the better summary of ranks.
        return problem.scores is not None or problem.label_features is not None

    def train(self, problem: Problem, assignment: Assignment) -> ConstantMember:
        aim: Aim = "ranks" if problem.scores is None else "scores"
        if problem.label_features is not None and problem.labels <= MOST_LABELS:
            no_features = np.zeros((problem.rows, 1), np.float32)
            process = posterior_mean(problem, no_features, aim, assignment.rows)
            return ConstantMember(process.utilities(no_features[:1])[0].astype(np.float32))
        targets, weights = problem.aims[aim][assignment.rows], problem.weights[assignment.rows]
        rows, labels = np.nonzero(~np.isnan(targets))
        if not len(rows):
            return ConstantMember(np.zeros(problem.labels, np.float32))
        effects = row_centred(targets, weights)[1]
        level = np.average(targets[rows, labels] - effects[labels], weights=weights[rows])
        return ConstantMember((level + effects).astype(np.float32))
