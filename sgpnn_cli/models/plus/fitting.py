"""From training rows to a `Blend`."""

from dataclasses import replace

import numpy as np

from sgpnn_cli.models.contract import Training
from sgpnn_cli.models.plus import calibration, categories, ensemble
from sgpnn_cli.models.plus.heads import Head, Mixture
from sgpnn_cli.models.plus.plans import Plan
from sgpnn_cli.models.plus.problem import Problem, Questions, Ranking
from sgpnn_cli.models.plus.state import Blend, Ties
from sgpnn_cli.rankings.forms import ranked_count, slices
from sgpnn_cli.rankings.pairs import pair_signs


def fit_blend(data: Training, plan: Plan, ties: bool, trainer: ensemble.Trainer, rng: np.random.Generator) -> Blend:
    blocks = [data.ranks[:, at] for at in slices(data.widths)]
    parts = [
        Questions(np.nan_to_num(np.sign(block[:, :1] - block[:, 1:])).astype(np.int8), rng)
        if ordinal
        else Ranking(block, rng)
        for block, ordinal in zip(blocks, data.ordinal, strict=True)
    ]
    scores, scales = _standardised(data)
    profiles, data = _profiled(data, np.hstack([part.targets for part in parts]), rng)
    problem = Problem(data, parts, scores, rng)
    fitted = ensemble.fit(problem, plan, trainer, rng)

    scored = [name for name in fitted.members if name in plan.entries and plan.entries[name].foretells_scores(problem)]
    heads: list[Head | None] = [
        None if ordinal else calibration.head(held, mixture, scored, scale, rng)
        for held, mixture, scale, ordinal in zip(fitted.held_out, fitted.mixtures, scales, data.ordinal, strict=True)
    ]
    levels: list[Mixture | None] = [
        None if head else mixture for head, mixture in zip(heads, fitted.mixtures, strict=True)
    ]
    used = {
        name
        for head, mixture in zip(heads, fitted.mixtures, strict=True)
        for name in (head.members() if head else mixture.weights)
    }
    return Blend(
        list(data.widths),
        profiles,
        {name: members for name, members in fitted.members.items() if name in used},
        heads,
        levels,
        [
            _ties(data, block, plan, trainer, rng) if ties and head else None
            for block, head in zip(blocks, heads, strict=True)
        ],
    )


def _standardised(data: Training) -> tuple[np.ndarray | None, list[tuple[float, float] | None]]:
    """The scores, with each subgroup's mean at 0 and its spread within a row at 1; and those offsets and units."""
    scales: list[tuple[float, float] | None] = [None] * len(data.widths)
    if data.scores is None:
        return None, scales
    scores = np.full(data.ranks.shape, np.nan, np.float32)
    for subgroup, at in enumerate(slices(data.widths)):
        block = data.scores[:, at]
        if not data.ordinal[subgroup] and (filled := block[ranked_count(block) > 0]).size:
            spread = np.nanstd(filled - np.nanmean(filled, axis=1, keepdims=True)) or np.nanstd(filled) or 1
            scales[subgroup] = offset, unit = float(np.nanmean(filled)), float(spread)
            scores[:, at] = (block - offset) / unit
    return scores, scales


def _profiled(data: Training, targets: np.ndarray, rng: np.random.Generator) -> tuple[list[np.ndarray], Training]:
    """A table for each feature with many categories, and the data with their numbers in front."""
    if not data.code_levels:
        return [], data
    weights = np.ones(len(targets)) if data.weights is None else data.weights
    tables, values = zip(
        *(
            categories.profiles(codes, levels, targets, weights, data.groups, rng)
            for codes, levels in zip(data.codes.T, data.code_levels, strict=True)
        ),
        strict=True,
    )
    added = sum(table.shape[1] for table in tables)
    lines = None if data.lines is None else data.lines + added
    return list(tables), replace(data, X=np.hstack([*values, data.X]), n_numbers=data.n_numbers + added, lines=lines)


def _ties(
    data: Training, ranks: np.ndarray, plan: Plan, trainer: ensemble.Trainer, rng: np.random.Generator
) -> Ties | None:
    """A second ensemble, which learns for each pair whether it ties. None where no row has a tie."""
    if not (np.fmax.reduce(ranks, axis=1) < ranked_count(ranks)).any():
        return None
    signs = pair_signs(ranks, *np.triu_indices(ranks.shape[1], 1))
    questions = Questions(np.nan_to_num(1 - 2 * np.abs(signs)).astype(np.int8), rng)
    problem = Problem(replace(data, label_features=None, lines=None), [questions], None, rng)
    fitted = ensemble.fit(problem, plan, trainer, rng)
    (mixture,) = fitted.mixtures
    return Ties({name: fitted.members[name] for name in mixture.weights}, mixture)
