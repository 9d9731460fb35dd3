"""The steps of fitting the deviations: sample ids, choose the directions, estimate, and try it on hidden answers."""

import numpy as np

from sgpnn_cli.models.contract import Forecast, Known, Training
from sgpnn_cli.models.deviations import directions, trust
from sgpnn_cli.models.deviations.answers import Answers
from sgpnn_cli.models.deviations.covariance import estimate
from sgpnn_cli.models.deviations.design import DesignRows, batches
from sgpnn_cli.models.deviations.model import DeviationModel
from sgpnn_cli.models.deviations.nesting import numbered, unit_keys
from sgpnn_cli.models.deviations.ordering import ordered_utilities
from sgpnn_cli.models.deviations.reader import Reader
from sgpnn_cli.models.deviations.sampling import QUICK, THOROUGH, Effort, HeldOutRows
from sgpnn_cli.models.deviations.scale import QuantileScale, ScoredCells
from sgpnn_cli.models.deviations.state import Deviations
from sgpnn_cli.models.deviations.trials import HistoryTrial, run_trials
from sgpnn_cli.rankings.forms import slices

_FOLDS = 8  # so that a trial's covariance lacks few ids
_LEAST_IDS = 3  # one to try, and two that can differ


def fit_deviations(
    data: Training, held_out: Forecast, rng: np.random.Generator, effort: Effort | None = None
) -> Deviations:
    """Learn how ids deviate from the method's `held_out` forecast, which is NaN in rows that it did not hold out."""
    usable = HeldOutRows(data, held_out, rng)
    if len(usable.ids) < _LEAST_IDS or all(data.ordinal):
        return Deviations()
    effort = effort or (THOROUGH if usable.rows_per_id >= 2 else QUICK)
    reader = _reader(data, held_out)

    ids = rng.permutation(usable.ids)
    if directions.free_directions(data).sum() <= effort.columns:
        free_blocks = directions.full_blocks(data)
    else:  # directions from the ids of the trials would look better there than they are
        ids, others = np.split(ids, [min(effort.ids, len(ids) // 2)])
        free_blocks = [directions.leading_block(data, reader, usable.of_ids(usable.affordable(others)), rng)]
    design, blocks = directions.assemble(data, free_blocks, reader.scored)

    ids = usable.drawn(ids, effort, rng)
    known = usable.of_ids(ids)
    rows = reader.rows(known.inputs, known.forecast)
    units = numbered(unit_keys(known.inputs, known.ids)) if reader.scored else known.ids
    answers, first_rows = reader.answers(known, rows, units)
    answering, owners = np.unique(known.ids[first_rows], return_inverse=True)
    distinct, origins = np.unique(ids[answering], return_inverse=True)  # copies for weights stay in one fold
    if len(distinct) < _LEAST_IDS:
        return Deviations()

    batched = list(batches(answers, rows, design, centred=not reader.scored))
    found = estimate(batched, blocks, owners, origins % _FOLDS, reader.scored, effort.passes, rng)
    model = DeviationModel(reader, design, found.spread, picks_only=not reader.scored and answers.picks_only)
    trials = run_trials(batched, owners, found.held_out, effort.trial_steps, rng)
    return Deviations(model, _trusted(model, trials, known, rows, answers, rng))


def _reader(data: Training, held_out: Forecast) -> Reader:
    """A reader of scores, or of ranks: also where all rows' scores span one range, as best (1) and worst (−1) do."""
    if data.scores is None or held_out.scores is None:
        return Reader(data.widths, data.ordinal, [])
    blocks = [data.scores[:, at] for at in slices(data.widths)]
    ends = [end.reduce(block, axis=1) for block in blocks for end in (np.fmin, np.fmax)]
    varies = any(np.fmin.reduce(end) < np.fmax.reduce(end) for end in ends)
    return Reader(data.widths, data.ordinal, [QuantileScale.of(block) for block in blocks] if varies else [])


def _trusted(
    model: DeviationModel,
    trials: list[HistoryTrial],
    known: Known,
    rows: DesignRows,
    answers: Answers,
    rng: np.random.Generator,
) -> trust.Trust:
    """What the trials allow history to change."""
    base = ordered_utilities(known.forecast, known.inputs.offered, rows.widths)
    utilities = answers.signs * base[answers.rows, answers.labels]
    result = trust.Trust()
    result.chances, result.sureness = trust.chances_share(model.spread, trials, utilities)
    if not model.picks_only:
        result.base, result.shift = trust.order_factors(model.spread, trials, utilities, rng)
    if not model.reader.scored:
        return result

    assert known.forecast.scores is not None and known.scores is not None
    hidden = answers.take(np.concatenate([trial.batch.cells[trial.hidden] for trial in trials]))
    at = hidden.rows, hidden.labels
    moments = np.hstack([model.spread.normal_scores(trial.batch, trial.posterior)[:, trial.hidden] for trial in trials])
    cells = ScoredCells(model.reader.scales, rows.subgroups[hidden.labels], known.forecast.scores[at], *moments)
    result.scores = trust.score_share(cells, known.scores[at], known.ids[hidden.rows])
    if result.scores:
        result.reach = trust.interval_reach(cells, known.scores[at], result.scores)
    return result
