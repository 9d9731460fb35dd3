"""What a model keeps of how ids differ, and how that turns its base forecast into a row's own."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.models.contract import Forecast, Inputs, Known, Output
from sgpnn_cli.models.random_effects import outputs
from sgpnn_cli.models.random_effects.design import Design, numbered_units, unit_keys
from sgpnn_cli.models.random_effects.gaussians import Gaussian, stacked
from sgpnn_cli.models.random_effects.predictive import predictives

# What the random effects need of the base forecast. It has scores only where the method learnt from some.
NEEDED: frozenset[Output] = frozenset({"costs", "utilities", "first", "scores"})
_STEPS = (0.8, 0.7, 0.5, 0.4, 0.3)  # towards a posterior. Shrinking steps average out the noise of the draws


@dataclass(frozen=True)
class Posterior:
    """The `coefficients` of a new unit of each of the `ids`, and then those of the `units` with these keys.

    The last coefficients are the population's.
    """

    ids: pd.Index
    units: pd.Index
    coefficients: Gaussian

    def numbers(self, inputs: Inputs, ids: np.ndarray) -> np.ndarray:
        """The number of each row's coefficients: its unit's, or else its id's, or else −1."""
        numbers = self.ids.get_indexer(pd.Index(ids))
        if not len(self.units):
            return numbers
        units = self.units.get_indexer(pd.Index(unit_keys(inputs, ids)))
        return np.where(units >= 0, len(self.ids) + units, numbers)


@dataclass(frozen=True)
class Past:
    """What is known of some rows to predict: their `ids` with a `posterior`, and their lines' `measured` scores.

    Those are NaN where a line is still open, and −∞ where it came last without a score.
    """

    posterior: Posterior
    ids: np.ndarray
    measured: np.ndarray


@dataclass
class RandomEffects:
    """How ids differ from the base forecast. It holds nothing about any one of them.

    Attributes
    ----------
    prior : the distribution of the ids' coefficients.
    within : the covariance of a unit's coefficients around its id's. None where the units are the ids.
    noise : the variance of a score around its latent value, for each of the design's labels.
    shrinkage : for each coefficient, how much of the move to its posterior is taken. The held-out test sets it.
    z_score : of the gain in that test.
    multipliers : the standard deviations that each label's 90% interval reaches: without a history, and with one.
    sharpness : for each subgroup, the factor on log-worths that calibrates the chances of being first.
    picks_only : for each subgroup, whether each training row just picked one label.
    marks : for each subgroup whose scores only mark a best and perhaps a worst: those of the worst, others and best.
    mixes : whether the chances for an unknown id are the mean over the population. If not, they are the base's.
    """

    design: Design
    prior: Gaussian
    within: np.ndarray | None
    noise: np.ndarray
    shrinkage: np.ndarray
    z_score: float
    multipliers: np.ndarray
    sharpness: np.ndarray
    picks_only: list[bool]
    marks: list[np.ndarray | None]
    mixes: bool

    @property
    def population(self) -> Gaussian:
        """The coefficients of a row whose id is unknown."""
        return self.prior.widened(self.within)

    def add_without_history(self, wanted: Set[Output]) -> bool:
        """Whether they add anything to these outputs where no id is known."""
        has_marks = any(marks is not None for marks in self.marks)
        return self.mixes or "interval" in wanted or ("scores" in wanted and has_marks)

    def posterior(self, known: Known, weights: np.ndarray | None = None) -> Posterior:
        """What the known answers say about their ids. Their forecast has the outputs `NEEDED`."""
        from sgpnn_cli.models.random_effects.evidence import Answers, telling_rows  # it loads SciPy

        rows = self.design.rows(known.inputs, known.forecast)
        telling = telling_rows(rows, known.ranks, known.scores)
        if not len(telling):
            return Posterior(pd.Index([]), pd.Index([]), stacked([self.population]))
        inputs, ids = known.inputs.take(telling), known.ids[telling]
        keys, units, owners = numbered_units(inputs, ids, nested=self.within is not None)
        ranks, scores = (rows.offer.of_rows(values, telling) for values in (known.ranks, known.scores))
        answers = Answers(rows.take(telling), ranks, scores, units, None if weights is None else weights[telling])
        found = answers.posteriors(owners, self.prior, self.within, self.noise, _STEPS)
        if self.within is None:
            keys, table = keys[:0], stacked([found.ids, self.population])
        else:
            table = stacked([found.ids.widened(self.within), found.units, self.population])
        return Posterior(pd.Index(np.unique(ids)), keys, table.shrunk(self.population, self.shrinkage))

    def apply(self, forecast: Forecast, inputs: Inputs, wanted: Set[Output], past: Past | None, ties: bool) -> None:
        """Turn the base `forecast`, which has the outputs `wanted` and `NEEDED`, into each row's own."""
        rows = self.design.rows(inputs, forecast)
        numbers, measured = np.full(len(inputs), -1), np.broadcast_to(np.nan, rows.base.shape)
        if past is not None:
            numbers, measured = past.posterior.numbers(inputs, past.ids), past.measured
        is_known = numbers >= 0
        is_known[inputs.offer.rows[~np.isnan(measured)]] = True
        is_moved = is_known[inputs.offer.rows] & (rows.is_scored | self.shrinkage.all())
        is_marked = np.array([marks is not None for marks in self.marks])[inputs.offer.line_subgroups]
        # Models of format 3 have intervals of their own for ids without a history.
        lacks_interval = (rows.is_scored | is_marked) & ("interval" in wanted and forecast.interval is None)
        if lacks_interval.any():
            forecast.interval = np.full((*rows.base.shape, 2), np.nan)

        # Without a history, the population gives the intervals, the scores of marks and, if it `mixes`, the chances.
        needs_population = ~is_moved & (lacks_interval | is_marked | (self.mixes & ~rows.is_scored))
        for has_history, lines in [(False, needs_population), (True, is_moved)]:
            coefficients = past.posterior.coefficients if past and has_history else self.population
            for predictive in predictives(rows, lines, coefficients, self.population, numbers, self.noise):
                subgroup, known_scores = predictive.subgroup, measured[predictive.lines]
                sharpness, picks_only, marks = self.sharpness[subgroup], self.picks_only[subgroup], self.marks[subgroup]
                if has_history or (self.mixes and predictive.scale is None):
                    if picks_only or wanted & {"first", "scores"}:
                        outputs.write_chances(forecast, predictive, sharpness, known_scores)
                    if picks_only or has_history:
                        outputs.write_order(forecast, predictive, known_scores, picks_only, ties)
                if predictive.scale is not None:
                    multipliers = self.multipliers[int(has_history), rows.label_rows[predictive.lines]]
                    outputs.write_interval(forecast, predictive, multipliers, known_scores)
                elif marks is not None and forecast.scores is not None and wanted & {"scores", "interval"}:
                    outputs.write_marks(forecast, predictive, sharpness, marks)
