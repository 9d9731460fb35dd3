"""How the ids differ from each other, by the model that also learns from history (`models/random_effects`)."""

from dataclasses import replace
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
from sgpnn_cli.training.predicted_table import named_apart

_SEED = 0  # fixed, so that shares and utilities depend on the data alone
_FEWEST_DECISIONS = 1.5  # of an average id: one answer must be able to predict another
RARE_LINES = 10  # a label with fewer compared lines may lead by luck
_MOST_FOR_RARE = 0.1  # of the first places, which such labels may take before the shares are unknown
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
        return self._fitted(self.sample, self._log_worths(self.sample))

    @property
    def _can_tell(self) -> bool:
        """Whether the data would show it if the ids differed."""
        return self.sample.decisions_per_id >= _FEWEST_DECISIONS

    @property
    def differing(self) -> Population | None:
        """The random effects, if an id's answers predict its others."""
        return self._population if self._can_tell and self._population and self._population.differs else None

    def _log_worths(self, sample: Sample) -> np.ndarray:
        data, model = sample.data, self.model
        return self.worths[data.offer.labels] + model.line_terms.of_lines(data) @ model.estimate[model.slopes]

    def _features(self, sample: Sample) -> csr_array:
        """Lines × the terms of the line features."""
        return self.model.line_terms.of_lines(sample.data)[:, : len(self.terms)]

    def first_shares(self) -> np.ndarray:
        """Each label's chance to be first when all are on offer, each with its usual lead in the line features.

        It is NaN where the data cannot tell how the ids differ, or where it would rest on labels that were hardly seen.
        """
        sample, offer, unknown = self.sample, self.sample.data.offer, np.full(len(self.worths), np.nan)
        if not self._can_tell:
            return unknown
        of_lines = self._features(sample) @ self.slopes
        leads = offer.per_line(lambda table: table - table.mean(axis=1, keepdims=True), of_lines)
        totals = summing(offer.labels, len(self.worths), sample.weights[offer.rows] * sample.compared)
        usual = self.model.worths + totals @ leads / totals.sum(axis=1).clip(1e-12)
        if self.differing:
            shares = self.differing.first_shares(usual)
        else:
            shares = np.concatenate([chances(usual[at], ~np.isnan(usual[at])) for at in slices(offer.sizes)])
        is_rare = self.model.likelihood.counts < RARE_LINES
        return unknown if np.nansum(shares[is_rare]) > _MOST_FOR_RARE * len(offer.sizes) else shares

    def differences(self, held_out: tuple[Sample, list[ScoredFold]] | None) -> pd.DataFrame | None:
        """The table of `Explanation.differences`. With `held_out` rows, it measures from their predictions."""
        if not self._can_tell:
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
        means, spreads = population.means(self.worths, self.slopes), population.spreads(self.worths, self.slopes)
        table = pd.DataFrame({"mean": means / self._units, "spread": spreads / self._units})
        table = table.iloc[len(self.worths) :] if self.sample.nameless else table
        return table if population.differs else table.iloc[:0]

    def parameters(self) -> np.ndarray:
        """A weighted sample of the ids × the model's described parameters. It is one row where ids are alike."""
        model, described = self.model, self.model.estimate[self.model.described]
        if not self.differing:
            return described[None]
        places, size = len(model.line_terms.places), len(self.worths) + len(self.terms)
        tastes = self.differing.sampled(self.worths, self.slopes, np.arange(size + places - len(described), size))
        return np.hstack([tastes, np.tile(described[tastes.shape[1] :], (len(tastes), 1))])

    def log_chances(self, others: Sample) -> np.ndarray | None:
        """The log-probability of each of some other ids' rankings."""
        if self._population is None:
            return None
        return replace(self._population, data=self._training(others), utilities=self._log_worths(others)).log_chances()

    @property
    def _columns(self) -> np.ndarray:
        """Those of the labels and terms that get a column in a table."""
        return np.r_[np.sort(self.model.leading), len(self.worths) + np.arange(len(self.terms))]

    def named_parameters(self, parameters: np.ndarray) -> pd.DataFrame:
        """Rows of the model's parameters, with the columns of `individuals`."""
        model, worths = self.model, np.zeros((len(parameters), len(self.worths)))
        if not self.sample.nameless:
            worths = model.likelihood.centred(parameters[:, model.constants])
        return self._table(np.hstack([worths, parameters[:, model.slopes]])[:, self._columns])

    def individuals(self) -> pd.DataFrame:
        """The table of `Explanation.individuals`, without the classes."""
        if self.differing:
            utilities = self.differing.individuals(self.worths, self.slopes, self._columns)
        else:
            utilities = np.tile(np.r_[self.worths, self.slopes][self._columns], (self.sample.id_count, 1))
        data, first_rows = self.sample.data, np.unique(self.sample.ids, return_index=True)[1]
        if data.groups is None:
            names = pd.Index(data.X.index[first_rows], name="row")
        else:
            names = pd.Index(data.groups[first_rows], name=id_column(data.recipe.get("id", ())))
        return self._table(utilities).set_axis(names)

    @cached_property
    def _units(self) -> pd.Series:
        """For each label and term, what divides its utility into the user's units. NaN if it was never compared."""
        units = np.r_[np.where(self.model.likelihood.counts, 1, np.nan), self.model.units[: len(self.terms)]]
        return pd.Series(units, [*self.sample.labels, *(term.name for term in self.terms)])

    def _table(self, utilities: np.ndarray) -> pd.DataFrame:
        """Utilities of the `_columns`, in the user's units, and under names that a class and its share leave free."""
        units = self._units.iloc[self._columns]
        columns = zip(units.index, (utilities / units.to_numpy()).T, strict=True)
        return pd.DataFrame(named_apart(columns, {"class", "share"}), range(len(utilities)))

    def _fitted(self, sample: Sample, utilities: np.ndarray) -> Population | None:
        """How the ids' rankings differ from their lines' log-worths, which are NaN in rows to leave out."""
        if sample.data.offer.line_count > _MOST_LINES * len(sample):
            return None
        return fit_population(self._training(sample), utilities, np.random.default_rng(_SEED))

    def _training(self, sample: Sample) -> Training:
        data = sample.data
        return Training(
            X=np.zeros((len(data), 1)),  # a `Training` has at least one column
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
