"""A fitted sgpnn-plus. It predicts with NumPy alone."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sgpnn_cli.models.blocks import forecast_by_blocks
from sgpnn_cli.models.contract import Forecast, Inputs, Output, State
from sgpnn_cli.models.pairs import all_pairs, pair_cells, pair_table
from sgpnn_cli.models.plus.confidence import PlacePairs
from sgpnn_cli.models.plus.first_chances import first_chances
from sgpnn_cli.models.plus.members import Members, outputs_of
from sgpnn_cli.models.plus.mixture import MANY_LABELS, Beliefs, Mixture
from sgpnn_cli.models.plus.scoring import Scoring
from sgpnn_cli.rankings.blocks import by_set_size
from sgpnn_cli.rankings.buckets import best_buckets


@dataclass
class Ensemble:
    """Trained members, and how they are mixed."""

    members: Members
    mixture: Mixture

    def beliefs(self, X: np.ndarray) -> Beliefs:
        return Beliefs(self.mixture, outputs_of(self.members, X))


def lent_predictions(beliefs: Beliefs) -> np.ndarray:
    """Rows × labels: what a subgroup tells others. Twice the mean edges have about the spread of scaled features."""
    return 2 * beliefs.mean_edges


@dataclass
class Borrowing:
    """What a subgroup takes from others: members that read what the `lenders` predict, and then its features.

    The `mixture` is of these and of the subgroup's own members.
    """

    lenders: list[int]
    members: Members
    mixture: Mixture

    def beliefs(self, unaided: Beliefs, X: np.ndarray, all_unaided: Sequence[Beliefs]) -> Beliefs:
        lent = [lent_predictions(all_unaided[lender]) for lender in self.lenders]
        return Beliefs(
            self.mixture, unaided.outputs | outputs_of(self.members, np.hstack([*lent, X], dtype=np.float32))
        )


@dataclass
class Ranking:
    """How a subgroup's forecast follows from the beliefs about its labels.

    The questions of `ties` are whether each pair ties, in the order of `numpy.triu_indices`.
    """

    place_pairs: PlacePairs
    first_factors: dict[str, float]
    scoring: Scoring | None
    ties: Ensemble | None
    first_lifts: np.ndarray | None = None  # on each label's log chance of being first

    def forecast(self, beliefs: Beliefs, X: np.ndarray, offered: np.ndarray | None, wanted: Set[Output]) -> Forecast:
        """Its outputs are rows × labels. Those of labels that are not `offered` do not matter."""
        forecast = self._within_offers(beliefs, X, offered, wanted)
        if "pairwise" in wanted:
            forecast.pairwise = [_pair_chances(beliefs)]
        if "utilities" in wanted:
            forecast.utilities = beliefs.log_worths
        if self.scoring and wanted & {"scores", "interval"}:
            scale, intervals = self.scoring.scale, self.scoring.intervals
            forecast.scores = self.scoring.expected(beliefs)
            if intervals and "interval" in wanted:
                forecast.interval = intervals.around(forecast.scores, scale.lowest, scale.highest)
        return forecast

    def _within_offers(
        self, beliefs: Beliefs, X: np.ndarray, offered: np.ndarray | None, wanted: Set[Output]
    ) -> Forecast:
        """The costs, confidence and first chances, for which each row has only the labels that it offers."""
        costs, first = np.zeros((2, beliefs.rows, beliefs.labels))
        confidence = np.zeros((beliefs.rows, 1))
        all_leads = self.scoring.leads(beliefs) if self.scoring else None
        all_untied = _untied_chances(self.ties.beliefs(X), beliefs.labels) if self.ties else None
        for rows, labels in offers(beliefs, offered):
            among, cells = beliefs.among(rows, labels), (rows[:, None], labels)
            leads = None if all_leads is None else all_leads[cells]
            if all_untied is not None:
                costs[cells], confidence[rows, 0] = _order_with_ties(among, all_untied[pair_cells(rows, labels)])
            else:
                order = self.scoring.order(among, leads) if self.scoring and leads is not None else among.order
                costs[cells] = np.argsort(order, axis=1)
                if "confidence" in wanted:
                    confidence[rows, 0] = self.place_pairs.expected_tau(among, order)
            if "first" in wanted:
                lifts = 0 if self.first_lifts is None else self.first_lifts[labels]
                first[cells] = first_chances(self.first_factors, among, leads, lifts)
        return Forecast(costs=costs, confidence=confidence, first=first)


def offers(beliefs: Beliefs, offered: np.ndarray | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size of offer but 0: the rows that have it, and rows × that size of their labels."""
    if offered is None:
        offered = np.ones((beliefs.rows, beliefs.labels), bool)
    return ((rows, labels) for rows, labels in by_set_size(offered) if labels.size)


def _pair_chances(beliefs: Beliefs) -> np.ndarray:
    """Rows × labels × labels: P(label i precedes label j, if they do not tie)."""
    return 0.5 + beliefs.table.astype(np.float64) / 2


def _yes_chances(beliefs: Beliefs) -> np.ndarray:
    """Rows × questions: the probability of a yes. Question k is label k + 1, set against label 0."""
    questions = np.arange(1, beliefs.labels)[None]
    return (1 + beliefs.edges(questions, np.zeros_like(questions))) / 2


def _untied_chances(about_ties: Beliefs, labels: int) -> np.ndarray:
    """Rows × labels × labels: the probability that two labels do not tie."""
    return np.abs(pair_table(1 - _yes_chances(about_ties), all_pairs(labels), labels), dtype=float)


def _order_with_ties(beliefs: Beliefs, untied: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranks with the best expected tau_x, and each row's expected tau over the pairs that the truth orders."""
    ranks = best_buckets(untied * _pair_chances(beliefs))
    predicted_signs = np.sign(ranks[:, None] - ranks[:, :, None])  # 1 where label i is put before label j
    agreement = (untied * predicted_signs * beliefs.table).sum(axis=(1, 2))
    return ranks, agreement / untied.sum(axis=(1, 2)).clip(1e-9)


def _level_costs(beliefs: Beliefs) -> np.ndarray:
    """An ordinal target as a ranking of the row, in column 0, among the thresholds between its levels.

    The row passes those that it more likely passes than not. That is the median level, with the least expected error.
    """
    costs = np.tile(np.arange(beliefs.labels, dtype=np.float64), (beliefs.rows, 1))
    costs[:, 0] = (_yes_chances(beliefs) > 0.5).sum(axis=1) + 0.5
    return costs


@dataclass
class Part:
    """One subgroup. For each column of `Inputs.codes`, `profiles` holds the numbers that stand for each category.

    Without a `ranking` it is an ordinal target, whose questions are whether the row passes each threshold.
    """

    profiles: list[np.ndarray]
    ensemble: Ensemble
    borrowing: Borrowing | None
    ranking: Ranking | None


def with_profiles(inputs: Inputs, profiles: list[np.ndarray]) -> np.ndarray:
    """The matrix that a part's members read: the numbers that stand for its categories, and then the other features."""
    profiled = [table[codes] for table, codes in zip(profiles, inputs.codes.T, strict=True)]
    return np.hstack([*profiled, inputs.X], dtype=np.float32)


@dataclass
class Blend(State):
    """A part for each subgroup of `widths` columns."""

    widths: list[int]
    parts: list[Part]

    kind: ClassVar[str] = "blend"
    offers: ClassVar[frozenset[Output]] = frozenset(
        {"costs", "pairwise", "confidence", "first", "scores", "interval", "utilities"}
    )

    def forecast(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        needs_all_pairs = "pairwise" in wanted or any(part.ranking and part.ranking.ties for part in self.parts)
        tabled = max(self.widths) if needs_all_pairs else min(max(self.widths), MANY_LABELS)
        cells_per_row = max(tabled**2, sum(self.widths), inputs.X.shape[1])
        return forecast_by_blocks(self._forecast_block, inputs, wanted, cells_per_row)

    def _forecast_block(self, inputs: Inputs, wanted: Set[Output]) -> Forecast:
        features = [with_profiles(inputs, part.profiles) for part in self.parts]
        unaided_beliefs = [part.ensemble.beliefs(X) for part, X in zip(self.parts, features, strict=True)]
        forecasts: list[Forecast] = []
        offer = inputs.offer.bare()
        for index, (part, X, unaided) in enumerate(zip(self.parts, features, unaided_beliefs, strict=True)):
            beliefs = part.borrowing.beliefs(unaided, X, unaided_beliefs) if part.borrowing else unaided
            own = offer.subgroups(index)
            if part.ranking:
                tables = part.ranking.forecast(beliefs, X, own.offered, wanted)
            else:
                tables = Forecast(costs=_level_costs(beliefs))
            forecasts.append(tables.mapped(own.from_table))
        return Forecast.joined(forecasts, offer)
