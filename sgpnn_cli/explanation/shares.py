"""How often each label comes first, and how often it beats each other label.

Worths cannot say this where people differ: a label that half of them love and half of them hate has a middling worth,
and is first for half. So both are counted wherever the rows allow it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit

from sgpnn_cli.explanation.algebra import gram
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.rankings.pairs import pair_wins

_ENOUGH_FOR_FIRST = 400  # rows that rank every label: so many show that the labels do meet
_ENOUGH_FOR_PAIR = 30  # rows that rank both labels; a count of fewer is noisier than what the worths imply


def first_shares(sample: Sample, modelled: Callable[[], np.ndarray]) -> pd.DataFrame:
    """For each label, the share of all rows that put it `first`, whether that was `counted`, and its `rows`.

    Where few rows rank all labels, a count would mostly say how often each was shown. Then `modelled` is asked for
    every label's share if all were on offer.
    """
    offer, size = sample.data.offer, len(sample.labels)
    counts = np.bincount(offer.labels, sample.first_places * sample.weights[offer.rows], size)
    first, counted = np.full(size, np.nan), np.zeros(size, bool)
    for subgroup in range(0 if sample.nameless else len(offer.sizes)):  # without names, no label has a share
        lines = sample.compared & (offer.line_subgroups == subgroup)
        is_repeat = pd.Index(offer.rows[lines] * size + offer.labels[lines]).duplicated()
        labels, ranked = np.unique(offer.labels[lines]), offer.count_in_rows(np.flatnonzero(lines)[~is_repeat])
        answered, complete = sample.weights @ (ranked > 0), sample.weights @ (ranked == len(labels))
        counted[labels] = is_counted = complete >= min(answered / 2, _ENOUGH_FOR_FIRST)
        shares = counts[labels] if is_counted else modelled()[labels]
        first[labels] = shares / shares.sum()
    rows = np.bincount(offer.labels[~np.isnan(sample.data.line_ranks)], minlength=size)
    return pd.DataFrame({"first": first, "counted": counted, "rows": rows}, sample.labels)


def pair_shares(sample: Sample, worths: np.ndarray, leading: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Among the `leading` labels: how often the first wins where rows order a pair, and whether that was counted.

    A pair is counted if every row ranks both labels, or many do. The others get the chance that their worths imply.
    """
    offer, size, names = sample.data.offer, len(leading), sample.labels[leading]
    labels = pd.Index(leading).get_indexer(offer.labels)
    kept = sample.compared & (labels >= 0)
    wins = np.zeros((size, size))
    for _, rows, lines in offer.blocks_among(kept):
        _add_wins(wins, labels[lines], sample.data.line_ranks[lines], sample.weights[rows])
    ranked = csr_array((kept[kept], (offer.rows[kept], labels[kept])), (len(sample), size))
    together = gram(csr_array(ranked.multiply(np.sqrt(sample.weights)[:, None]))).round(6)

    subgroup = np.repeat(np.arange(len(offer.sizes)), offer.sizes)[leading]
    is_everywhere = (
        ranked.sum(axis=0) == offer.per_ranking(has_preference, sample.data.line_ranks).sum(axis=0)[subgroup]
    )
    ordered = wins + wins.T
    counted = (ordered > 0) & (np.outer(is_everywhere, is_everywhere) | (together >= _ENOUGH_FOR_PAIR))
    implied = np.where(subgroup[:, None] == subgroup, expit(worths[leading, None] - worths[leading]), np.nan)
    beats = np.divide(wins, ordered, out=implied, where=counted)
    return pd.DataFrame(beats, names, names), pd.DataFrame(counted, names, names)


def _add_wins(wins: np.ndarray, labels: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> None:
    """Add to labels × labels the weight of each pair of lines that a table of rankings × lines orders."""
    if (labels == labels[0]).all():  # as in a complete table, which is then ten times as quick
        np.add.at(wins, (labels[0, :, None], labels[0]), pair_wins(ranks, weights))
        return
    for line in range(ranks.shape[1]):
        rows, losers = np.nonzero(ranks[:, line, None] < ranks)
        np.add.at(wins, (labels[rows, line], labels[rows, losers]), weights[rows])
