"""Boosting for label ranking."""

from dataclasses import replace
from typing import Any

import numpy as np

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.baselines.states import WeightedBorda, voted_ranks
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.parameters import Count, Seed, with_parameters
from sgpnn_cli.models.registry import method_class
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.rankings.metrics import row_metrics

_BASE_DEFAULTS = {"tree": {"min_leaf": 1}}  # fully grown trees gain 0.01 of tau on the small benchmarks
_LEAST_LOSS = 1e-6  # keeps the vote of a flawless member finite


@with_parameters
class BoostLR(Ranker):
    """Models of another method, each fitted on a sample that favours the rows which those before it ranked badly.

    After Dery and Shmueli, "BoostLR: a boosting-based learning ensemble for label ranking tasks", IEEE Access 8 (2020),
    which follows AdaBoost.R2. A row's loss is 1 − tau, over the largest loss of any row. The members vote by weighted
    Borda count. `base` names any method that takes weights, and `base_params` holds its parameters. Boosting ends
    after `rounds`, or once the mean loss is 0 or reaches ½.

    >>> BoostLR("iblr", random_state=0).fit([[0], [1]] * 9, [[1, 2, 3], [3, 2, 1]] * 9).predict([[1]]).tolist()
    [[3, 2, 1]]
    """

    state = WeightedBorda
    uses_weights = True

    base: str = "tree"
    base_params: dict[str, Any] | None = None
    rounds: Count = 50
    random_state: Seed = None

    @property
    def holds_rows(self) -> bool:  # type: ignore[override]
        return bool(method_class(self.base).holds_rows)

    def member(self, seed: int = 0) -> Any:
        """An unfitted estimator of the method `base`."""
        member = method_class(self.base)()
        seeded = {"random_state": seed} if "random_state" in member.get_params() else {}
        try:
            return member.set_params(**seeded | _BASE_DEFAULTS.get(self.base, {}) | (self.base_params or {}))
        except ValueError as error:
            raise InputError(f"base_params is not valid: {error}") from None

    def check_params(self) -> None:
        super().check_params()
        member = self.member()
        member.check_params()
        if not member.uses_weights:
            raise InputError(f"base={self.base!r} is not valid: that method cannot use weights.")
        if member._codes_as_paper():
            raise InputError(
                "base_params is not valid: with the paper's coding, a label may have no rank to vote with."
            )

    def check_shape(self, rows: int, labels: int) -> None:
        self.member().check_shape(rows, labels)

    def _fit(self, data: Training) -> WeightedBorda:
        rng = self._rng()
        data = data.take(np.flatnonzero(has_preference(data.ranks)))  # the other rows have no tau
        data = replace(data, ordinal=(False,))  # such a target has become a ranking among its thresholds
        chances = data.row_weights
        members, votes = [], []
        for _ in range(self.rounds):
            chances = chances / chances.sum()
            draws = rng.multinomial(len(data), chances)
            sample = replace(data, weights=draws.astype(float)).take(np.flatnonzero(draws))
            member = self.member(int(rng.integers(2**32)))._fit(sample)

            losses = 1 - row_metrics(data.ranks, voted_ranks(member, data), names=["tau"])[:, 0]
            losses /= losses.max() or 1
            mean_loss = max(chances @ losses, _LEAST_LOSS)
            if mean_loss >= 0.5:
                break
            odds = mean_loss / (1 - mean_loss)
            members.append(member)
            votes.append(-np.log(odds))
            if not losses.any():
                break
            chances = chances * odds ** (1 - losses)
        return WeightedBorda(self.base, members or [member], np.array(votes or [1.0]))
