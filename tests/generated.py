"""Generated data for tests."""

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.reading.dataset import Dataset, Subgroup


def rankings(rows=60, features=3, sizes=(4,), seed=0, gaps=0.0, ties=False):
    """Features, and rankings that follow them linearly. A size of 1 is an ordinal target of three levels."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    blocks = []
    for size in sizes:
        costs = X @ rng.normal(size=(features, size))
        costs = np.where(rng.random(costs.shape) < gaps, np.nan, np.round(costs) if ties else costs)
        blocks.append(canonical(costs) if size > 1 else 2 + np.sign(np.round(costs)))
    return X, np.hstack(blocks)


def dataset(name="generated", ids=None, **options):
    X, Y = rankings(**options)
    subgroups = tuple(
        Subgroup(f"g{i}", tuple(f"L{k}" for k in range(size)), ("low", "mid", "high") if size == 1 else ())
        for i, size in enumerate(options.get("sizes", (4,)))
    )
    return Dataset(name, pd.DataFrame(X).add_prefix("x"), Y, subgroups, groups=ids)


def write_csv(path, **options):
    """A file with the features x0, x1, ... and the ranks L0, L1, ..."""
    data = dataset(**options)
    pd.concat([data.X, pd.DataFrame(data.ranks).add_prefix("L")], axis=1).to_csv(path, index=False)
    return path
