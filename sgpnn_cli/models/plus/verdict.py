"""What the trials say: which candidates stay, and with what weight.

Members that read the features can know single rows, and among few rows one of them always looks good by luck. So they
are kept only as far as held-out rows show that they beat the blind members, which ignore the features.
"""

from collections.abc import Mapping

import numpy as np

from sgpnn_cli.models.plus.candidates import CandidatePlan
from sgpnn_cli.models.plus.trials import Scoreboard, Trials, Weights, between
from sgpnn_cli.stats.by_id import credit


class Verdict:
    """`credit` is how far the members that read features have proved themselves, from 0 to 1."""

    def __init__(self, trials: Trials, plan: CandidatePlan) -> None:
        self.trials = trials
        problem, names = trials.problem, list(trials.outputs)
        candidates = {name: plan.candidates[name] for name in names}
        self._score_shares = {name: share for name, each in candidates.items() if (share := each.score_share(problem))}
        self._normal = [name for name, each in candidates.items() if each.design.aim == "normal scores"]
        self.board = Scoreboard(trials, {name: each.prior_weight(problem) for name, each in candidates.items()})
        self.blind = plan.blind(names)
        self._best, self._best_blind = self.board.best_weights(names), self.board.best_weights(self.blind)
        self.credit = max(self.board.credit(self._best, self._best_blind), self._credit_on_scores())

    def contenders(self) -> list[str]:
        """The candidates that stay for further trials."""
        staying = {*self._best, *self._score_shares, *self._normal, *self.blind}
        return [name for name in self.trials.outputs if name in staying]

    def weights(self) -> Weights:
        return between(self._best, self._best_blind, self.credit)

    def score_shares(self) -> dict[str, float]:
        """The members' relative shares of the expected scores."""
        shares = self._shares(blind=False) if self.credit else {}
        return shares or self._shares(blind=True)

    def normal_members(self) -> list[str]:
        """The members that predict skewed scores as normal scores."""
        return self._normal if self.credit else []

    def _shares(self, blind: bool) -> dict[str, float]:
        return {name: share for name, share in self._score_shares.items() if (name in self.blind) == blind}

    def _credit_on_scores(self) -> float:
        """How far the members that read features beat the blind ones by more than luck, in squared error on scores."""
        problem, rows = self.trials.problem, self.trials.rows
        with_features, without = self._shares(blind=False), self._shares(blind=True)
        if not with_features or not without:
            return 0.0

        def row_errors(shares: Mapping[str, float]) -> np.ndarray:
            outputs = [self.trials.outputs[name] for name in shares]
            predicted = np.average(outputs, axis=0, weights=list(shares.values()))
            return problem.weights[rows] * np.nansum(np.square(predicted - problem.aims["scores"][rows]), axis=1)

        return credit(row_errors(without) - row_errors(with_features), problem.groups[rows])
