"""Which members are tried on every dataset, and how much work goes into them.

The settings were found by search on the data of docs/benchmarks.md. docs/sgpnn-plus.md says what each member suits.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.plus.blind import LabelMeansDesign, PriorDesign
from sgpnn_cli.models.plus.forests import CellForestDesign, ForestDesign
from sgpnn_cli.models.plus.growing import TreeSettings
from sgpnn_cli.models.plus.networks import NetworkDesign
from sgpnn_cli.models.plus.problem import Problem
from sgpnn_cli.models.plus.process import MOST_LABELS, MOST_ROWS, ProcessDesign

BlindDesign = PriorDesign | LabelMeansDesign
Design = BlindDesign | NetworkDesign | ForestDesign | CellForestDesign | ProcessDesign

# A forest's share of the expected scores, against the process's 1. Trees do best on a full table, and poorly with gaps.
_FOREST_SHARE_WHEN_EMPTY, _FOREST_SHARE_PER_DENSITY = 0.1, 2.5


@dataclass(frozen=True)
class Candidate:
    """A design, with the weight that it has until held-out rows say otherwise."""

    design: Design
    weight: float

    def prior_weight(self, problem: Problem) -> float:
        """Its `weight`, less in a table with gaps if it must learn each label's use of the features alone."""
        if isinstance(self.design, BlindDesign) or self.design.sees_labels:
            return self.weight
        return self.weight * problem.density

    def score_share(self, problem: Problem) -> float:
        """Its relative share of the expected scores. A member that also aims at the ranks would distort them."""
        if problem.scores is None:
            return 0
        if self.design.aim != "scores":  # past the process's limit, no other member reads the labels' features
            return float(isinstance(self.design, CellForestDesign) and problem.labels > MOST_LABELS)
        if self.design.sees_labels:
            return min(1, MOST_ROWS / problem.rows)  # the share of the rows that the process learns from
        share = _FOREST_SHARE_WHEN_EMPTY + _FOREST_SHARE_PER_DENSITY * problem.density
        # The process fills gaps from similar labels. On plates with gaps, the square gave the best first picks.
        return share if problem.label_features is None else share * problem.density**2


@dataclass(frozen=True)
class CandidatePlan:
    candidates: dict[str, Candidate]
    held_out_groups: int  # folds are added until they hold this many ids (or rows, without ids), or all
    trial_effort: float  # of the members that are scored on the folds
    final_effort: float

    def suited(self, problem: Problem) -> list[str]:
        """The names of the candidates to try."""
        suited = {name: each.design for name, each in self.candidates.items() if each.design.suits(problem)}
        if problem.label_features is not None and np.isnan(problem.aims["both"]).all(axis=0).any():
            # Only these can place a label that no row ranks.
            suited = {name: design for name, design in suited.items() if design.sees_labels}
        has_features = np.ptp(problem.sample, axis=0).any()
        return list(suited) if has_features else self.blind(suited)

    def blind(self, names: Iterable[str]) -> list[str]:
        """Those of some candidates that ignore the rows' features."""
        return [name for name in names if isinstance(self.candidates[name].design, BlindDesign)]


_FEW_ROWS = 5000  # per tree. On large data, `focused` finds the fine structure, and larger trees here only cost time

CANDIDATES = {
    "prior": Candidate(PriorDesign(), weight=0.05),
    "label-means": Candidate(LabelMeansDesign(), weight=0.15),
    "linear": Candidate(NetworkDesign(learning_rate=0.05, weight_decay=0.03), weight=0.35),
    "additive": Candidate(NetworkDesign(ramps=8, ramp_gain=2, learning_rate=0.1, weight_decay=0.03), weight=0),
    "sparse": Candidate(
        NetworkDesign(
            hidden=(32,), ramps=8, ramp_gain=3, learning_rate=0.05, weight_decay=0.03, sparsity=1, dropout=0.15
        ),
        weight=0,
    ),
    "deep": Candidate(NetworkDesign(hidden=(64, 64), ramps=8, ramp_gain=0.7, weight_decay=0.1, widens=True), weight=0),
    "forest": Candidate(
        ForestDesign(TreeSettings(trees=48, feature_share=0.5, focus=0.3, shrinkage=3, most_rows=_FEW_ROWS)), weight=0.2
    ),
    "focused": Candidate(
        ForestDesign(
            TreeSettings(trees=48, feature_share=0.4, least_tries=3, focus=0.95, focus_power=1.6, shrinkage=14)
        ),
        weight=0.05,
    ),
    "smooth": Candidate(
        ForestDesign(
            TreeSettings(trees=128, feature_share=0.15, min_leaf=2, focus=0, shrinkage=25, most_rows=_FEW_ROWS)
        ),
        weight=0.05,
    ),
    "score-forest": Candidate(ForestDesign(TreeSettings(trees=96, focus=0.3, shrinkage=1), aim="scores"), weight=0),
    "cell-forest": Candidate(
        CellForestDesign(
            TreeSettings(feature_share=0.02, least_tries=4, min_leaf=2, focus=0, shrinkage=4, most_rows=8000)
        ),
        weight=0.35,
    ),
    "process": Candidate(ProcessDesign(), weight=0.3),
    # Tried on any number of rows: no other member learns a row's level of scores from many weak features.
    "score-process": Candidate(ProcessDesign(aim="scores", most_rows=np.inf), weight=0),
    "skewed-forest": Candidate(
        ForestDesign(TreeSettings(trees=48, focus=0.3, shrinkage=1), aim="normal scores"), weight=0
    ),
    "skewed-process": Candidate(ProcessDesign(aim="normal scores"), weight=0),
}

# One network and one forest stand for all of their kind.
_FAST_NETWORK = NetworkDesign(hidden=(32,), ramps=16, ramp_gain=1.5, weight_decay=0.2, sparsity=0.25)
_FAST_FOREST = TreeSettings(feature_share=0.3, most_tries=8, min_leaf=2, focus=0.9, focus_power=1.7, shrinkage=8)
_KEPT_IN_FAST = ("prior", "label-means", "linear", "score-forest", "skewed-forest", "cell-forest")
_FAST_CANDIDATES = {name: CANDIDATES[name] for name in _KEPT_IN_FAST} | {
    "shallow": Candidate(_FAST_NETWORK, weight=0),
    "focused": Candidate(ForestDesign(_FAST_FOREST), weight=0.2),
    "process": Candidate(ProcessDesign(most_rows=100), weight=0.3),
    "score-process": Candidate(ProcessDesign(aim="scores", most_rows=0), weight=0),  # only for labels with features
}

FULL = CandidatePlan(CANDIDATES, held_out_groups=1000, trial_effort=0.4, final_effort=1.0)
FAST = CandidatePlan(_FAST_CANDIDATES, held_out_groups=150, trial_effort=0.25, final_effort=0.5)
# For the few rows of a subgroup that stacks on others' predictions.
_STACKING_CANDIDATES = {name: CANDIDATES[name] for name in ("prior", "label-means", "linear", "forest", "process")}
STACKING = CandidatePlan(_STACKING_CANDIDATES, held_out_groups=500, trial_effort=0.3, final_effort=1.0)
