"""`plackett-luce` without features beside choix, on all 5,000 sushi rankings: CPU time, and the largest difference.

python benchmarks/plackett_luce.py
"""

import time

import choix
import numpy as np

from sgpnn_cli import PlackettLuce, load_dataset


def timed(fit):
    """The result, and the least CPU time of five runs."""
    seconds = []
    for _ in range(5):
        start = time.process_time()
        result = fit()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


if __name__ == "__main__":
    sushi = load_dataset("sushi")
    ranks = sushi.ranks.reshape(-1, sushi.sizes[0])  # the catalogue keeps respondents with equal features in one row
    ranks = ranks[~np.isnan(ranks).any(axis=1)]
    orderings = ranks.argsort(axis=1).tolist()
    ours, seconds = timed(lambda: PlackettLuce().fit(np.empty((len(ranks), 0)), ranks).worths_)
    print(f"plackett-luce        {seconds:6.3f} s on {len(ranks):,} rankings")
    for peer in (choix.ilsr_rankings, choix.mm_rankings):
        theirs, slower = timed(lambda peer=peer: peer(ranks.shape[1], orderings))
        gap = np.abs(ours - (theirs - theirs.mean())).max()
        print(
            f"choix.{peer.__name__:14} {slower:6.3f} s, {slower / seconds:.0f} times as long; worths within {gap:.0e}"
        )
