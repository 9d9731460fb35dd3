"""Try every design on held-out rows, weigh them, and train those that earned a weight on all rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from math import ceil

import numpy as np

from sgpnn_cli.models.plus import calibration
from sgpnn_cli.models.plus.calibration import PRIOR, HeldOut
from sgpnn_cli.models.plus.heads import MOST_TABLED, Mixture
from sgpnn_cli.models.plus.members import Prior
from sgpnn_cli.models.plus.plans import Plan
from sgpnn_cli.models.plus.problem import Problem
from sgpnn_cli.models.plus.state import Member, mean_utilities
from sgpnn_cli.models.plus.workers import Job

Trainer = Callable[[Problem, list[Job]], list[Member]]
Members = dict[str, list[Member]]

_FOLDS = 5
_LEAST_GROUPS = 40  # that the folds hold, however many rows a group has
_SMALL_PART = 0.08
_HEAT_ROWS = 64  # after so many held-out rows, designs without a weight leave the trials
_MANY_ROWS = 50_000  # from here on, the trials grow shorter


@dataclass
class Ensemble:
    """The final members, their mixture, and the evidence behind that."""

    members: Members
    mixture: Mixture
    held_out: HeldOut


def fit(problem: Problem, plan: Plan, trainer: Trainer, rng: np.random.Generator) -> Ensemble:
    """Short trials decide the weights, and the final members learn from all rows.

    Where the held-out rows are a small part of all, the final members do without them, and the weights are fitted to
    those members instead, which calibrates better.
    """
    designs = {name: entry.design for name, entry in plan.entries.items()}

    def trained(copies: Mapping[str, int], parts: list[np.ndarray], length: float) -> list[Members]:
        priors = list(map(problem.prior, parts))
        each = [designs[name] for name, count in copies.items() for _ in range(count)]
        done = iter(trainer(problem, [Job(d, *part, length) for part in zip(parts, priors, strict=True) for d in each]))
        return [{name: list(islice(done, n)) for name, n in copies.items()} | {PRIOR: [Prior(p)]} for p in priors]

    def weighed(tried: list[dict[str, np.ndarray]]) -> tuple[Mixture, HeldOut]:
        utilities = {name: np.vstack([fold[name] for fold in tried]) for name in tried[-1]}
        held = HeldOut(problem, np.concatenate(folds[: len(tried)]), utilities)
        return calibration.mixture(held, plan.entries, rng), held

    everything = np.arange(len(problem.X))
    thrift = min(1, (_MANY_ROWS / len(everything)) ** 0.5)
    # A row with many labels says more than one with few.
    folds = _folds(
        problem.groups, problem.places, plan.held_out * min(1, (MOST_TABLED / problem.targets.shape[1]) ** 0.5), rng
    )
    rests = [np.delete(everything, fold) for fold in folds]
    earned = dict.fromkeys(plan.suited(problem) if len(rests[0]) else [], 1.0)
    heat = int(np.searchsorted(np.cumsum(list(map(len, folds))), _HEAT_ROWS)) + 1
    tried: list[dict[str, np.ndarray]] = []
    for stage in filter(lambda stage: folds[stage], (slice(heat), slice(heat, None))):
        trials = trained(dict.fromkeys(earned, 1), rests[stage], plan.trial_length * thrift)
        tried += [mean_utilities(members, problem.X[fold]) for members, fold in zip(trials, folds[stage], strict=True)]
        mixture, held = weighed(tried)
        earned = {name: mixture.weights.get(name, 0) for name in earned}
        earned = {name: weight for name, weight in earned.items() if weight or plan.entries[name].score_weight(problem)}

    plenty = len(folds) == 1 and len(folds[0]) <= _SMALL_PART * len(everything)
    copies = {name: ceil(w * plan.networks) if designs[name].copies else 1 for name, w in earned.items()}
    (members,) = trained(copies, rests if plenty else [everything], plan.final_length)
    if plenty:
        mixture, held = weighed([mean_utilities(members, problem.X[folds[0]])])
    return Ensemble(members, mixture, held)


def fold_of(groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's place from 0 to 1 in a random order of the groups. The rows of a group share one."""
    count = groups.max() + 1
    return (rng.permutation(count)[groups] + 0.5) / count


def _folds(groups: np.ndarray, places: np.ndarray | None, enough: float, rng: np.random.Generator) -> list[np.ndarray]:
    """Fifths of the groups, until they hold enough rows. Of many rows, one smaller share is enough."""
    needed = max(enough / len(groups), _LEAST_GROUPS / (groups.max() + 1))
    share = min(1 / _FOLDS, 2 * needed)
    places = fold_of(groups, rng) if places is None else places
    fold = np.unique(places // share, return_inverse=True)[1]
    return [np.flatnonzero(fold == number) for number in range(min(ceil(needed / share), fold.max() + 1))]
