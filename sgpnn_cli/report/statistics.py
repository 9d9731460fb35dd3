"""Significance tests, on plain arrays. All are two-sided."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import nan, sqrt
from typing import Self

import numpy as np

ALPHA = 0.05
MIN_SOURCES = 6  # with fewer, Wilcoxon's test cannot reach ALPHA even if one method always wins
MIN_SPLITS = 3
_DECIMALS = 10  # scores that differ only by rounding errors are tied


def score_ranks(values: np.ndarray) -> np.ndarray:
    """Ranks along the last axis. The lowest value has rank 1, and tied values share the mean of their ranks."""
    from scipy import stats

    return stats.rankdata(values.round(_DECIMALS), axis=-1)


def friedman(ranks: np.ndarray) -> tuple[float, float]:
    """Friedman's chi-squared, corrected for ties, and its p-value, for ranks of datasets × three or more methods."""
    from scipy import stats

    if not np.ptp(ranks):
        return 0.0, 1.0
    statistic, p = stats.friedmanchisquare(*ranks.T)
    return float(statistic), float(p)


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


@dataclass(frozen=True)
class Tests:
    """A test for each pair. `differences` (row minus column) and the uncorrected `p` are methods × methods."""

    methods: list[str]
    differences: np.ndarray
    p: np.ndarray

    @classmethod
    def of(cls, methods: list[str], test: Callable[[int, int], tuple[float, float]]) -> Self:
        """`test` gives the difference and the p-value for the methods at two indices."""
        differences, p = np.full((2, len(methods), len(methods)), nan)
        for i, j in combinations(range(len(methods)), 2):
            differences[i, j], p[i, j] = test(i, j)
            differences[j, i], p[j, i] = -differences[i, j], p[i, j]
        return cls(methods, differences, p)

    def all_pairs(self) -> np.ndarray:
        """`p` with Holm's correction for every pair."""
        matrix = np.full_like(self.p, nan)
        first, second = np.triu_indices(len(matrix), 1)
        matrix[first, second] = matrix[second, first] = holm(self.p[first, second])
        return matrix

    def against(self, method: str) -> np.ndarray:
        """One method's row of `p`, with Holm's correction for that row alone. It must not be picked for its scores."""
        return holm(self.p[self.methods.index(method)])


def cliques(p_values: np.ndarray) -> list[tuple[int, int]]:
    """The first and last index of each longest run of methods in which no pair differs significantly."""
    differs = p_values < ALPHA
    found: list[tuple[int, int]] = []
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not found or last > found[-1][1]):
            found.append((first, last))
    return found
