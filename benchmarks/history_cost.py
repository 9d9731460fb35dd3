"""What learning the random effects adds to a fit, in CPU seconds on one thread. `--large` has many people and labels.

python benchmarks/history_cost.py [--large]
"""

import resource
import sys
import time

import numpy as np
from history_tables import predicted_tables
from real_splits import load
from threadpoolctl import threadpool_limits

from sgpnn_cli import PlackettLuce, SGPNNPlus, metrics
from sgpnn_cli.rankings.forms import canonical

METHODS = {
    "sgpnn-plus": SGPNNPlus(random_state=0),
    "fast": SGPNNPlus(fast=True, random_state=0),
    "plackett-luce": PlackettLuce(),
}
REPEATS = 3
PEOPLE, LABELS, RANKED, TASTES, NEW_PEOPLE = 100_000, 1000, 20, 3, 2000


def timed(call, *args, **keywords):
    start = time.process_time()
    result = call(*args, **keywords)
    return result, time.process_time() - start


def added_time():
    for name in ("iris", "glass", "vowel", "cold", "sushi"):
        data = load(name)
        for method, estimator in METHODS.items():
            without, whole = (
                min(timed(estimator.fit, data.X, data.ranks, history=history)[1] for _ in range(REPEATS))
                for history in (False, True)
            )
            print(f"{name:6} {method:14} {without:.3f} s, and {whole - without:+.3f} s for history")


def many_people():
    """Each generated person ranks some random labels. New people show half of theirs."""
    rng, people = np.random.default_rng(0), PEOPLE + NEW_PEOPLE
    shown = rng.integers(LABELS // RANKED, size=(people, RANKED)) * RANKED + np.arange(RANKED)
    worths, traits = rng.normal(size=LABELS), rng.normal(size=(LABELS, TASTES))
    utilities = worths[shown] + np.einsum("plt,pt->pl", traits[shown], rng.normal(size=(people, TASTES)))
    ranks = np.full((people, LABELS), np.nan)
    np.put_along_axis(ranks, shown, canonical(-utilities - rng.gumbel(size=shown.shape)), 1)

    X = np.zeros((people, 0))
    for history in (False, True):
        model, seconds = timed(PlackettLuce().fit, X[:PEOPLE], ranks[:PEOPLE], history=history)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"history={history}: the fit takes {seconds:.1f} s, with a peak of {peak:.1f} GB")
    known, rest = (canonical(np.where(np.arange(LABELS) % 2 == half, ranks[PEOPLE:], np.nan)) for half in (0, 1))
    for history in (None, known):
        found, seconds = timed(
            predicted_tables, model.fitted_, X[PEOPLE:], {"costs", "first"}, ~np.isnan(rest), history
        )
        print(f"history={history is not None}: tau {metrics.tau(rest, found.ranks):.3f}, predicted in {seconds:.1f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        if "--large" in sys.argv:
            many_people()
        else:
            added_time()
