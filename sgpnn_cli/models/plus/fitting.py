"""From training rows to a `Blend`: each subgroup's ensemble, what it borrows from the others, and its calibration."""

from dataclasses import dataclass, replace

import numpy as np

from sgpnn_cli.models.contract import Forecast, Training
from sgpnn_cli.models.pairs import all_pairs
from sgpnn_cli.models.plus import categories
from sgpnn_cli.models.plus.calibrating import calibrated
from sgpnn_cli.models.plus.candidates import FAST, FULL, CandidatePlan
from sgpnn_cli.models.plus.draws import RowKeys, row_keys, seed_for
from sgpnn_cli.models.plus.ensemble import TriedEnsemble, fit_ensemble
from sgpnn_cli.models.plus.members import ConstantMember
from sgpnn_cli.models.plus.mixture import Beliefs
from sgpnn_cli.models.plus.problem import Problem, Questions, Rankings
from sgpnn_cli.models.plus.sharing import Lender, fit_borrowing
from sgpnn_cli.models.plus.state import (
    Blend,
    Borrowing,
    Ensemble,
    Part,
    lent_predictions,
    with_profiles,
)
from sgpnn_cli.models.plus.workers import one_blas_thread
from sgpnn_cli.rankings.forms import has_ties, ranked_count, slices
from sgpnn_cli.rankings.pairs import pair_signs


@dataclass(frozen=True)
class _Subgroup:
    """One subgroup's `data`, on the `rows` of all training data that say something about it, and its own fit."""

    rows: np.ndarray
    data: Training
    profiles: list[np.ndarray]
    tried: TriedEnsemble
    ties: Ensemble | None


def fit_blend(
    data: Training,
    rng: np.random.Generator,
    *,
    fast: bool = False,
    ties: bool = False,
    share: bool = True,
    n_jobs: int | None = 1,
) -> tuple[Blend, Forecast]:
    """The blend, and its `costs`, `utilities` and `scores` for held-out rows. Other rows have NaN there."""
    seed, plan = int(rng.integers(2**63)), FAST if fast else FULL
    useful = [_useful_rows(data, index) for index in range(len(data.widths))]
    fingerprints = np.zeros(len(data), np.uint64) if data.fingerprints is None else data.fingerprints
    # Rows that answer the most subgroups are held out first, since they show how the subgroups relate.
    answered = np.bincount(np.concatenate(useful), minlength=len(data))
    keys = row_keys(fingerprints, data.groups, answered, seed)

    costs, utilities = np.full((2, *data.ranks.shape), np.nan, np.float32)
    scores = None if data.scores is None else np.full(data.ranks.shape, np.nan)
    parts = []
    with one_blas_thread():
        subgroups = [
            _fit_subgroup(data, index, rows, keys.take(rows), plan, ties, n_jobs, seed_for(seed, index))
            for index, rows in enumerate(useful)
        ]
        lenders = _lenders(data, subgroups) if share and len(subgroups) > 1 else []
        for subgroup, labels in zip(subgroups, slices(data.widths), strict=True):
            part, rows, beliefs = _finished(subgroup, [lender.for_rows(subgroup.rows) for lender in lenders])
            parts.append(part)
            if part.ranking:
                costs[rows, labels] = np.argsort(beliefs.order, axis=1)
                utilities[rows, labels] = beliefs.log_worths
                if scores is not None and part.ranking.scoring:
                    scores[rows, labels] = part.ranking.scoring.expected(beliefs)
    held_out = Forecast(costs=costs, utilities=utilities, scores=scores)
    return Blend(list(data.widths), parts), held_out.mapped(data.offer.from_table)


def _useful_rows(data: Training, index: int) -> np.ndarray:
    """The rows that score a label of a subgroup, or rank two. If none does, the first row stands for them."""
    subgroup = data.subgroup(index)
    rows = np.flatnonzero(ranked_count(subgroup.ranks) >= (2 if subgroup.scores is None else 1))
    return rows if len(rows) else np.zeros(1, int)


def _fit_subgroup(
    all_data: Training,
    index: int,
    rows: np.ndarray,
    keys: RowKeys,
    plan: CandidatePlan,
    ties: bool,
    n_jobs: int | None,
    seed: int,
) -> _Subgroup:
    """One subgroup's ensemble on these `rows` and, with `ties`, a second one that learns which pairs tie."""
    data, rng = all_data.subgroup(index), np.random.default_rng(seed)
    if len(rows) < len(data):
        data = data.take(rows)
    if not data.groups.any():  # all rows have id 0. Nothing could be held out, so each row stands alone
        data, keys = replace(data, groups=np.arange(len(data))), RowKeys(keys.row, keys.row)
    truth: Questions | Rankings
    if data.ordinal[0]:
        # Column 0 is the row's level and the others are thresholds, so this is 1 above a threshold and −1 below.
        passes_threshold = np.sign(data.ranks[:, :1] - data.ranks[:, 1:])
        data, truth = replace(data, label_features=None), Questions(passes_threshold, rng)
    else:
        truth = Rankings(data.ranks, rng)
    profiles, data = _fit_profiles(data, truth.targets, keys)
    tried = fit_ensemble(Problem(data, truth, data.scores, keys, seed), plan, n_jobs)

    about_ties = None
    if ties and not data.ordinal[0] and has_ties(data.ranks):
        first, second = all_pairs(data.widths[0])
        is_tied = 1 - 2 * np.abs(pair_signs(data.ranks, first, second))  # 1 if so, −1 if not, NaN if unranked
        pair_ties = Questions(is_tied, rng)
        problem = Problem(replace(data, label_features=None), pair_ties, None, keys, seed)
        about_ties = fit_ensemble(problem, plan, n_jobs).ensemble
    return _Subgroup(rows, data, profiles, tried, about_ties)


def _reads_features(model: Ensemble | Borrowing | None) -> bool:
    return model is not None and not all(isinstance(copies[0], ConstantMember) for copies in model.members.values())


def _fit_profiles(data: Training, targets: np.ndarray, keys: RowKeys) -> tuple[list[np.ndarray], Training]:
    """A table for each feature with many categories, and the data with their numbers in front of the others."""
    if not data.code_levels:
        return [], data
    tables, columns = [], []
    for codes, levels in zip(data.codes.T, data.code_levels, strict=True):
        table, row_numbers = categories.profiles(codes, levels, targets, data.row_weights, keys.positions())
        tables.append(table)
        columns.append(row_numbers)
    added = sum(table.shape[1] for table in tables)
    return tables, replace(data, X=np.hstack([*columns, data.X]), n_numbers=data.n_numbers + added)


def _lenders(data: Training, subgroups: list[_Subgroup]) -> list[Lender]:
    """What each subgroup of labels predicts for the rows of `data` whose ids it has not learnt from."""
    is_held_out = np.zeros(len(data), bool)  # by any subgroup: the other rows need no prediction
    for subgroup in subgroups:
        is_held_out[subgroup.rows[subgroup.tried.trials.rows]] = True
    lenders = []
    for index, subgroup in enumerate(subgroups):
        if data.ordinal[index]:
            continue
        ensemble, trials = subgroup.tried.ensemble, subgroup.tried.trials
        predictions = np.full((len(data), data.widths[index]), np.nan, np.float32)
        predictions[subgroup.rows[trials.rows]] = lent_predictions(Beliefs(ensemble.mixture, trials.outputs))
        strangers = np.flatnonzero(is_held_out & ~np.isin(data.groups, data.groups[subgroup.rows]))
        if len(strangers):
            X = with_profiles(data.take(strangers), subgroup.profiles)
            predictions[strangers] = lent_predictions(ensemble.beliefs(X))
        lenders.append(Lender(index, len(subgroup.rows), _reads_features(ensemble), predictions))
    return lenders


def _finished(subgroup: _Subgroup, lenders: list[Lender]) -> tuple[Part, np.ndarray, Beliefs]:
    """A subgroup's part of the blend, the rows of all training data that it held out, and its beliefs about those."""
    tried, is_ordinal = subgroup.tried, subgroup.data.ordinal[0]
    borrowing, trials = None, tried.trials
    if not is_ordinal and (borrowed := fit_borrowing(tried, lenders)):
        borrowing, trials = borrowed
    beliefs = Beliefs(borrowing.mixture if borrowing else tried.ensemble.mixture, trials.outputs)
    ranking = None if is_ordinal else calibrated(subgroup.data, tried, trials, beliefs, subgroup.ties)
    profiles = subgroup.profiles
    if not any(map(_reads_features, (tried.ensemble, borrowing, subgroup.ties))):
        profiles = [table[:, :0] for table in profiles]  # a rare category's profile is nearly one row's ranking
    return Part(profiles, tried.ensemble, borrowing, ranking), subgroup.rows[trials.rows], beliefs
