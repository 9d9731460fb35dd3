"""sgpnn-plus from format 1."""

from typing import Any

import numpy as np

from sgpnn_cli.models.plus.members import Ramps
from sgpnn_cli.stored.format1.voting import Smoother, StepNetwork, Vote, VotingBlend, VotingHead


def migrate(method: str, old: dict[str, Any]) -> VotingBlend:
    widths, ensemble = list(old["widths_"]), old["ensemble_"]
    members = {name: list(map(_member, same)) for name, same in ensemble["members"].items()}
    heads = [
        VotingHead(
            **{name: head[name] for name in ("weights", "scales", "prior", "sharpening", "trust")},
            ordinal=levels is not None,
            vote=head["vote"] and Vote(*(head["vote"][name] for name in ("knots", "known", "ranks", "settings"))),
        )
        for head, levels in zip(ensemble["heads"], old["levels_"], strict=True)
    ]
    return VotingBlend(widths, members, heads)


def _member(old: dict[str, Any]) -> StepNetwork | Smoother:
    if "coefficients" in old:
        return Smoother(old["known"], old["reach"], old["coefficients"], old["prior"])
    parameters, knots = old["parameters"], old["knots"]
    layers = [
        parameters[start:][: (inputs + 1) * units].reshape(-1, units) for start, inputs, units, _ in old["layers"]
    ]
    weights, biases = [layer[:-1] for layer in layers], [layer[-1:] for layer in layers]
    # Each number's ramps were stored from the middle knot upward, and then from there downward.
    middle = knots.shape[1] // 2
    start = np.hstack([knots[:, middle:-1], knots[:, middle:0:-1]]).ravel()
    rise = np.hstack([np.diff(knots[:, middle:]), np.diff(knots[:, middle::-1])]).ravel()
    upward = np.tile(np.arange(2 * middle) < middle, len(knots))
    slope = 1 / (rise + np.where(upward, 1e-12, -1e-12)).astype(np.float32)
    # A constant feature's ramps have no width, and its value stood at the foot of the last upward one.
    start = start - (rise == 0) * np.tile(np.arange(2 * middle) < middle - 1, len(knots)).astype(np.float32)
    ramps = Ramps(np.repeat(np.arange(len(knots)), 2 * middle), start, slope, float(old["ramp_gain"]))
    straight = old["mixing"] @ weights[0] if len(old["mixing"]) else weights[0]
    weights[0] = np.vstack([straight, parameters[: old["layers"][0, 0]].reshape(-1, straight.shape[1])])
    end = old["layers"][-1, 0] + layers[-1].size
    return StepNetwork(
        ramps, [np.vstack(parts) for parts in zip(biases, weights, strict=True)], np.exp(parameters[end:])
    )
