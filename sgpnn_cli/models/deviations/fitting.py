"""The steps of fitting the deviations: sample ids, choose the directions, estimate, and try it on hidden answers."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, Training
from sgpnn_cli.models.deviations import directions, trust
from sgpnn_cli.models.deviations.answers import Answers
from sgpnn_cli.models.deviations.covariance import estimate
from sgpnn_cli.models.deviations.design import Rows, batches
from sgpnn_cli.models.deviations.model import Model, Reader
from sgpnn_cli.models.deviations.scale import Scale
from sgpnn_cli.models.deviations.state import Deviations
from sgpnn_cli.rankings.forms import slices

_FOLDS = 8
_LEAST_IDS = 3
_MOST_ROWS_PER_ID = 200


@dataclass(frozen=True)
class Effort:
    """How many ids and cells are sampled at most, and up to how many labels and line features get their own columns."""

    ids: int
    cells: int
    columns: int
    passes: int


# Data with one row per id is common, and rarely used with history, so its fit must hardly be noticed.
QUICK = Effort(ids=400, cells=20_000, columns=32, passes=4)
THOROUGH = Effort(ids=2000, cells=200_000, columns=64, passes=10)


@dataclass(frozen=True)
class _Sample:
    """Some of training's rows, with the held-out forecast for them. `origins` has each id's group in training."""

    forecast: Forecast
    scores: np.ndarray | None
    rows: Rows
    answers: Answers
    origins: np.ndarray


def fit_deviations(
    data: Training, held_out: Forecast, rng: np.random.Generator, effort: Effort | None = None
) -> Deviations:
    """Learn how ids deviate from the method's `held_out` forecast, which is NaN in rows that it did not hold out."""
    assert held_out.utilities is not None
    usable = np.flatnonzero(~np.isnan(np.fmax.reduce(held_out.utilities, axis=1)))
    row_counts = np.bincount(data.groups[usable])
    ids = rng.permutation(np.flatnonzero(row_counts))
    if len(ids) < _LEAST_IDS or all(data.ordinal):
        return Deviations()
    effort = effort or (THOROUGH if len(usable) >= 2 * len(ids) else QUICK)
    reader = _reader(data, held_out)

    if directions.own_directions(data).sum() <= effort.columns:
        own_blocks = directions.full_blocks(data)
    else:  # directions from the ids of the trials would look better there than they are
        ids, others = np.split(ids, [min(effort.ids, len(ids) // 2)])
        rest = _sample(data, held_out, reader, usable, others)
        own_blocks = [directions.leading_block(data, rest.answers, rest.rows, reader.scored, rng)]
    design, blocks = directions.assemble(data, own_blocks, reader.scored)

    sample = _sample(data, held_out, reader, usable, _drawn_ids(data, usable, ids, effort, rng))
    batched = list(batches(sample.answers, sample.rows, design, centred=not reader.scored))
    if sum(len(batch.ids) for batch in batched) < _LEAST_IDS:
        return Deviations()
    folds = np.unique(sample.origins, return_inverse=True)[1] % _FOLDS
    found = estimate(batched, blocks, folds, reader.scored, effort.passes, rng)
    model = Model(reader, design, found.prior, found.noise)

    answers = sample.answers
    assert sample.forecast.utilities is not None
    utilities = answers.signs * sample.forecast.utilities[answers.rows, answers.labels]
    trials = trust.run_trials(model, batched, found.without_fold, folds, utilities, rng)
    picks_only = not reader.scored and not (answers.answered[1:] & (np.diff(answers.lists) == 0)).any()
    return Deviations(model, _trusted(model, trials, sample, picks_only, rng), picks_only)


def _reader(data: Training, held_out: Forecast) -> Reader:
    if data.scores is None or held_out.scores is None:
        return Reader(data.widths, data.ordinal, [])
    return Reader(data.widths, data.ordinal, [Scale.of(data.scores[:, at]) for at in slices(data.widths)])


def _drawn_ids(
    data: Training, usable: np.ndarray, ids: np.ndarray, effort: Effort, rng: np.random.Generator
) -> np.ndarray:
    """As many of the shuffled `ids` as the effort allows. With weights, each comes as often as it counts."""
    some_rows = usable[:: 1 + len(usable) // effort.ids]
    rows_per_id = min(np.isin(data.groups[usable], ids).sum() / len(ids), _MOST_ROWS_PER_ID)
    cells_per_id = rows_per_id * np.isfinite(data.ranks[some_rows]).sum() / len(some_rows)
    most = int(np.clip(effort.cells / max(cells_per_id, 1), effort.columns, effort.ids))
    if data.weights is None:
        return ids[:most]
    weights = np.bincount(data.groups, data.weights)[ids] / np.bincount(data.groups)[ids]
    count = min(most, max(len(ids), int(weights.sum())))
    return ids[np.searchsorted(weights.cumsum(), (np.arange(count) + rng.random()) / count * weights.sum())]


def _sample(data: Training, held_out: Forecast, reader: Reader, usable: np.ndarray, ids: np.ndarray) -> _Sample:
    """The usable rows of `ids`, which are numbered anew from 0. An id that comes twice becomes two."""
    by_id = usable[np.argsort(data.groups[usable], kind="stable")]
    starts = np.searchsorted(data.groups[by_id], ids)
    counts = np.minimum(np.searchsorted(data.groups[by_id], ids, side="right") - starts, _MOST_ROWS_PER_ID)
    taken = by_id[np.arange(counts.sum()) + np.repeat(starts - (counts.cumsum() - counts), counts)]

    def part(table: np.ndarray | None) -> np.ndarray | None:
        return None if table is None else table[taken]

    forecast = Forecast(utilities=part(held_out.utilities), scores=part(held_out.scores))
    rows = reader.rows(Inputs.take(data, taken), forecast)
    answers = reader.answers(rows, data.ranks[taken], part(data.scores), np.repeat(np.arange(len(ids)), counts))
    return _Sample(forecast, part(data.scores), rows, answers, ids)


def _trusted(
    model: Model, trials: list[trust.Trial], sample: _Sample, picks_only: bool, rng: np.random.Generator
) -> trust.Trust:
    result = trust.Trust(chances=trust.chances_share(model, trials))
    if not picks_only:
        result.base, result.shift = trust.order_factors(model, trials, rng)
    if model.reader.scored:
        assert sample.forecast.scores is not None and sample.scores is not None
        found = trust.score_trust(model, trials, sample.answers, sample.rows, sample.forecast.scores, sample.scores)
        result.scores, result.reach = found
    return result
