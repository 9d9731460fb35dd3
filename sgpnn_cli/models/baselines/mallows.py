"""The centre of a Mallows model, from weighted rankings with ties and gaps."""

import numpy as np

from sgpnn_cli.compiled import inline, kernel

_MAX_ROUNDS = 100


@inline
def _add_extension(ranks: np.ndarray, order: np.ndarray, weight: float, costs: np.ndarray, work: np.ndarray) -> None:
    """Add to `costs` the weighted mid-ranks of the completion of dense `ranks` that lies nearest to a centre.

    `order` lists the centre's labels, best first. Each unranked label goes into the first gap between ranked labels
    where it contradicts the centre least; those in one gap keep the centre's order.
    """
    # Tie groups are numbered by their rank, and gap g follows group g.
    sizes, leads, ends, gap_sizes, gap_of = work[0], work[1], work[2], work[3], work[4]
    work[:] = 0
    groups = 0
    for label in order:
        if not np.isnan(ranks[label]):
            sizes[int(ranks[label])] += 1
            groups = max(groups, int(ranks[label]))

    leads[:] = sizes  # each group's members that the centre puts after the label at hand, less those before it
    for label in order:
        if not np.isnan(ranks[label]):
            leads[int(ranks[label])] -= 2
            continue
        errors = fewest = 0
        for group in range(1, groups + 1):
            errors += leads[group]
            if errors < fewest:
                fewest, gap_of[label] = errors, group
        gap_sizes[gap_of[label]] += 1

    for group in range(1, groups + 1):
        ends[group] = ends[group - 1] + gap_sizes[group - 1] + sizes[group]  # the last place of its members

    gap_sizes[:] = 0  # to be filled again, in the centre's order
    for label in order:
        if np.isnan(ranks[label]):
            gap_sizes[gap_of[label]] += 1
            costs[label] += weight * (ends[gap_of[label]] + gap_sizes[gap_of[label]])
        else:
            group = int(ranks[label])
            costs[label] += weight * (2 * ends[group] - sizes[group] + 1) / 2


@kernel
def centres(ranks: np.ndarray, borda: np.ndarray, neighbours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `neighbours`, costs that sort the labels into the centre of those rows of `ranks`.

    Algorithm 1 of Cheng, Hühn and Hüllermeier (2009): start from the generalised Borda count, the weighted sum of
    `borda`; then complete every ranking towards the centre and count again, until the centre stays.
    """
    labels = ranks.shape[1]
    result = np.zeros((len(neighbours), labels))
    work = np.empty((5, labels + 1), np.int64)
    for query in range(len(neighbours)):
        costs, gaps = result[query], False
        for i, row in enumerate(neighbours[query]):
            for label in range(labels):
                costs[label] += weights[query, i] * borda[row, label]
                gaps |= np.isnan(ranks[row, label])
        if not gaps:
            continue
        order = np.argsort(costs, kind="mergesort")
        for _ in range(_MAX_ROUNDS):
            costs[:] = 0
            for i, row in enumerate(neighbours[query]):
                _add_extension(ranks[row], order, weights[query, i], costs, work)
            previous, order = order, np.argsort(costs, kind="mergesort")
            if (order == previous).all():
                break
    return result
