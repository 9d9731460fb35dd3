"""What a scarce subgroup borrows from those with far more rows: their predictions, weighed on its held-out rows.

There are two ways to use them. A subgroup with as many labels may have the same labels, so its predictions are tried as
they are, which is like pooling the rows. They are also tried as further features of a second, small ensemble, which is
stacking.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sgpnn_cli.models.plus.candidates import STACKING
from sgpnn_cli.models.plus.ensemble import TriedEnsemble, fit_ensemble
from sgpnn_cli.models.plus.members import Linear, Members
from sgpnn_cli.models.plus.problem import Problem
from sgpnn_cli.models.plus.state import Borrowing
from sgpnn_cli.models.plus.trials import Scoreboard, Trials
from sgpnn_cli.rankings.forms import slices

_SCARCE = 2  # a lender has at least this many times the borrower's rows. Between equals, borrowing gains nothing
_POOLED = "pooled"
_BORROWED_WEIGHT = 2.0  # the prior weight of each way, where the subgroup's own members have 1 together


class Lender(NamedTuple):
    subgroup: int
    rows: int  # that it learnt from
    reads_features: bool
    predictions: np.ndarray  # rows × its labels. NaN unless they come from a fit without the row's id

    def for_rows(self, rows: np.ndarray) -> "Lender":
        return self._replace(predictions=self.predictions[rows])

    def covers(self) -> np.ndarray:
        """For each row, whether there is a prediction."""
        return ~np.isnan(self.predictions[:, 0])


class _Borrowed(NamedTuple):
    """Members that read the lenders' predictions, with their outputs for held-out rows."""

    members: Members
    trials: Trials
    prior: dict[str, float]


def fit_borrowing(borrower: TriedEnsemble, lenders: Sequence[Lender]) -> tuple[Borrowing, Trials] | None:
    """What to borrow, and the trials of the own and the borrowed members. None where nothing is gained."""
    problem, unaided = borrower.trials.problem, borrower.ensemble.mixture
    lenders = [lender for lender in lenders if lender.rows >= _SCARCE * problem.rows]
    lenders = [lender for lender in lenders if _can_pool(lender, borrower.trials) or _can_stack(lender)]
    if not lenders or not len(borrower.trials.judged.rows):
        return None
    lent = np.nan_to_num(np.hstack([lender.predictions for lender in lenders]))

    members: Members = {}
    trials = borrower.trials
    prior = dict(unaided.weights)
    for borrowed in (_pooled(borrower.trials, lenders, lent), _stacked(problem, lenders, lent)):
        if borrowed:
            members |= borrowed.members
            trials = trials.joined(borrowed.trials)
            prior |= borrowed.prior

    board = Scoreboard(trials, prior)
    weights = board.best_weights(prior)
    kept = {name: members[name] for name in weights if name in members}
    if not kept:
        return None
    return Borrowing([lender.subgroup for lender in lenders], kept, board.mixture(weights)), trials


def _can_pool(lender: Lender, borrower: Trials) -> bool:
    """Whether a lender has as many labels, and predicts most of the rows that were held out."""
    return lender.predictions.shape[1] == borrower.problem.labels and lender.covers()[borrower.rows].mean() > 0.5


def _can_stack(lender: Lender) -> bool:
    return lender.reads_features and bool(lender.covers().all())


def _pooled(borrower: Trials, lenders: Sequence[Lender], lent: np.ndarray) -> _Borrowed | None:
    """One member: the mean prediction of the lenders with as many labels, each counting by its rows."""
    labels, rows = borrower.problem.labels, borrower.rows
    weights = np.zeros((lent.shape[1], labels), np.float32)
    for lender, columns in zip(lenders, slices([lender.predictions.shape[1] for lender in lenders]), strict=True):
        if _can_pool(lender, borrower):
            weights[columns] = lender.rows * np.eye(labels)
            rows = rows[lender.covers()[rows]]
    if not weights.any():
        return None
    member = Linear(weights / weights.sum(axis=0))
    trials = Trials(borrower.problem, rows, {_POOLED: member.utilities(lent[rows])})
    return _Borrowed({_POOLED: [member]}, trials, {_POOLED: _BORROWED_WEIGHT})


def _stacked(problem: Problem, lenders: Sequence[Lender], lent: np.ndarray) -> _Borrowed | None:
    """The members of a small ensemble that has the lenders' predictions as further features."""
    if not any(_can_stack(lender) for lender in lenders):
        return None
    stack = fit_ensemble(problem.with_numbers(lent), STACKING, n_jobs=1)
    mixture = stack.ensemble.mixture
    members, outputs, prior = {}, {}, {}
    for name, weight in mixture.weights.items():
        if not STACKING.blind([name]):
            new_name = f"stacked {name}"
            members[new_name] = stack.ensemble.members[name]
            outputs[new_name] = stack.trials.outputs[name]
            prior[new_name] = _BORROWED_WEIGHT * weight
    return _Borrowed(members, Trials(problem, stack.trials.rows, outputs), prior) if members else None
