"""From training rows to a `Blend`. Each subgroup is learnt on its own: sharing members among them costs accuracy."""

from dataclasses import replace
from functools import partial

import numpy as np

from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.plus import calibration, categories, ensemble
from sgpnn_cli.models.plus.ensemble import Trainer
from sgpnn_cli.models.plus.plans import FAST, FULL, Plan
from sgpnn_cli.models.plus.problem import Problem, Questions, Ranking
from sgpnn_cli.models.plus.state import Answers, Blend, Order, Part
from sgpnn_cli.models.plus.workers import one_blas_thread, train_all
from sgpnn_cli.rankings.forms import has_ties, ranked_count, slices
from sgpnn_cli.rankings.pairs import pair_signs


def fit_blend(
    data: Training, rng: np.random.Generator, *, fast: bool = False, ties: bool = False, n_jobs: int | None = 1
) -> tuple[Blend, Forecast]:
    """The blend, and its `utilities` and `scores` for held-out rows. Other rows have NaN there."""
    utilities, scores = np.full((2, *data.ranks.shape), np.nan, np.float32)
    plan, trainer = FAST if fast else FULL, partial(train_all, n_jobs, rng)
    places = ensemble.fold_of(data.groups, rng) if len(data.widths) > 1 and data.groups.any() else None
    parts = []
    with one_blas_thread():
        for index, labels in enumerate(slices(data.widths)):
            subgroup, rows = _subgroup(data, index)
            part, held = _part(subgroup, None if places is None else places[rows], plan, ties, trainer, rng)
            parts.append(part)
            if held and isinstance(part.model, Order):
                head = part.model.head
                utilities[rows[held.rows], labels] = head.mixture.log_worths(held.utilities)
                if head.scoring:
                    standing = head.mixture.standing(held.utilities)
                    scores[rows[held.rows], labels] = head.scoring.scores(held.utilities, standing)
    return Blend(list(data.widths), parts), Forecast(
        utilities=utilities, scores=None if data.scores is None else scores
    )


def _subgroup(data: Training, index: int) -> tuple[Training, np.ndarray]:
    """One subgroup, on the rows that say something about it. If none does, one row stands for them."""
    at = slices(data.widths)[index]
    scored = data.scores is not None and not data.ordinal[index] and not np.isnan(data.scores[:, at]).all()
    useful = ranked_count(data.ranks[:, at]) > (not scored)
    rows: slice | np.ndarray = slice(None) if useful.all() else useful if useful.any() else slice(1)
    return replace(
        data,
        X=data.X[rows],
        codes=data.codes[rows],
        ranks=data.ranks[rows, at],
        widths=(data.widths[index],),
        ordinal=(data.ordinal[index],),
        groups=np.unique(data.groups[rows], return_inverse=True)[1],
        weights=None if data.weights is None else data.weights[rows],
        scores=data.scores[rows, at] if scored and data.scores is not None else None,
        label_features=None if data.label_features is None else data.label_features[at],
        lines=None if data.lines is None else data.lines[:, at],
        offer=None,
    ), np.arange(len(data))[rows]


def _part(
    data: Training, places: np.ndarray | None, plan: Plan, ties: bool, trainer: Trainer, rng: np.random.Generator
) -> tuple[Part, calibration.HeldOut | None]:
    def answered(questions: Questions) -> Answers:
        problem = Problem(replace(data, label_features=None, lines=None), questions, None, rng)
        fitted = ensemble.fit(problem, plan, trainer, rng)
        return Answers({name: fitted.members[name] for name in fitted.mixture.weights}, fitted.mixture)

    if data.ordinal[0]:
        passed = Questions(np.sign(data.ranks[:, :1] - data.ranks[:, 1:]), rng)
        profiles, data = _profiled(data, passed.targets, rng)
        return Part(profiles, answered(passed)), None

    ranking, (scores, scale) = Ranking(data.ranks, rng), _standardised(data.scores)
    profiles, data = _profiled(data, ranking.targets, rng)
    problem = Problem(data, ranking, scores, rng)
    problem.places = places if data.groups.any() else None
    fitted = ensemble.fit(problem, plan, trainer, rng)
    scored = {name: entry.score_weight(problem) for name, entry in plan.entries.items()}
    head = calibration.head(fitted.held_out, fitted.mixture, scored, scale, rng)
    tied = None
    if ties and has_ties(data.ranks):
        signs = pair_signs(data.ranks, *np.triu_indices(data.widths[0], 1))
        tied = answered(Questions(1 - 2 * np.abs(signs), rng))
    return Part(
        profiles, Order({name: own for name, own in fitted.members.items() if name in head.members()}, head, tied)
    ), fitted.held_out


def _standardised(scores: np.ndarray | None) -> tuple[np.ndarray | None, tuple[float, float] | None]:
    """The scores with a mean of 0 and a spread of 1 within a row, and that offset and unit."""
    if scores is None:
        return None, None
    offset = float(np.nanmean(scores))
    unit = float(np.nanstd(scores - np.nanmean(scores, axis=1, keepdims=True)) or np.nanstd(scores) or 1)
    return ((scores - offset) / unit).astype(np.float32), (offset, unit)


def _profiled(data: Training, targets: np.ndarray, rng: np.random.Generator) -> tuple[list[np.ndarray], Training]:
    """A table for each feature with many categories, and the data with their numbers in front."""
    if not data.code_levels:
        return [], data
    weights = np.ones(len(targets)) if data.weights is None else data.weights
    found = [
        categories.profiles(codes, levels, targets, weights, data.groups, rng)
        for codes, levels in zip(data.codes.T, data.code_levels, strict=True)
    ]
    X = np.hstack([*(values for _, values in found), data.X])
    added = X.shape[1] - data.X.shape[1]
    lines = None if data.lines is None else data.lines + added
    return [table for table, _ in found], replace(data, X=X, n_numbers=data.n_numbers + added, lines=lines)
