"""What the network's outputs aim at."""

import numpy as np

from sgpnn_cli.rankings.effects import row_centred
from sgpnn_cli.rankings.forms import rank_targets


def output_targets(ranks: np.ndarray, weights: np.ndarray | None, ties: bool, zeros: bool = False) -> np.ndarray:
    """One subgroup's targets between 1 and n, NaN for unranked labels. A complete ranking aims at its midranks.

    A partial ranking does not say where its labels stand among all n. Its targets are spread evenly, and then moved
    together to where those labels stand in the other rows: the first of three weak labels is not a strong one.

    With `zeros` they are the paper's instead: the dense ranks, and 0 for an unranked label.
    """
    labels = ranks.shape[1]
    if labels == 1:
        return ranks
    if zeros:
        return np.nan_to_num(ranks)
    targets = rank_targets(ranks)
    partial = np.isnan(targets).any(axis=1) & ~np.isnan(targets).all(axis=1)
    if partial.any():
        from_middle = row_centred(targets, weights)[0][partial]
        overshoot = np.nanmax(np.abs(from_middle)) / ((labels - 1) / 2)
        targets[partial] = (labels + 1) / 2 + from_middle / max(overshoot, 1)
    return np.floor(targets) if ties else targets  # tied labels can only share a plateau at a whole number
