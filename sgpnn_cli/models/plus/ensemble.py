"""Try every candidate on held-out rows, weigh them, and train those that earned a weight on all rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from sgpnn_cli.models.plus import weighing
from sgpnn_cli.models.plus.candidates import Plan
from sgpnn_cli.models.plus.draws import seed_for
from sgpnn_cli.models.plus.members import Members, Outputs, outputs_of
from sgpnn_cli.models.plus.mixture import MANY_LABELS
from sgpnn_cli.models.plus.networks import NetworkDesign
from sgpnn_cli.models.plus.problem import Assignment, Problem
from sgpnn_cli.models.plus.state import Ensemble
from sgpnn_cli.models.plus.trials import Scoreboard, Trials, Usual, Weights, between
from sgpnn_cli.models.plus.workers import train_all

_FOLDS = 5
_LEAST_HELD_OUT_GROUPS = 40  # however many rows a group has
_FIRST_ROUND_ROWS = 64  # after so many held-out rows, candidates without a weight leave the trials
_MANY_ROWS = 50_000  # from here on the trials grow no longer, as they need only rank the candidates
_SPARE_SHARE = 0.08  # of the rows: the final members do as well without so few

# Gains are in standard errors. Choosing among members finds a gain of about 1 in pure noise.
_NO_GAIN, _CLEAR_GAIN = 1.2, 2.0


@dataclass(frozen=True)
class TriedEnsemble:
    """An ensemble with the evidence behind it. `score_shares` are its members' shares of the expected scores."""

    ensemble: Ensemble
    trials: Trials
    score_shares: dict[str, float]


def fit_ensemble(problem: Problem, plan: Plan, n_jobs: int | None) -> TriedEnsemble:
    """Short trials decide the weights, and the final members learn from all rows.

    Members that read the features can know single rows, so they are kept only as far as held-out rows show that they
    beat those that do not.
    """
    folds, planned = _folds(problem, plan)
    names = plan.suited(problem)
    if problem.rows == 1:  # a trial has no row to learn from
        names = plan.blind(names)
    effort = plan.trial_effort * min(1, (_MANY_ROWS / problem.rows) ** 0.5)
    first_round = int(np.searchsorted(np.cumsum([len(fold) for fold in folds]), _FIRST_ROUND_ROWS)) + 1

    fold_outputs: list[Outputs] = []
    for stop in sorted({min(first_round, planned), planned, len(folds)}):
        numbers = range(len(fold_outputs), stop)
        row_sets = {number: _other_rows(problem, folds[number]) for number in numbers}
        trained = _train(problem, plan, dict.fromkeys(names, 1), row_sets, effort, n_jobs)
        fold_outputs += [outputs_of(trained[number], problem.X[folds[number]]) for number in numbers]
        outputs = {name: np.vstack([of_fold[name] for of_fold in fold_outputs]) for name in names}
        verdict = _Verdict(Trials(problem, np.concatenate(folds[:stop]), outputs), plan)
        names = verdict.contenders()
        if stop >= planned and verdict.is_clear:
            break

    weights, score_shares = verdict.weights(), verdict.score_shares()
    copies = {name: _copies(plan, name, weights.get(name, 0)) for name in [*weights, *score_shares, *verdict.blind]}
    # Where the held-out rows can be spared, the final members are judged on them, which calibrates better.
    held_out = verdict.trials.rows
    can_spare = len(held_out) <= _SPARE_SHARE * problem.rows
    rows = _other_rows(problem, held_out) if can_spare else problem.shuffled
    members = _train(problem, plan, copies, {_FOLDS: rows}, plan.final_effort, n_jobs)[_FOLDS]
    if can_spare:
        verdict = _Verdict(Trials(problem, held_out, outputs_of(members, problem.X[held_out])), plan)
        weights, score_shares = verdict.weights(), verdict.score_shares()

    kept = {name: members[name] for name in weights | score_shares}
    return TriedEnsemble(Ensemble(kept, verdict.board.mixture(weights)), verdict.trials, score_shares)


class _Verdict:
    """What some trials say about their candidates. `blind` are those that ignore the rows' features."""

    def __init__(self, trials: Trials, plan: Plan) -> None:
        self.trials = trials
        problem, names = trials.problem, list(trials.outputs)
        candidates = {name: plan.candidates[name] for name in names}
        usual = {name: Usual(each.usual_weight(problem), each.scale) for name, each in candidates.items()}
        self.board = Scoreboard(trials, usual)
        self.blind = plan.blind(names)
        self._best, self._best_blind = self.board.best_weights(names), self.board.best_weights(self.blind)
        self._gain = self.board.gain(self._best, self._best_blind)

        shares = {name: share for name, each in candidates.items() if (share := each.score_share(problem))}
        self._blind_shares = {name: share for name, share in shares.items() if name in self.blind}
        self._shares = {name: share for name, share in shares.items() if name not in self.blind}
        self._score_gain = self._gain_on_scores() if self._shares else 0.0

    @property
    def is_clear(self) -> bool:
        """Whether more held-out rows are unlikely to change which members are kept."""
        return self._gain >= _CLEAR_GAIN or len(self.blind) == len(self.trials.outputs)

    def contenders(self) -> list[str]:
        """The candidates that stay in the trials."""
        return [name for name in self.trials.outputs if name in {*self._best, *self._shares, *self.blind}]

    def weights(self) -> Weights:
        """The best weights where their gain is clear, the best blind ones where there is none, and else a mean."""
        if not self.board.groups and self._score_gain > _NO_GAIN:  # with one score a row, nothing was compared
            return self.board.best_weights([name for name in self._shares if name in self._best] or self.blind)
        share = np.clip((self._gain - _NO_GAIN) / (_CLEAR_GAIN - _NO_GAIN), 0, 1)
        return between(self._best, self._best_blind, float(share))

    def score_shares(self) -> dict[str, float]:
        if self._shares and max(self._gain, self._score_gain) > _NO_GAIN:
            return self._shares
        return self._blind_shares

    def _gain_on_scores(self) -> float:
        """By how many standard errors the members that read features have less squared error on the scores."""
        problem, rows = self.trials.problem, self.trials.rows

        def row_errors(shares: Mapping[str, float]) -> np.ndarray:
            outputs = [self.trials.outputs[name] for name in shares]
            expected = np.average(outputs, axis=0, weights=list(shares.values()))
            return problem.weights[rows] * np.nansum(np.square(expected - problem.aim("scores")[rows]), axis=1)

        return weighing.z_score(row_errors(self._blind_shares) - row_errors(self._shares), problem.groups[rows])


def _folds(problem: Problem, plan: Plan) -> tuple[list[np.ndarray], int]:
    """The rows of each fold, and how many folds hold enough rows. A fold is a fifth of the groups, or less of many."""
    labels_per_row = problem.density * problem.labels
    wanted_rows = plan.held_out_rows * min(1, (MANY_LABELS / max(labels_per_row, 1)) ** 0.5)  # long rows say more
    wanted_share = max(wanted_rows / problem.rows, _LEAST_HELD_OUT_GROUPS / (problem.groups.max() + 1))
    fold_share = min(1 / _FOLDS, 2 * wanted_share)
    fold_of_row = problem.keys.positions() // fold_share
    folds = [np.flatnonzero(fold_of_row == number) for number in np.unique(fold_of_row)[:_FOLDS]]
    return folds, min(ceil(wanted_share / fold_share), len(folds))


def _other_rows(problem: Problem, held_out: np.ndarray) -> np.ndarray:
    """The rows that are not held out, in the problem's shuffled order."""
    is_held_out = np.zeros(problem.rows, bool)
    is_held_out[held_out] = True
    return problem.shuffled[~is_held_out[problem.shuffled]]


def _copies(plan: Plan, name: str, weight: float) -> int:
    """How many final members a candidate gets. Only networks differ enough from run to run to gain from more."""
    return ceil(weight * plan.networks) if isinstance(plan.candidates[name].design, NetworkDesign) else 1


def _train(
    problem: Problem,
    plan: Plan,
    copies: Mapping[str, int],
    row_sets: Mapping[int, np.ndarray],
    effort: float,
    n_jobs: int | None,
) -> dict[int, Members]:
    """For each numbered set of rows, so many `copies` of each candidate."""
    places, work = [], []
    for number, rows in row_sets.items():
        prior = problem.prior(rows)
        for name, count in copies.items():
            for copy in range(count):
                assignment = Assignment(rows, prior, effort, seed_for(problem.seed, name, number, copy))
                places.append((number, name))
                work.append((plan.candidates[name].design, assignment))
    trained: dict[int, Members] = {number: {name: [] for name in copies} for number in row_sets}
    for (number, name), member in zip(places, train_all(problem, work, n_jobs), strict=True):
        trained[number][name].append(member)
    return trained
