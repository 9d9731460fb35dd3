"""How the ids differ from each other, by the model that also learns from history (`models/random_effects`)."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from sgpnn_cli.explanation.held_out import ScoredFold
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.random_effects.population import Population, fit_population
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.reading.dataset import id_column
from sgpnn_cli.stats.sums import summing

_SEED = 0  # fixed, so that shares and utilities depend on the data alone
_FEWEST_DECISIONS = 1.5  # of an average id: one answer must be able to predict another
_MOST_LINES = 1000  # of an average row: on longer ones, the fit takes many times as long as all the rest


class People:
    """The ids' random effects around a fitted model. They are estimated when something first needs them.

    Ids have tastes for labels and line features. A place has the same effect on all.
    """

    def __init__(self, sample: Sample, model: WorthModel) -> None:
        self.sample, self.model = sample, model
        self.worths = np.zeros(len(sample.labels)) if sample.nameless else np.nan_to_num(model.worths)
        self.terms = model.line_terms.features
        self.slopes = model.estimate[model.slopes][: len(self.terms)]

    @cached_property
    def _population(self) -> Population | None:
        data, model = self.sample.data, self.model
        of_terms = model.line_terms.of_lines(data) @ model.estimate[model.slopes]
        return self._fitted(self.sample, self.worths[data.offer.labels] + of_terms)

    def _features(self, sample: Sample) -> csr_array:
        """Lines × the terms of the line features."""
        return self.model.line_terms.of_lines(sample.data)[:, : len(self.terms)]

    def first_shares(self) -> np.ndarray:
        """Each label's chance to be first when all are on offer, each with its average line features."""
        data = self.sample.data
        weights = self.sample.weights[data.offer.rows] * ~np.isnan(data.line_ranks)
        totals = summing(data.offer.labels, len(self.worths), weights)
        usual = self.worths + totals @ (self._features(self.sample) @ self.slopes) / totals.sum(axis=1).clip(1e-12)
        usual[np.isnan(self.model.worths)] = np.nan
        if self._population is not None and self._population.differs:
            return self._population.first_shares(usual)
        return np.concatenate([chances(usual[at], ~np.isnan(usual[at])) for at in slices(self.sample.data.sizes)])

    def differences(self, held_out: tuple[Sample, list[ScoredFold]] | None) -> pd.DataFrame | None:
        """The table of `Explanation.differences`. With `held_out` rows, it measures from their predictions."""
        if _decisions_per_id(self.sample) < _FEWEST_DECISIONS:
            return None
        if held_out is None:
            population = self._population
        else:
            sample, folds = held_out
            utilities = np.full(sample.data.offer.line_count, np.nan)
            for scored in folds:
                utilities[sample.data.offer.line_numbers(scored.fold.rows)] = scored.utilities
            population = self._fitted(sample, utilities)
        if population is None:
            return None
        means = population.means(self.worths, self.slopes)
        spreads = population.spreads(self.worths, self.slopes)
        table = self._named(np.array([means, spreads]), np.arange(len(means))).T.set_axis(["mean", "spread"], axis=1)
        return table if population.differs else table.iloc[:0]

    def individuals(self) -> pd.DataFrame:
        """The table of `Explanation.individuals`."""
        population, common = self._population, np.r_[self.worths, self.slopes]
        columns = np.r_[np.sort(self.model.leading), len(self.worths) : len(common)]
        if population is None or not population.differs:
            utilities = np.tile(common[columns], (self.sample.id_count, 1))
        else:
            utilities = population.individuals(self.worths, self.slopes, columns)
        data, first_rows = self.sample.data, np.unique(self.sample.ids, return_index=True)[1]
        if data.groups is None:
            names = pd.Index(data.X.index[first_rows], name="row")
        else:
            names = pd.Index(data.groups[first_rows], name=id_column(data.recipe.get("id", ())))
        return self._named(utilities, columns).set_axis(names)

    def _named(self, utilities: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
        """Utilities of some `columns` among the labels and terms, in the user's units and without nameless labels."""
        names = np.array([*self.sample.labels, *(term.name for term in self.terms)], object)
        units = np.r_[np.where(self.model.likelihood.counts, 1, np.nan), [term.unit for term in self.terms]]
        table = pd.DataFrame(utilities / units[columns], columns=list(names[columns]), copy=False)
        return table.loc[:, columns >= len(self.worths)] if self.sample.nameless else table

    def _fitted(self, sample: Sample, utilities: np.ndarray) -> Population | None:
        """How the ids' rankings differ from their lines' log-worths, which are NaN in rows to leave out."""
        data = sample.data
        if data.offer.line_count > _MOST_LINES * len(data):
            return None
        training = Training(
            X=np.zeros((len(data), 1)),
            codes=np.zeros((len(data), 0), int),
            offer=data.offer.with_values(self._features(sample).toarray() if self.terms else None),
            n_numbers=0,
            origins=np.zeros(0, int),
            code_levels=(),
            line_ranks=data.line_ranks,
            ordinal=(False,) * len(data.sizes),
            groups=sample.ids,
            weights=None if data.weights is None else sample.weights,
        )
        return fit_population(training, utilities, np.random.default_rng(_SEED))


def _decisions_per_id(sample: Sample) -> float:
    """How often an average id put some labels before others: once in a pick, and twice in a ranking of three."""
    last = sample.data.offer.per_ranking(lambda ranks: np.fmax.reduce(ranks, axis=1), sample.data.line_ranks, empty=1)
    return float(np.nansum(last - 1) / sample.id_count)
