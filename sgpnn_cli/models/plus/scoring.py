"""Expected scores from the members' outputs, and the first pick that they argue for."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.pairs import all_pairs
from sgpnn_cli.models.plus.intervals import Intervals
from sgpnn_cli.models.plus.mixture import MANY_LABELS, Beliefs, at_columns
from sgpnn_cli.models.plus.ordering import moved
from sgpnn_cli.models.plus.score_scales import ScoreScale, WayBack


@dataclass
class ScoreFactors:
    """A predicted score is the row's level plus the label's lead over that. Both are linear in the members' outputs."""

    leads: dict[str, float]  # on each member's centred utilities
    mean_edge: float  # and on the label's mean edge, through which all members take part
    levels: dict[str, float]  # on each member's mean utility

    def predicted_leads(self, beliefs: Beliefs) -> np.ndarray:
        """Rows × labels: by how much each label is expected to exceed the row's mean."""
        total = self.mean_edge * beliefs.mean_edges
        for name, factor in self.leads.items():
            total = total + factor * beliefs.outputs[name]
        return total - total.mean(axis=1, keepdims=True)

    def predicted(self, beliefs: Beliefs) -> np.ndarray:
        total = self.predicted_leads(beliefs).astype(np.float64)
        for name, factor in self.levels.items():
            total += factor * beliefs.outputs[name].mean(axis=1, keepdims=True)
        return total


@dataclass
class Scoring:
    """It predicts `standardised` scores. Skewed ones it also predicts as `normal` scores, and has a `way_back`."""

    scale: ScoreScale
    standardised: ScoreFactors
    tau_per_unit: float  # how much tau the first pick may cost for a standardised lead that is greater by 1
    normal: ScoreFactors | None = None
    way_back: WayBack | None = None
    intervals: Intervals | None = None

    def leads(self, beliefs: Beliefs) -> np.ndarray:
        return self.standardised.predicted_leads(beliefs)

    def expected(self, beliefs: Beliefs) -> np.ndarray:
        """Rows × labels of expected scores, within the range that training saw."""
        offset, unit, lowest, highest = self.scale
        plain = (offset + unit * self.standardised.predicted(beliefs)).clip(lowest, highest)
        if not self.normal or not self.way_back:
            return plain
        return self.way_back.expected(self.normal.predicted(beliefs), plain).clip(lowest, highest)

    def order(self, beliefs: Beliefs, leads: np.ndarray) -> np.ndarray:
        """The beliefs' order, in which one label has moved to the front if its lead repays the tau that this costs."""
        front = beliefs.order[:, :MANY_LABELS]
        earlier, later = all_pairs(front.shape[1])
        edges = beliefs.edges(front[:, earlier], front[:, later])
        # A label that moves to the front overturns the pairs in which it was the later one.
        is_later = np.eye(front.shape[1], dtype=np.float32)[later]  # pairs × places
        edges_overturned = edges @ is_later
        pairs = max(beliefs.labels * (beliefs.labels - 1) / 2, 1)
        tau_lost = 2 * edges_overturned / pairs  # an overturned pair adds minus its edge, in place of its edge
        gains = self.tau_per_unit * at_columns(leads, front) - tau_lost
        return moved(beliefs.order, gains.argmax(axis=1), 0)
