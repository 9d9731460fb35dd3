"""A method that keeps what the base class hands to it."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import Forecast, State, Training


@dataclass
class Seen(State):
    """Costs are the first features, rounded."""

    data: Training
    offers = frozenset({"costs", "confidence", "first", "scores"})

    def forecast(self, inputs, wanted):
        costs = np.resize(inputs.X.T, (sum(self.data.widths), len(inputs.X))).T.round()
        first = np.exp(-costs) / np.exp(-costs).sum(axis=1, keepdims=True)
        tables = Forecast(costs, None, np.full((len(costs), len(self.data.widths)), 0.9), first, -costs)
        return tables.mapped(inputs.offer.from_table)


class Spy(Ranker):
    state = Seen
    uses_weights = uses_scores = True
    most_one_hot = 3

    def __init__(self, subgroups=None, target="ranks", ties=False):
        self.subgroups, self.target, self.ties = subgroups, target, ties

    def _fit(self, data):
        return Seen(data)
