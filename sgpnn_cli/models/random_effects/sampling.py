"""Which rows the random effects are learnt from, so that a fit takes about as long on any amount of data."""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.contract import Forecast, Known, Training
from sgpnn_cli.models.random_effects.design import DesignRows
from sgpnn_cli.rankings.blocks import run_items, run_starts

_MOST_ROWS_PER_ID = 200
_MOST_COPIED = 20_000_000  # lines, answered or not
_LEAST_IDS = 30  # however many cells they have


@dataclass(frozen=True)
class Effort:
    """How much work a fit may take."""

    ids: int  # sampled at most
    cells: int  # likewise
    columns: int  # up to so many labels and line features each get one of their own
    passes: int  # of the estimate
    trials: int  # at least: few units are tried several times
    trial_steps: tuple[float, ...]  # towards a trial's posterior, after the first


# Data with one row per id is common, and rarely used with history, so its fit must hardly be noticed.
QUICK = Effort(ids=600, cells=12_000, columns=32, passes=6, trials=128, trial_steps=())
THOROUGH = Effort(ids=2000, cells=100_000, columns=64, passes=16, trials=500, trial_steps=(0.6, 0.5))


class HeldOutRows:
    """The rows of training that have a held-out forecast, by id."""

    def __init__(self, data: Training, held_out: Forecast, rng: np.random.Generator) -> None:
        assert held_out.utilities is not None
        self._data, self._held_out = data, held_out
        # Shuffled, since data may be sorted by its answers, and only an id's first rows are used.
        rows = rng.permutation(np.flatnonzero(np.bincount(data.offer.rows, ~np.isnan(held_out.utilities))))
        self._rows = rows[np.argsort(data.groups[rows], kind="stable")]
        counts = np.bincount(data.groups[rows])
        self._starts = run_starts(counts)
        self._counts = np.minimum(counts, _MOST_ROWS_PER_ID)
        self.ids = np.flatnonzero(counts)

    @property
    def rows_per_id(self) -> float:
        return self._counts.sum() / len(self.ids)

    def drawn(self, ids: np.ndarray, effort: Effort, rng: np.random.Generator) -> np.ndarray:
        """As many of the shuffled `ids` as the effort allows. With weights, each comes as often as it counts."""
        data, ids = self._data, self.affordable(ids)
        some_rows = self._rows[:: 1 + len(self._rows) // effort.ids]
        cells_per_row = np.isfinite(data.offer.of_rows(data.line_ranks, some_rows)).sum() / len(some_rows)
        most = int(np.clip(effort.cells / max(self.rows_per_id * cells_per_row, 1), _LEAST_IDS, effort.ids))
        if data.weights is None:
            return ids[:most]
        weights = np.bincount(data.groups, data.weights)[ids] / np.bincount(data.groups)[ids]
        count = min(most, max(len(ids), int(weights.sum())))
        evenly_spaced = (np.arange(count) + rng.random()) / count * weights.sum()
        return ids[np.searchsorted(weights.cumsum()[:-1], evenly_spaced)]

    def affordable(self, ids: np.ndarray) -> np.ndarray:
        """The first of `ids`, as far as copies of their rows fit into memory."""
        lines_per_id = self.rows_per_id * self._data.offer.line_count / len(self._data)
        return ids[: max(_LEAST_IDS, int(_MOST_COPIED / lines_per_id))]

    def of_ids(self, ids: np.ndarray) -> Known:
        """The rows of `ids`, which are numbered anew from 0. An id that comes twice becomes two."""
        counts = self._counts[ids]
        rows = self._rows[run_items(self._starts[ids], counts)]
        data = self._data.take(rows)
        forecast = self._held_out.mapped(lambda values: self._data.offer.of_rows(values, rows))
        scores = np.full(len(data.line_ranks), np.nan) if data.line_scores is None else data.line_scores
        return Known(data, forecast, data.line_ranks, scores, np.arange(len(ids)).repeat(counts), data.times)


@dataclass(frozen=True)
class Sample:
    """The rows that are learnt from, with their lines' answers. An id that a weight made several of has one origin."""

    rows: DesignRows
    ranks: np.ndarray
    scores: np.ndarray
    origins: np.ndarray  # each row's id in training
    units: np.ndarray  # each row's unit
    owners: np.ndarray  # each unit's id
    folds: np.ndarray  # each id's fold
    times: np.ndarray | None  # of each row

    def repeated(self, count: int) -> "Sample":
        """Each id so many times, as further ids."""
        rows, copies = np.tile(np.arange(len(self.units)), count), np.arange(count)[:, None]
        units, owners = self.units + copies * len(self.owners), self.owners + copies * len(self.folds)
        answers = np.tile(self.ranks, count), np.tile(self.scores, count), self.origins[rows]
        times = None if self.times is None else self.times[rows]
        return Sample(self.rows.take(rows), *answers, units.ravel(), owners.ravel(), np.tile(self.folds, count), times)
