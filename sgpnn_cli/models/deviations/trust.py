"""How far history may move a prediction, from trials in which ids show some answers and hide the others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sgpnn_cli.models.deviations.answers import Answers
from sgpnn_cli.models.deviations.design import Batch, Rows
from sgpnn_cli.models.deviations.inference import Gaussian, infer
from sgpnn_cli.models.deviations.model import Model, ScoredCells
from sgpnn_cli.rankings.offers import chances
from sgpnn_cli.rankings.pairs import logistic

_LEAST_TRIALS, _MOST_REPEATS = 128, 8  # few ids are tried several times, with other answers hidden
_TRIAL_STEPS = (1, 0.6, 0.5)  # fewer than a prediction takes
_TRIAL_DRAWS = 32
_PAIRS_PER_CELL = 2
_SHARES = np.linspace(0, 1, 21)  # of the posterior in a mixture with the base
_LEAST_BASE_FACTOR = 0.05  # so that labels of which history says nothing keep their order
_NEWTON_STEPS = 8
_COVERAGE = 0.9
_REACH_LIMIT, _HALVINGS = 6.0, 8  # the search for an interval's reach


@dataclass
class Trust:
    """What history may change. At the defaults, it changes nothing.

    The utilities become `base` times the base utilities plus `shift` times the posterior's shift. `chances` and
    `scores` are the posterior's shares in a mixture with the base. An interval reaches `reach` standard deviations.
    """

    base: float = 1.0
    shift: float = 0.0
    chances: float = 0.0
    scores: float = 0.0
    reach: float = 0.0


@dataclass(frozen=True)
class Trial:
    """A batch with its `hidden` cells, the posterior from its other answers, and its cells' base `utilities`."""

    batch: Batch
    hidden: np.ndarray
    posterior: Gaussian
    utilities: np.ndarray


def run_trials(
    model: Model,
    batches: Sequence[Batch],
    priors: Gaussian,
    folds: np.ndarray,
    utilities: np.ndarray,
    rng: np.random.Generator,
) -> list[Trial]:
    """Each id is judged by the prior of its fold. `utilities` has the signed base utility of each cell."""
    repeats = min(-(-_LEAST_TRIALS // sum(len(batch.ids) for batch in batches)), _MOST_REPEATS)
    trials = []
    for once in batches:
        batch = once.repeated(repeats)
        shown = _shown_scores(batch, rng) if model.reader.scored else _shown_picks(batch, rng)
        posterior = infer(replace(batch, answered=shown), priors.take(folds[batch.ids]), model.noise, _TRIAL_STEPS)
        trials.append(Trial(batch, batch.present & ~shown, posterior, utilities[batch.cells]))
    return trials


def _shown_picks(batch: Batch, rng: np.random.Generator) -> np.ndarray:
    """Each id's first picks, from one to all but one. Given the id's coefficients, the later ones are independent."""
    opens_tie = batch.answered & (np.diff(batch.values, prepend=np.inf) != 0)
    picks_so_far = opens_tie.reshape(len(batch.ids), -1).cumsum(axis=1)
    counts = 1 + np.floor(rng.random(len(batch.ids)) * (picks_so_far[:, -1] - 1))
    return batch.answered & (picks_so_far <= counts[:, None]).reshape(batch.cells.shape)


def _shown_scores(batch: Batch, rng: np.random.Generator) -> np.ndarray:
    """Each id's first scores, in a random order within each list. Few are likelier than many, as in real use."""
    keys = np.where(batch.present, np.arange(batch.cells.shape[1])[:, None] + rng.random(batch.cells.shape), np.inf)
    keys = keys.reshape(len(batch.ids), -1)
    last = rng.random(len(keys)) ** 2 * (batch.present.sum(axis=(1, 2)) - 1)
    return (keys <= np.take_along_axis(np.sort(keys), last.astype(int)[:, None], 1)).reshape(batch.cells.shape)


def order_factors(model: Model, trials: Sequence[Trial], rng: np.random.Generator) -> tuple[float, float]:
    """The factors on the base utilities and on the shifts that best predict the order of hidden pairs."""
    found = [_hidden_pairs(model, trial, rng) for trial in trials]
    margins, ids = (np.concatenate(parts) for parts in zip(*found, strict=True))
    start = np.array([1.0, 0.0])
    factors = start / 2
    for _ in range(_NEWTON_STEPS):
        upsets = logistic(-(margins @ factors))
        curvature = (margins.T * (upsets * (1 - upsets))) @ margins + np.eye(2)  # with a unit prior around the start
        step = np.linalg.solve(curvature, upsets @ margins - (factors - start))
        factors += step / max(1, np.abs(step).max())
    influences = np.bincount(ids, upsets * (margins @ np.linalg.inv(curvature)[1]))
    return max(float(factors[0]), _LEAST_BASE_FACTOR), _beyond_chance(factors[1], influences @ influences)


def _hidden_pairs(model: Model, trial: Trial, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For random pairs of hidden cells, by how much the winner leads in base utility and in shift; and their ids."""
    batch = trial.batch
    cells = np.flatnonzero(trial.hidden & batch.answered).repeat(_PAIRS_PER_CELL)
    places = batch.cells.shape[2]
    lists = cells // places
    lengths = batch.present.sum(axis=2).ravel()[lists]
    losers = lists * places + (rng.random(len(cells)) * lengths).astype(int)
    kept = trial.hidden.take(losers) & (batch.values.take(cells) > batch.values.take(losers))
    winners, losers = cells[kept], losers[kept]
    leads = [
        values.take(winners) - values.take(losers) for values in (trial.utilities, model.shifts(batch, trial.posterior))
    ]
    return np.column_stack(leads), batch.ids[winners // batch.cells[0].size]


def _beyond_chance(estimate: float, variance: float) -> float:
    """An estimate shrunk by its uncertainty (James and Stein), and 0 unless it is a standard error above 0."""
    return float(estimate - variance / estimate) if estimate > np.sqrt(variance) else 0.0


def chances_share(model: Model, trials: Sequence[Trial]) -> float:
    """The posterior's share in the mixture that best predicts the best hidden cell of each list."""
    gains, ids = [], []
    for trial in trials:
        batch, hidden = trial.batch, trial.hidden
        best = hidden & (batch.values == np.where(hidden, batch.values, -np.inf).max(axis=2, keepdims=True))
        asked = (best & batch.answered).any(axis=2) & (best != hidden).any(axis=2)
        base = (chances(trial.utilities, hidden) * best).sum(axis=2)[asked]
        posterior = (model.first_chances(batch, trial.posterior, hidden, _TRIAL_DRAWS) * best).sum(axis=2)[asked]
        gains.append((posterior + 1e-6) / (base + 1e-6) - 1)
        ids.append(batch.ids[np.nonzero(asked)[0]])
    log_gains = np.log1p(_SHARES[:, None] * np.concatenate(gains))
    best_share = log_gains.sum(axis=1).argmax()
    return float(_SHARES[best_share]) if _is_gain(log_gains[best_share], np.concatenate(ids)) else 0.0


def _is_gain(gains: np.ndarray, ids: np.ndarray) -> bool:
    """Whether the sum of some gains is a standard error above 0, where only different ids are independent."""
    totals = np.bincount(ids, gains)
    return bool(totals.sum() > np.sqrt(totals @ totals))


def score_trust(
    model: Model, trials: Sequence[Trial], answers: Answers, rows: Rows, base: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """The posterior's share in the expected scores, by least squares, and the reach that covers 90% of the hidden."""
    hidden = answers.take(np.concatenate([trial.batch.cells[trial.hidden] for trial in trials]))
    moments = np.hstack(
        [np.array(model.normal_scores(trial.batch, trial.posterior))[:, trial.hidden] for trial in trials]
    )
    truth = scores[hidden.rows, hidden.labels]
    cells = ScoredCells(model.reader.scales, rows.subgroups[hidden.labels], base[hidden.rows, hidden.labels], *moments)
    ranges = np.array([np.ptp(scale.scores) or 1 for scale in model.reader.scales])[cells.subgroups]
    moves, errors = (cells.expected(1) - cells.base) / ranges, (truth - cells.base) / ranges
    if not _is_gain(moves * errors, hidden.ids):
        return 0.0, 0.0
    share = min(float(moves @ errors / (moves @ moves)), 1.0)

    expected, too_short, enough = cells.base + share * moves * ranges, 0.0, _REACH_LIMIT
    for _ in range(_HALVINGS):
        reach = (too_short + enough) / 2
        low, high = cells.interval(reach, expected)
        if np.mean((low <= truth) & (truth <= high)) < _COVERAGE:
            too_short = reach
        else:
            enough = reach
    return share, enough
