"""The steps of fitting the random effects: sample ids, choose the directions, estimate, and test on hidden answers."""

from dataclasses import replace

import numpy as np

from sgpnn_cli.models.arguments import marks_of
from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.random_effects import directions
from sgpnn_cli.models.random_effects.covariance import estimate
from sgpnn_cli.models.random_effects.design import numbered_units
from sgpnn_cli.models.random_effects.evidence import Answers
from sgpnn_cli.models.random_effects.gaussians import Gaussian
from sgpnn_cli.models.random_effects.sampling import QUICK, THOROUGH, Effort, HeldOutRows, Sample
from sgpnn_cli.models.random_effects.state import RandomEffects
from sgpnn_cli.models.random_effects.trials import Trials
from sgpnn_cli.rankings.forms import has_preference, last_place
from sgpnn_cli.rankings.offers import Offer

_FOLDS = 8  # so that a trial's covariance lacks few ids


def fit_random_effects(
    data: Training, held_out: Forecast, rng: np.random.Generator, effort: Effort | None = None
) -> RandomEffects | None:
    """How ids differ from the method's `held_out` forecast, which is NaN in rows that it did not hold out.

    None where no such row has an answer, or no id has two.
    """
    if held_out.utilities is None or _decides_once(data):
        return None
    usable = HeldOutRows(data, held_out, rng)
    if not len(usable.ids):
        return None
    effort = effort or (THOROUGH if usable.rows_per_id >= 2 else QUICK)
    subgroups = [replace(data, offer=data.offer.bare()).subgroup(index) for index in range(len(data.widths))]
    marks = [None if each.line_scores is None else marks_of(each.offer, each.line_scores) for each in subgroups]
    base, ids = directions.base_design(data, held_out, marks), rng.permutation(usable.ids)
    is_free = directions.free_directions(data, base)
    if is_free.sum() <= effort.columns:
        free_blocks = directions.full_blocks(is_free, base)
    elif len(ids) >= 2 * effort.columns:
        # Directions from the ids of the trials would look better there than they are.
        ids, others = np.split(ids, [min(effort.ids, len(ids) // 2)])
        free_blocks = [directions.leading_block(is_free, base, usable.of_ids(usable.affordable(others)), rng)]
    else:
        free_blocks = []
    design, blocks, is_level = directions.assemble(data, base, free_blocks)

    ids = usable.drawn(ids, effort, rng)
    known = usable.of_ids(ids)
    rows = design.rows(known.inputs, known.forecast)
    _, units, owners = numbered_units(known.inputs, known.ids, nested=bool(rows.is_scored.any()))
    ranks = np.where(np.isnan(rows.base), np.nan, known.ranks)
    folds = np.unique(ids, return_inverse=True)[1] % _FOLDS  # the copies of an id stay in one fold
    sample = Sample(rows, ranks, known.scores, ids[known.ids], units, owners, folds, known.times)
    answers = Answers(rows, ranks, known.scores, units)
    if not len(answers.rows):
        return None

    found = estimate(answers, design, blocks, owners, folds, effort.passes, rng)
    trials = Trials(sample, found, effort, rng)
    shrinkage, z_score = trials.shrinkage(is_level)
    has_more = rows.offer.per_ranking(_orders_more_than_a_pick, ranks).sum(axis=0)
    picks_only = [scale is None and not more for scale, more in zip(design.scales, has_more, strict=True)]
    return RandomEffects(
        design=design,
        prior=Gaussian(found.mean, found.between[0]),
        within=None if found.within is None else found.within[0],
        noise=found.noise,
        shrinkage=shrinkage,
        multipliers=trials.multipliers(shrinkage),
        sharpness=trials.sharpness(shrinkage, picks_only),
        picks_only=picks_only,
        marks=marks,
        mixes=bool(shrinkage.all() and usable.rows_per_id >= 2 and _offers_vary(data.offer)),
        z_score=z_score,
    )


def _decides_once(data: Training) -> bool:
    """Whether each id gives just one answer, such as a game's result, which then has no other to predict."""
    has_one_ranking = len(data.widths) == 1 and np.bincount(data.groups).max() == 1
    return has_one_ranking and data.line_scores is None and np.fmax.reduce(data.line_ranks) <= 2


def _orders_more_than_a_pick(ranks: np.ndarray) -> np.ndarray:
    return has_preference(ranks) & ((ranks < last_place(ranks)[:, None]).sum(axis=1) > 1)


def _offers_vary(offer: Offer) -> bool:
    """Whether rows offer different sets. If not, the base's chances already are the population's."""
    return offer.values is not None or not offer.offers_all
