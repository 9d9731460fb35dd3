"""Try every candidate on held-out rows, weigh them, and train those that earned a weight on all rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.plus.candidates import CandidatePlan
from sgpnn_cli.models.plus.draws import seed_for
from sgpnn_cli.models.plus.members import Members, Outputs, outputs_of
from sgpnn_cli.models.plus.mixture import MANY_LABELS
from sgpnn_cli.models.plus.problem import Assignment, Problem
from sgpnn_cli.models.plus.state import Ensemble
from sgpnn_cli.models.plus.trials import Trials
from sgpnn_cli.models.plus.verdict import Verdict
from sgpnn_cli.models.plus.workers import train_all

_FOLDS = 5
_ENOUGH_ROWS = 20_000  # held out, where groups are large
_LEAST_GROUPS = 40  # held out, however large they are
_FIRST_ROUND_ROWS = 64  # after so many held-out rows, candidates without a weight leave the trials
_MANY_ROWS = 500  # from here on trials get a falling share of the final effort: they need only rank the candidates
_EFFORT_POWER = 0.25  # 16 times the rows halve that share


@dataclass(frozen=True)
class TriedEnsemble:
    """An ensemble with the trials behind it, and its members' shares of the expected scores."""

    ensemble: Ensemble
    trials: Trials
    score_shares: dict[str, float]
    normal_members: list[str]  # those that predict skewed scores as normal scores


def fit_ensemble(problem: Problem, plan: CandidatePlan, n_jobs: int | None) -> TriedEnsemble:
    """Short trials decide the weights, and the final members learn from all rows."""
    verdict = _run_trials(problem, plan, n_jobs)
    weights = verdict.weights()
    shares, normal = verdict.score_shares(), verdict.normal_members()
    needed = dict.fromkeys([*weights, *shares, *normal])
    (members,) = _train(problem, plan, needed, {"final": problem.shuffled}, plan.final_effort, n_jobs)
    return TriedEnsemble(Ensemble(members, verdict.board.mixture(weights)), verdict.trials, shares, normal)


def _run_trials(problem: Problem, plan: CandidatePlan, n_jobs: int | None) -> Verdict:
    """The verdict after up to three rounds of folds.

    The first is short, and weeds out candidates. The second completes the planned folds. The third takes the remaining
    folds, if it is still open whether the features help.
    """
    folds, planned = _folds(problem, plan)
    held_out = [fold.held_out for fold in folds]
    first_round = _count_holding(folds, _FIRST_ROUND_ROWS)
    effort = plan.trial_effort * min(1, (_MANY_ROWS / problem.rows) ** _EFFORT_POWER)
    names = plan.suited(problem)
    fold_outputs: list[Outputs] = []
    for stop in sorted({min(first_round, planned), planned, len(folds)}):
        numbers = range(len(fold_outputs), stop)
        row_sets = {f"fold {number}": folds[number].learnt for number in numbers}
        for number, members in zip(numbers, _train(problem, plan, names, row_sets, effort, n_jobs), strict=True):
            fold_outputs.append(outputs_of(members, problem.X[held_out[number]]))
        outputs = {name: np.vstack([fold[name] for fold in fold_outputs]) for name in names}
        verdict = Verdict(Trials(problem, np.concatenate(held_out[:stop]), outputs), plan)
        is_open = verdict.credit < 1 and len(names) > len(verdict.blind)
        if stop >= planned and not is_open:
            break
        names = verdict.contenders()
    return verdict


class _Fold(NamedTuple):
    """The rows that are held out, and those that are learnt from, in the problem's shuffled order."""

    held_out: np.ndarray
    learnt: np.ndarray


def _folds(problem: Problem, plan: CandidatePlan) -> tuple[list[_Fold], int]:
    """The folds, and how many hold enough rows. A fold is a fifth of the groups, or less of many, or else a period."""
    labels_per_row = problem.density * problem.labels
    wanted_groups = plan.held_out_groups * min(1, (MANY_LABELS / max(labels_per_row, 1)) ** 0.5)  # long rows say more
    groups, rows = problem.groups.max() + 1, problem.shuffled
    wanted_share = max(min(wanted_groups / groups, _ENOUGH_ROWS / problem.rows), _LEAST_GROUPS / groups)
    fold_share = min(1 / _FOLDS, 2 * wanted_share)  # a single fold may hold twice what is wanted: it costs no more
    if (period := problem.periods(_FOLDS, _FOLDS * fold_share)) is not None:
        folds = [_Fold(np.flatnonzero(period == each), rows[period[rows] > each]) for each in range(period.max())]
        return folds, _count_holding(folds, wanted_share * problem.rows)
    number = problem.keys.positions() // fold_share
    folds = [_Fold(np.flatnonzero(number == each), rows[number[rows] != each]) for each in np.unique(number)[:_FOLDS]]
    return folds, min(ceil(wanted_share / fold_share), len(folds))


def _count_holding(folds: list[_Fold], rows: float) -> int:
    """How many of the first folds hold out so many rows, or else all."""
    return min(int(np.searchsorted(np.cumsum([len(fold.held_out) for fold in folds]), rows)) + 1, len(folds))


def _train(
    problem: Problem,
    plan: CandidatePlan,
    names: Collection[str],
    row_sets: Mapping[str, np.ndarray],
    effort: float,
    n_jobs: int | None,
) -> list[Members]:
    """A member of each named candidate, for each set of rows. A set's key says what it is for."""
    work = []
    for purpose, rows in row_sets.items():
        prior = problem.prior(rows)
        for name in names:
            assignment = Assignment(rows, prior, effort, seed_for(problem.seed, name, purpose))
            work.append((plan.candidates[name].design, assignment))
    trained = iter(train_all(problem, work, n_jobs))
    return [{name: [next(trained)] for name in names} for _ in row_sets]
