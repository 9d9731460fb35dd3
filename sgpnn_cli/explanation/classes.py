"""Classes of people with like tastes, whether or not any feature tells them apart."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.mixture import MOST_SPLITS, Mixture, MixtureLikelihood
from sgpnn_cli.explanation.model import ROUGH, WorthModel
from sgpnn_cli.explanation.people import People
from sgpnn_cli.explanation.ratings import with_ties_broken
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.stats.by_id import mean_with_interval

MOST_CLASSES = 6
_MOST_PARAMETERS = 100  # of a class; with more, the search takes several times as long as all the rest
_FEWEST_DECISIONS = 2.5  # of an average id. With two, classes and the shape of the noise look the same
# These keep the search about as long as all the rest of `explain`.
_MOST_CELLS = 50_000  # ranked lines that the classes are fitted to
_SEARCHED_CELLS = 200_000  # those lines × the splits that are tried
_TRIAL_CELLS, _TRIAL_SPLITS = 16_000, 2  # for the held-out comparison
_FEWEST_IDS = 150  # however many lines they rank
_SEED = 0  # fixed, so that the classes depend on the data alone


@dataclass(frozen=True)
class Classes:
    """A mixture, the largest class first, and each id's likeliest class, counted from 0.

    They are `distinct` if they predict held-out ids clearly better than normally distributed tastes do.
    """

    mixture: Mixture
    members: np.ndarray
    distinct: bool

    def table(self, people: People) -> pd.DataFrame:
        """The table of `Explanation.classes`."""
        table = people.named_parameters(self.mixture.parameters)
        table.insert(0, "share", self.mixture.shares)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="class"))


def find_classes(people: People) -> Classes:
    """One class, unless an id's answers predict its others. Then as many as the BIC asks for."""
    sample, model = people.sample, people.model
    alike = Classes(Mixture(model.estimate[None], np.ones(1)), np.zeros(sample.id_count, int), distinct=False)
    if len(model.estimate) > _MOST_PARAMETERS or sample.decisions_per_id < _FEWEST_DECISIONS or not people.differing:
        return alike
    rng = np.random.default_rng(_SEED)
    persons = with_ties_broken(_some_ids(sample.person_by_person(rng), _MOST_CELLS, rng), people.worths)
    mixture = _best_by_bic(persons, model)
    if len(mixture.shares) == 1:
        return alike
    order = np.argsort(-mixture.shares)
    mixture = Mixture(mixture.parameters[order], mixture.shares[order])
    members = MixtureLikelihood(sample, model).evaluate(mixture)[1].argmax(axis=0)
    distinct = _beat_a_continuum(_some_ids(persons, _TRIAL_CELLS, rng), model, len(order), rng)
    return Classes(mixture, members, distinct)


def _some_ids(sample: Sample, cells: int, rng: np.random.Generator) -> Sample:
    """The rows of random ids, with about so many ranked lines."""
    count = max(cells * sample.id_count // sample.compared.sum(), _FEWEST_IDS)
    return sample.take(np.flatnonzero(rng.permutation(sample.id_count)[sample.ids] < count))


def _best_by_bic(sample: Sample, model: WorthModel) -> Mixture:
    likelihood = MixtureLikelihood(sample, model)
    # A class has a share, and all parameters but the mean of each subgroup's worths.
    parameters = 1 + len(model.estimate) - (0 if sample.nameless else len(sample.data.sizes))
    price_of_a_class = parameters * np.log(likelihood.weights.sum()) / 2
    splits = int(np.clip(_SEARCHED_CELLS // sample.compared.sum(), _TRIAL_SPLITS, MOST_SPLITS))
    mixture = likelihood.improved(likelihood.one_class)[0]
    while len(mixture.shares) < MOST_CLASSES:
        grown = likelihood.grown(mixture, splits)
        if likelihood.log_likelihood(grown) - likelihood.log_likelihood(mixture) <= price_of_a_class:
            break
        mixture = grown
    return mixture


def _beat_a_continuum(sample: Sample, model: WorthModel, count: int, rng: np.random.Generator) -> bool:
    """Whether so many classes give held-out ids a clearly higher probability than normal random effects do."""
    is_held_out = rng.permutation(sample.id_count)[sample.ids] % 2 == 0
    train, test = sample.take(np.flatnonzero(~is_held_out)), sample.take(np.flatnonzero(is_held_out))
    pooled = WorthModel.fit(train, model.line_terms, ROUGH)
    of_continuum = People(train, pooled).log_chances(test)
    if of_continuum is None:
        return False
    likelihood = MixtureLikelihood(train, pooled)
    mixture = likelihood.one_class
    for _ in range(count - 1):
        mixture = likelihood.grown(mixture, _TRIAL_SPLITS)
    gains = MixtureLikelihood(test, pooled).evaluate(mixture)[0] - of_continuum
    return mean_with_interval(gains, test.id_weights, np.arange(len(gains))).low > 0
