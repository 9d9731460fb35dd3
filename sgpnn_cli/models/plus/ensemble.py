"""Try every design on held-out rows, weigh them, and train those that earned a weight on all rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from sgpnn_cli.models.plus import calibration
from sgpnn_cli.models.plus.calibration import PRIOR, HeldOut
from sgpnn_cli.models.plus.heads import Mixture, of_subgroup
from sgpnn_cli.models.plus.members import Prior
from sgpnn_cli.models.plus.plans import Plan
from sgpnn_cli.models.plus.problem import Problem
from sgpnn_cli.models.plus.state import Member, mean_utilities
from sgpnn_cli.models.plus.workers import Job

Trainer = Callable[[Problem, list[Job]], list[Member]]
Members = dict[str, list[Member]]

_FOLDS = 5
_SMALL_PART = 0.08
_HEAT_ROWS = 64  # after so many held-out rows, designs without a weight leave the trials


@dataclass
class Ensemble:
    """The members, which all subgroups share, and for each subgroup its mixture and the evidence behind that."""

    members: Members
    mixtures: list[Mixture]
    held_out: list[HeldOut]


def fit(problem: Problem, plan: Plan, trainer: Trainer, rng: np.random.Generator) -> Ensemble:
    """Short trials decide the weights, and the final members learn from all rows.

    Where the held-out rows are a small part of all, the final members do without them, and the weights are fitted to
    those members instead, which calibrates better.
    """

    def trained(copies: Mapping[str, int], parts: list[np.ndarray], length: float) -> list[Members]:
        names, priors = [name for name, count in copies.items() for _ in range(count)], list(map(problem.prior, parts))
        jobs = [
            (plan.entries[name].design, *part, length) for part in zip(parts, priors, strict=True) for name in names
        ]
        members = iter(trainer(problem, jobs))
        return [
            {name: [next(members) for _ in range(count)] for name, count in copies.items() if count}
            | {PRIOR: [Prior(p)]}
            for p in priors
        ]

    def weighed(tried: list[dict[str, np.ndarray]]) -> tuple[list[Mixture], list[HeldOut]]:
        rows = np.concatenate(folds[: len(tried)])
        utilities = {name: np.vstack([fold[name] for fold in tried]) for name in tried[-1]}
        held = [
            HeldOut(problem, subgroup, rows, of_subgroup(utilities, at)) for subgroup, at in enumerate(problem.columns)
        ]
        return [calibration.mixture(evidence, plan.entries, rng) for evidence in held], held

    def wanted(name: str, mixtures: list[Mixture]) -> float:
        return max(
            1e-3 * (plan.entries[name].design.aim == "scores"), *(mixture.weights.get(name, 0) for mixture in mixtures)
        )

    everything, folds = np.arange(len(problem.X)), _folds(problem.groups, plan.held_out, rng)
    rests = [np.delete(everything, fold) for fold in folds]
    names = plan.suited(problem) if len(rests[0]) else []
    heat = int(np.searchsorted(np.cumsum(list(map(len, folds))), _HEAT_ROWS)) + 1
    tried: list[dict[str, np.ndarray]] = []
    for stage in filter(lambda stage: folds[stage], (slice(heat), slice(heat, None))):
        trials = trained(dict.fromkeys(names, 1), rests[stage], plan.trial_length)
        tried += [mean_utilities(members, problem.X[fold]) for members, fold in zip(trials, folds[stage], strict=True)]
        mixtures, held = weighed(tried)
        names = [name for name in names if wanted(name, mixtures)]

    plenty = len(folds[0]) <= _SMALL_PART * len(everything) and len(folds) == 1
    copies = {
        name: ceil(wanted(name, mixtures) * (plan.networks if plan.entries[name].design.copies else 1))
        for name in names
    }
    (members,) = trained(copies, rests if plenty else [everything], plan.final_length)
    if plenty:
        mixtures, held = weighed([mean_utilities(members, problem.X[folds[0]])])
    return Ensemble(members, mixtures, held)


def fold_of(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's place from 0 to 1 in a random order of the groups. The rows of a group share one."""
    count = groups.max() + 1
    return (rng.permutation(count)[groups] + 0.5) / count


def _folds(groups: np.ndarray, enough: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Fifths of the groups, until they hold enough rows. Of many rows, one smaller share is enough."""
    place = fold_of(groups, rng)
    share = min(1 / _FOLDS, 2 * enough / len(groups))
    fold = np.unique(place // share, return_inverse=True)[1]
    count = int(np.searchsorted(np.cumsum(np.bincount(fold)), enough)) + 1
    return [np.flatnonzero(fold == number) for number in range(min(count, fold.max() + 1))]
