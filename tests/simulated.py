"""Generated Plackett–Luce rankings whose true worths are known."""

import numpy as np
import pandas as pd

from sgpnn_cli import read
from sgpnn_cli.explanation.model import WorthModel
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.reading.dataset import Dataset, Subgroup

TASTES = np.array([1.0, -0.5, 0.4, -0.3])  # for brands B and C against A, a unit of size, and a unit of price


def dataset(ranks, X=None, **fields):
    """A dataset with the labels L0, L1, ..."""
    ranks = np.array(ranks, float)
    X = pd.DataFrame(index=range(len(ranks))) if X is None else pd.DataFrame(X)
    return Dataset(
        "generated", X, ranks, (Subgroup("ranking", tuple(f"L{i}" for i in range(ranks.shape[1]))),), **fields
    )


def model_of(data):
    sample = Sample.of(data)
    return WorthModel.fit(sample, LineTerms.of(sample))


def draw(log_worths, rng):
    """A complete ranking for each row of log-worths."""
    return canonical(-log_worths - rng.gumbel(size=log_worths.shape))


def simulate(
    seed, ids=300, labels=5, repeats=1, alike=True, shown=None, top=None, best_worst=False, weights=None, shift=0.0
):
    """The data and its true worths. With `alike`, an id's rows come from one ranking. `shift` plants a split at 45."""
    rng = np.random.default_rng(seed)
    truth = np.linspace(1, -1, labels)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(size=ids).round(1),
            "age": rng.integers(18, 73, ids).astype(float),
            "region": pd.Categorical(rng.choice(["north", "south", "east", "west"], ids)),
            "member": rng.integers(0, 2, ids).astype(float),
            "visits": np.where(rng.random(ids) < 0.2, np.nan, rng.poisson(3, ids)),
        }
    )
    person = np.repeat(np.arange(ids), repeats)
    log_worths = truth - shift * np.outer(X["age"] > 45, truth)
    ranks = draw(log_worths, rng)[person] if alike else draw(log_worths[person], rng)
    if shown:
        ranks = canonical(np.where(rng.random(ranks.shape).argsort(axis=1) < shown, ranks, np.nan))
    if top:
        ranks = np.minimum(ranks, top + 1)
    if best_worst:
        ranks = np.minimum(ranks, 2) + (ranks == np.nanmax(ranks, axis=1, keepdims=True))
    drawn = {None: None, "survey": rng.lognormal(6, 0.7, len(ranks)), "whole": rng.integers(1, 6, len(ranks)) * 1.0}
    data = dataset(
        ranks, X.iloc[person].reset_index(drop=True), groups=person if repeats > 1 else None, weights=drawn[weights]
    )
    return data, pd.Series(truth, data.subgroups[0].labels)


def choice_lines(seed, people, tasks=10, tastes=TASTES, spread=0.0):
    """Choices among three products. People take turns at the rows of `tastes`, and differ by `spread` times those."""
    rng = np.random.default_rng(seed)
    size, tastes = people * tasks * 3, np.atleast_2d(tastes)
    lines = pd.DataFrame({"task": np.arange(size) // 3, "person": np.arange(size) // (3 * tasks)})
    lines["brand"] = rng.choice(list("ABC"), size)
    lines["size"], lines["price"] = rng.integers(1, 4, size), rng.choice([5, 6, 8, 11, 15], size)
    own = tastes[np.arange(people) % len(tastes)] * (1 + spread * rng.normal(size=(people, 4)))
    design = np.c_[lines["brand"] == "B", lines["brand"] == "C", lines["size"], lines["price"]]
    utilities = np.vecdot(design, own[lines["person"]])
    return lines.assign(chosen=(draw(utilities.reshape(-1, 3), rng) == 1).ravel().astype(int))


def choice_study(seed, people, **design):
    lines = choice_lines(seed, people, **design)
    return read(lines, long_key="task", id="person", scores="chosen", line_features="brand,size,price")


def delete_labels(ranks, rate, rng):
    """Drop each label with probability `rate`. Only the order of the others survives."""
    return canonical(np.where(rng.random(ranks.shape) < rate, np.nan, ranks))
