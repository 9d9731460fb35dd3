"""How often each label comes first, and how often it beats each other label.

Worths cannot say this where people differ: a label that half of them love and half of them hate has a middling worth,
and is first for half. So both are counted wherever the rows allow it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.rankings.forms import has_preference, slices
from sgpnn_cli.rankings.pairs import pair_wins

_ENOUGH_FOR_FIRST = 400  # rows that rank every label; their count is then within 0.05
_ENOUGH_FOR_PAIR = 30  # rows that rank both labels; a count of fewer is noisier than what the worths imply


def first_shares(sample: Sample, compared: np.ndarray, modelled: Callable[[], np.ndarray]) -> pd.DataFrame:
    """For each label, the share of rows that put it `first` when all are on offer, and whether that was `counted`.

    It is counted among the rows that rank all `compared` labels, if those are most rows or many. Labels that tie for
    first share the row. Otherwise `modelled` is asked for every label's share.
    """
    first, counted = np.full(len(compared), np.nan), np.zeros(len(compared), bool)
    for at in slices(sample.data.sizes):
        labels = at.start + np.flatnonzero(compared[at])
        if not len(labels):
            continue
        ranks = sample.data.ranks[:, labels]
        answered = has_preference(ranks)
        complete = answered & ~np.isnan(ranks).any(axis=1)
        weights = sample.weights[complete]
        if weights.sum() >= min(sample.weights[answered].sum() / 2, _ENOUGH_FOR_FIRST):
            is_first = ranks[complete] == ranks[complete].min(axis=1, keepdims=True)
            shares, counted[labels] = weights @ (is_first / is_first.sum(axis=1, keepdims=True)), True
        else:
            shares = modelled()[labels]
        first[labels] = shares / shares.sum()
    return pd.DataFrame({"first": first, "counted": counted}, sample.labels)


def pair_shares(sample: Sample, worths: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Labels × labels: the share of the rows that order a pair in which the first wins, and whether it was counted.

    A pair is counted if every row ranks both labels, or many do. The others get the chance that their worths imply.
    """
    beats, counted = np.full((len(worths),) * 2, np.nan), np.zeros((len(worths),) * 2, bool)
    for at in slices(sample.data.sizes):
        answered = has_preference(sample.data.ranks[:, at])
        ranks, weights = sample.data.ranks[answered, at], sample.weights[answered]
        wins, ranked = pair_wins(ranks, weights), ~np.isnan(ranks)
        ordered, together = wins + wins.T, (ranked.T * weights) @ ranked
        in_every_row = np.outer(ranked.all(axis=0), ranked.all(axis=0))
        counted[at, at] = (ordered > 0) & (in_every_row | (together >= _ENOUGH_FOR_PAIR))
        beats[at, at] = np.divide(wins, ordered, out=expit(worths[at, None] - worths[at]), where=counted[at, at])
    return pd.DataFrame(beats, sample.labels, sample.labels), pd.DataFrame(counted, sample.labels, sample.labels)
