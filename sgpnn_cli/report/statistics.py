"""Significance tests, on plain arrays. All are two-sided."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations
from math import nan, sqrt
from typing import NamedTuple

import numpy as np

ALPHA = 0.05
MIN_SOURCES = 6  # with fewer, Wilcoxon's test cannot reach ALPHA even if one method always wins
MIN_SPLITS = 3
_DECIMALS = 10  # scores that differ only by rounding errors are tied


def score_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along the last axis. The lowest value has rank 1, and tied values share the mean of their ranks."""
    from scipy import stats

    return stats.rankdata(values.round(_DECIMALS), axis=-1)


def friedman(scores: np.ndarray) -> tuple[float, float]:
    """Friedman's chi-squared, corrected for ties, and its p-value, for datasets × three or more methods."""
    from scipy import stats

    ranks = score_ranks(scores)
    return tuple(stats.friedmanchisquare(*ranks.T)) if np.ptp(ranks) else (0.0, 1.0)


def signed_ranks(differences: np.ndarray) -> np.ndarray:
    """The ranks of the differences by size, each with its sign. Zeros are dropped."""
    differences = differences[differences.round(_DECIMALS) != 0]
    return np.sign(differences) * score_ranks(np.abs(differences))


def wilcoxon(differences: np.ndarray) -> float:
    """The p-value of Wilcoxon's signed-rank test. Unlike scipy's, it is exact also with ties."""
    signed = signed_ranks(differences)
    doubled = (2 * np.abs(signed)).astype(int)
    chance = np.zeros(doubled.sum() + 1)  # of each sum of the doubled ranks that have a plus sign
    chance[0] = 1
    for rank in doubled:
        chance = (chance + np.roll(chance, rank)) / 2
    smaller = min(doubled[signed > 0].sum(), doubled[signed < 0].sum())
    return min(1.0, 2 * float(chance[: smaller + 1].sum()))


def can_reach_alpha(sources: int, tests: int) -> bool:
    """Whether a method that wins on every source is significant in Wilcoxon's test, corrected for so many tests."""
    return tests * 2.0 ** (1 - sources) < ALPHA


def corrected_t(differences: np.ndarray, test_to_train: float) -> float:
    """The p-value of Nadeau and Bengio's (2003) paired test, which allows for overlapping training sets.

    t = mean / sqrt((1/J + n_test/n_train) · variance) over J splits, with J − 1 degrees of freedom. NaN with fewer than
    `MIN_SPLITS` splits, and for one and the same difference on every split, which gives no estimate of the variance.
    """
    from scipy import stats

    splits = len(differences)
    if splits < MIN_SPLITS:
        return nan
    mean, deviation = differences.mean(), differences.std(ddof=1)
    if round(deviation, _DECIMALS) == 0:
        return 1.0 if round(mean, _DECIMALS) == 0 else nan
    return float(2 * stats.t.sf(abs(mean) / (deviation * sqrt(1 / splits + test_to_train)), splits - 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values. NaN stands for a test that was not made, and stays NaN."""
    made = int((~np.isnan(p_values)).sum())
    order = np.argsort(p_values)[:made]
    adjusted = np.full(len(p_values), nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p_values[order] * np.arange(made, 0, -1)))
    return adjusted


class PairTest(NamedTuple):
    """One method's mean minus another's, and its p-value: plain, and with Holm's correction for two sets of tests.

    `p_against` is corrected for the first method's tests alone, so that method must not be picked for its scores.
    """

    difference: float
    p: float
    p_all_pairs: float
    p_against: float


PairTests = dict[tuple[str, str], PairTest]


def pair_tests(methods: Sequence[str], test: Callable[[str, str], tuple[float, float]]) -> PairTests:
    """Each pair of methods, in both orders. `test` gives the difference and the p-value of one."""
    differences, p, all_pairs = np.full((3, len(methods), len(methods)), nan)
    upper = np.triu_indices(len(methods), 1)
    differences[upper], p[upper] = np.transpose([test(*pair) for pair in combinations(methods, 2)])
    all_pairs[upper] = holm(p[upper])
    lower = upper[::-1]  # the same pairs the other way round
    differences[lower], p[lower], all_pairs[lower] = -differences[upper], p[upper], all_pairs[upper]
    figures = np.dstack([differences, p, all_pairs, np.apply_along_axis(holm, 1, p)])
    return {(methods[i], methods[j]): PairTest(*figures[i, j]) for i, j in permutations(range(len(methods)), 2)}


def cliques(methods: Sequence[str], tests: PairTests) -> list[tuple[int, int]]:
    """The first and last index of each longest run of methods in which no pair differs significantly."""
    differing = {pair for pair, test in tests.items() if test.p_all_pairs < ALPHA}
    first_by_last: dict[int, int] = {}
    for first in range(len(methods)):
        last = first
        while last + 1 < len(methods) and differing.isdisjoint(combinations(methods[first : last + 2], 2)):
            last += 1
        first_by_last.setdefault(last, first)
    return [(first, last) for last, first in first_by_last.items() if first < last]
