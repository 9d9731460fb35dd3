"""Scores deviate at two levels: an id has coefficients, and each of its units deviates from those again.

A unit is an id's rows with equal features, such as one substrate with one additive. So three yields say much about the
unit that they were measured on, and less about the id's others. A ranking says too little for that: its unit is its id.
"""

from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.contract import Inputs
from sgpnn_cli.models.deviations.gaussians import Evidence, Gaussian, times

UnitKey = tuple[int, bytes]


def unit_keys(inputs: Inputs, ids: np.ndarray) -> list[UnitKey]:
    """For each row, what it has in common with the other rows of its unit."""
    features = np.hstack([inputs.X, inputs.codes], dtype=np.float32) + 0.0  # −0.0 becomes 0.0
    return list(zip(ids.tolist(), (row.tobytes() for row in features), strict=True))


def numbered(keys: list[UnitKey]) -> np.ndarray:
    """Each key's unit, counted from 0 in order of appearance."""
    numbers: dict[UnitKey, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


@dataclass(frozen=True)
class Levels:
    """The posteriors of the `ids`' coefficients, of the `units`' coefficients, and of the `offsets` between the two."""

    ids: Gaussian
    units: Gaussian
    offsets: Gaussian | None


def posterior_levels(evidence: Evidence, owners: np.ndarray, prior: Gaussian, within: np.ndarray | None) -> Levels:
    """From each unit's evidence. `owners` has its id, counted from 0, and `prior` is one Gaussian or one for each id.

    `within` is the covariance of the offsets, likewise. With None, the units are the ids.
    """
    if within is None:
        posterior = evidence.posterior(prior)
        return Levels(posterior, posterior, None)
    within = within if within.ndim == 2 else within[owners]
    damping = np.linalg.inv(np.eye(within.shape[-1]) + evidence.precision @ within)
    slope, precision = times(damping, evidence.slope), damping @ evidence.precision  # what a unit says of its id
    ids = Evidence(_sums(slope, owners), _sums(precision, owners)).posterior(prior)

    owner = ids.take(owners)
    offsets = times(within, slope - times(precision, owner.mean))
    given_id = damping.mT @ within  # a unit's covariance, if its id's coefficients were known
    taken_up = within @ precision  # the part of an error in those that the offset makes up for
    return Levels(
        ids,
        Gaussian(owner.mean + offsets, given_id + damping.mT @ owner.covariance @ damping),
        Gaussian(offsets, given_id + taken_up @ owner.covariance @ taken_up.mT),
    )


def _sums(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    order = np.argsort(owners, kind="stable")
    return np.add.reduceat(values[order], np.searchsorted(owners[order], np.arange(owners.max() + 1)))
