"""How the ids differ from each other, by the model that also learns from history (`models/random_effects`)."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.held_out import ScoredFold
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.random_effects.population import Population, fit_population
from sgpnn_cli.rankings.forms import slices
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.reading.dataset import id_column

_SEED = 0  # fixed, so that shares and utilities depend on the data alone
_FEWEST_DECISIONS = 1.5  # of an average id: one answer must be able to predict another


class People:
    """The ids' random effects around a fitted model. They are estimated when something first needs them."""

    def __init__(self, sample: Sample, model: WorthModel) -> None:
        self.sample, self.model = sample, model
        self.worths = np.zeros(len(sample.labels)) if sample.nameless else np.nan_to_num(model.worths)
        self.slopes = model.estimate[model.slopes]

    @cached_property
    def _population(self) -> Population | None:
        return _fitted(self.sample, self.model.line_terms, self._utilities)

    @cached_property
    def _utilities(self) -> np.ndarray:
        """Rows × labels: the model's log-worths."""
        data, line_terms = self.sample.data, self.model.line_terms
        utilities = np.tile(self.worths, (len(data), 1))
        if line_terms.terms and data.lines is not None:
            utilities[data.lines.rows, data.lines.labels] += line_terms.of_lines(data) @ self.slopes
        return utilities

    def first_shares(self) -> np.ndarray:
        """Each label's chance to be first when all are on offer, each with its average line features."""
        ranked = ~np.isnan(self.sample.data.ranks)
        usual = self.sample.weights @ (self._utilities * ranked) / np.maximum(self.sample.weights @ ranked, 1e-12)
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
            utilities = np.full(sample.data.ranks.shape, np.nan)
            for scored in folds:
                utilities[scored.fold.rows] = scored.utilities
            population = _fitted(sample, self.model.line_terms, utilities)
        if population is None:
            return None
        means = population.means(self.worths, self.slopes)
        spreads = population.spreads(self.worths, self.slopes)
        table = self._named(np.array([means, spreads])).T.set_axis(["mean", "spread"], axis=1)
        return table if population.differs else table.iloc[:0]

    def individuals(self) -> pd.DataFrame:
        """The table of `Explanation.individuals`."""
        if self._population is None or not self._population.differs:
            utilities = np.tile(np.concatenate([self.worths, self.slopes]), (self.sample.id_count, 1))
        else:
            utilities = self._population.individuals(self.worths, self.slopes)
        data, first_rows = self.sample.data, np.unique(self.sample.ids, return_index=True)[1]
        if data.groups is None:
            names = pd.Index(data.X.index[first_rows], name="row")
        else:
            names = pd.Index(data.groups[first_rows], name=id_column(data.recipe.get("id", ())))
        return self._named(utilities).set_axis(names)

    def _named(self, utilities: np.ndarray) -> pd.DataFrame:
        """Rows of the labels' and the terms' utilities as a table, in the user's units and without nameless labels."""
        labels = len(self.worths)
        terms = [term.name for term in self.model.line_terms.terms]
        of_terms = pd.DataFrame(utilities[:, labels:] / self.model.units, columns=terms)
        if self.sample.nameless:
            return of_terms
        of_labels = np.where(np.isnan(self.model.worths), np.nan, utilities[:, :labels])
        return pd.concat([pd.DataFrame(of_labels, columns=list(self.sample.labels)), of_terms], axis=1)


def _decisions_per_id(sample: Sample) -> float:
    """How often an average id put some labels before others: once in a pick, and twice in a ranking of three."""
    places = [np.fmax.reduce(sample.data.ranks[:, at], axis=1) for at in slices(sample.data.sizes)]
    return float(np.nansum(np.array(places) - 1) / sample.id_count)


def _fitted(sample: Sample, line_terms: LineTerms, utilities: np.ndarray) -> Population | None:
    """How the ids' rankings differ from rows × labels of log-worths, which are NaN in rows to leave out."""
    data, lines = sample.data, None
    if line_terms.terms and data.lines is not None:
        lines = replace(data.lines, values=line_terms.of_lines(data).toarray())
    training = Training(
        X=np.zeros((len(data), 1)),
        codes=np.zeros((len(data), 0), int),
        offer=replace(data.offer, lines=lines),
        n_numbers=0,
        origins=np.zeros(0, int),
        code_levels=(),
        ranks=data.ranks,
        widths=data.sizes,
        ordinal=(False,) * len(data.sizes),
        groups=sample.ids,
        weights=None if data.weights is None else sample.weights,
    )
    return fit_population(training, utilities, np.random.default_rng(_SEED))
