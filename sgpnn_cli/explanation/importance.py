"""What the rankings depend on: how much worse held-out predictions get when a feature is shuffled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.variables import features
from sgpnn_cli.explanation.worths import critical
from sgpnn_cli.models.contract import Inputs
from sgpnn_cli.models.features import positions
from sgpnn_cli.models.fitted import Fitted
from sgpnn_cli.rankings.forms import permutation, slices
from sgpnn_cli.rankings.metrics import row_metrics
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import Learner

FOLDS = 5
FEWEST_IDS = 10
_ENOUGH_IDS = 3000  # no further fold is fitted once this many have been held out
_PREDICTIONS = 100_000  # of shuffled rows; where all features need fewer, each is shuffled several times
_USUAL_LABELS = 20  # a row with more counts as several predictions
_MOST_SHUFFLES, _FEWEST_ROWS = 5, 500
_BATCH_CELLS = 1 << 22
_COLUMNS = ["importance", "se", "low", "high"]


@dataclass(frozen=True)
class HeldOut:
    """The mean tau and regret on held-out rows, of the model and of the constant ranking. Regret needs scores."""

    rows: int
    tau: float
    constant_tau: float
    regret: float
    constant_regret: float
    better: bool  # than the constant ranking and than a random one, beyond chance


def importance(sample: Sample, rng: np.random.Generator) -> tuple[pd.DataFrame, HeldOut | None]:
    """The table of `Explanation.importance`. It is empty without features, or with too few ids to hold some out."""
    data, sets = replace(sample.data, groups=sample.units), features(sample.data)
    ids = sample.units.max() + 1
    if not sets or ids < FEWEST_IDS:
        return pd.DataFrame(columns=_COLUMNS, dtype=float).rename_axis("feature"), None
    turn = rng.permutation(ids)[sample.units]
    folds = min(FOLDS, -(-_ENOUGH_IDS * FOLDS // ids))
    most_rows = max(_PREDICTIONS // len(sets), _FEWEST_ROWS) // folds
    tests = [rng.permutation(np.flatnonzero(turn % FOLDS == fold))[:most_rows] for fold in range(folds)]
    rows = np.concatenate(tests)
    effort = len(rows) * len(sets) * max(1, sum(data.sizes) / _USUAL_LABELS)
    shuffles = int(np.clip(_PREDICTIONS // effort, 1, _MOST_SHUFFLES))

    learner = Learner("sgpnn-plus", {"fast": True, "n_jobs": -1})
    results = []
    for fold, held_out in enumerate(tests):
        train, test, seed = data.take(np.flatnonzero(turn % FOLDS != fold)), data.take(held_out), rng.integers(2**31)
        model, constant = learner.fit([train], int(seed)), _constant(train, int(seed))
        plain = [_scored(test, predicted) for predicted in (model.predict(test.X), constant.repeat(len(test), axis=0))]
        results.append(np.concatenate([plain, _shuffled(model.fitted_, test, list(sets.values()), shuffles, rng)]))
    scored = np.concatenate(results, axis=1)  # the model, the constant and each feature × rows × tau and regret

    def mean(values: np.ndarray) -> pd.DataFrame:
        return _means(values, sample.weights[rows], sample.units[rows])

    taus, regrets = scored[:, :, 0], scored[:, :, 1]
    table = mean(taus[0] - taus[2:]).set_axis(_COLUMNS, axis=1)
    if data.raw_scores is not None:
        table[["regret", "regret_se", "regret_low", "regret_high"]] = mean(regrets[2:] - regrets[0])
    better = bool((mean(np.array([taus[0] - taus[1], taus[0]]))["low"] > 0).all())
    (tau, constant_tau), (regret, constant_regret) = (mean(values[:2])["mean"] for values in (taus, regrets))
    table = table.set_axis(pd.Index(sets, name="feature")).sort_values("importance", ascending=False, kind="stable")
    return table, HeldOut(len(rows), tau, constant_tau, regret, constant_regret, better)


def _constant(train: Dataset, seed: int) -> np.ndarray:
    """The one ranking of the method `constant`."""
    pieces = [train.subgroup(index) for index in range(len(train.sizes))]
    return np.hstack([Learner("constant").fit([piece], seed).predict(piece.X[:1]) for piece in pieces])


def _shuffled(model: Fitted, test: Dataset, sets: list[list[str]], times: int, rng: np.random.Generator) -> np.ndarray:
    """Features × rows × metrics, with each feature's columns taken from other rows. All features use the same.

    The rows are encoded once, and the encoded columns are shuffled.
    """
    rows, inputs, encoder = len(test), model.inputs(test.X), model.encoder
    sources = encoder.origins(model.schema), positions(model.schema)[1][~np.array(encoder.one_hot, bool)]
    own = np.tile(np.arange(rows), times)
    donors = (own + rng.integers(1, max(rows, 2), times).repeat(rows)) % rows  # the rows are in random order
    number = {column: index for index, columns in enumerate(sets) for column in columns}
    set_of = np.array([number[column] for column in test.X])
    step = max(1, _BATCH_CELLS // (len(own) * max(inputs.X.shape[1], test.ranks.shape[1])))
    result = []
    for batch in np.split(np.arange(len(sets)), range(step, len(sets), step)):
        X, codes = copies = [np.tile(part, (len(batch) * times, 1)) for part in (inputs.X, inputs.codes)]
        for copy, origins in zip(copies, sources, strict=True):
            turn, columns = np.nonzero(set_of[origins] == batch[:, None])
            copy[turn * len(own) + np.arange(len(own))[:, None], columns] = copy[donors[:, None], columns]
        costs = model.state.forecast(Inputs(X, codes), {"costs"}).costs if model.state else None
        costs = np.zeros((len(X), test.ranks.shape[1])) if costs is None else costs
        scored = _scored(test, np.hstack([permutation(costs[:, at]) for at in slices(test.sizes)]))
        result.append(scored.reshape(len(batch), times, rows, -1).mean(axis=1))
    return np.concatenate(result)


def _scored(test: Dataset, predicted: np.ndarray) -> np.ndarray:
    """Each row's tau and regret, as the mean over the subgroups in which it has one. The test rows repeat as needed."""
    rows = np.arange(len(predicted)) % len(test)
    ranks, scores = test.ranks[rows], None if test.raw_scores is None else test.raw_scores[rows]
    each = [
        row_metrics(ranks[:, at], predicted[:, at], None if scores is None else scores[:, at], ["tau", "regret"])
        for at in slices(test.sizes)
    ]
    return np.ma.masked_invalid(each).mean(axis=0).filled(np.nan)


def _means(values: np.ndarray, weights: np.ndarray, units: np.ndarray) -> pd.DataFrame:
    """For each line of `values`, its weighted mean over the rows, with a standard error and a 95% interval by id."""
    known = ~np.isnan(values).any(axis=0)
    if not known.any():
        return pd.DataFrame(np.nan, range(len(values)), ["mean", "se", "low", "high"])
    values, shares, units = values[:, known], weights[known] / weights[known].sum(), pd.factorize(units[known])[0]
    mean, ids = values @ shares, 1 / (np.bincount(units, shares) ** 2).sum()
    errors = np.array([np.bincount(units, line) for line in (values - mean[:, None]) * shares])
    se = np.sqrt((errors**2).sum(axis=1) * ids / max(ids - 1, 1e-9))
    return pd.DataFrame({"mean": mean, "se": se, "low": mean - critical(ids) * se, "high": mean + critical(ids) * se})
