"""Trials of history on training's ids: each shows some of its answers, and the others are to be predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from sgpnn_cli.models.deviations.design import Batch
from sgpnn_cli.models.deviations.gaussians import Gaussian
from sgpnn_cli.models.deviations.spread import Spread

_LEAST_TRIALS, _MOST_REPEATS = 128, 8  # few units are tried several times, with other answers hidden


@dataclass(frozen=True)
class HistoryTrial:
    """A batch with its `hidden` cells, and for each of its units the `posterior` from what was shown, and the id."""

    batch: Batch
    hidden: np.ndarray
    posterior: Gaussian
    ids: np.ndarray


def run_trials(
    batches: Sequence[Batch], owners: np.ndarray, held_out: Spread, steps: Sequence[float], rng: np.random.Generator
) -> list[HistoryTrial]:
    """`owners` has each unit's id, and `held_out` a spread for each id that was fitted without it."""
    repeats = min(ceil(_LEAST_TRIALS / len(owners)), _MOST_REPEATS)
    batches = [batch.repeated(repeats) for batch in batches]
    repeated_owners = (owners[:, None] * repeats + np.arange(repeats)).ravel()
    held_out = held_out.take(np.arange(owners.max() + 1).repeat(repeats))

    if held_out.noise is None:
        shown = [replace(batch, answered=_shown_picks(batch, rng)) for batch in batches]
    else:
        has_siblings = np.bincount(repeated_owners)[repeated_owners] > 1
        shown = [replace(batch, answered=_shown_scores(batch, has_siblings[batch.units], rng)) for batch in batches]
    posterior = held_out.posteriors(shown, repeated_owners, steps).units
    return [
        HistoryTrial(batch, batch.present & ~part.answered, posterior.take(batch.units), owners[batch.units // repeats])
        for batch, part in zip(batches, shown, strict=True)
    ]


def _shown_picks(batch: Batch, rng: np.random.Generator) -> np.ndarray:
    """Each unit's first picks, from one to all but one. Given its coefficients, the later ones are independent."""
    picks_so_far = (batch.answered & batch.opens_tie).reshape(len(batch.units), -1).cumsum(axis=1)
    counts = 1 + np.floor(rng.random(len(batch.units)) * (picks_so_far[:, -1] - 1))
    return batch.answered & (picks_so_far <= counts[:, None]).reshape(batch.cells.shape)


def _shown_scores(batch: Batch, has_siblings: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each unit's first scores, in a random order within each list. Few are likelier than many, as in real use.

    A unit whose id has others shows nothing in half the trials, and is then predicted from those.
    """
    units, lists, _ = batch.cells.shape
    keys = np.where(batch.present, np.arange(lists)[:, None] + rng.random(batch.cells.shape), np.inf)
    places = keys.reshape(units, -1).argsort().argsort().reshape(keys.shape)
    counts = 1 + np.floor(rng.random(units) ** 2 * (batch.present.sum(axis=(1, 2)) - 1))
    counts[has_siblings & (rng.random(units) < 0.5)] = 0
    return places < counts[:, None, None]
