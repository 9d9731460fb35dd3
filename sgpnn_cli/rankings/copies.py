"""Whether people repeat in data without ids. If they do, a split must keep all rows with the same features together.

The rule counts twins: pairs of rows with the same features. People repeat if there are clearly more twins than chance
explains. One person's rows may differ in dates, serial numbers, durations and one more feature, such as a wave.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from math import comb, prod, sqrt

import numpy as np
import pandas as pd

from sgpnn_cli.rankings.hashes import answer_hashes
from sgpnn_cli.rankings.offers import Offer

_SERIAL = 0.95  # a feature with more distinct values than this share of the rows may be a serial number
_VARIED = 100  # whole numbers with more values than an age may be a duration in seconds
_WAVE = 2.5  # ignoring a wave multiplies the twins by more than this; ignoring a person's sex only doubles them
_WAVES_TRIED, _DURATIONS_TRIED = 5, 2  # so that the time does not grow with the square of the features
_CLEARLY = 3  # standard deviations above chance
_IDENTIFYING = 1.4  # times the twins of chance; a feature of two values allows 2 at most
_UNMISTAKABLE = 20  # times the twins of chance: then equal rows are copies, also in a file of few people
_FEWEST_TWINS = 3  # fewer move no score
_FEWEST_GROUPS = 20  # fewer are the cells of a survey: holding them out whole would hide what can be learnt
_LARGEST_GROUPS = 50  # rows on average; among more, a row's own copies no longer sway its prediction
_MOST_ANSWERS, _PEOPLE_PER_ANSWER = 20, 5  # many people give few answers each; few large groups are towns or shops
_NEARLY_CONSTANT = 0.6  # a feature that more pairs of rows share cannot speak against repeats
_PRIOR_PAIRS = 10  # keeps a share of very few pairs near 0


@dataclass(frozen=True, eq=False)
class _Feature:
    """`codes` number the values from 0, and `keys` has a random number for each value. Their sums hash the rows."""

    codes: np.ndarray
    keys: np.ndarray
    shared: float  # the share of all pairs of rows that have the same value
    is_stamp: bool
    has_fractions: bool

    def hashes(self) -> np.ndarray:
        return self.keys[self.codes]


def copy_groups(X: np.ndarray | pd.DataFrame, offer: Offer, line_ranks: np.ndarray) -> np.ndarray:
    """For each row its person, numbered from 0 in order of appearance. Unless people repeat, each row has its own."""
    if len(offer) < _FEWEST_GROUPS or not X.shape[1]:
        return np.arange(len(offer))
    answers = answer_hashes(offer, line_ranks)
    is_blank = np.asarray(pd.isna(X)).mean(axis=1) >= 0.5
    if not 0 < is_blank.mean() < 0.5:
        return _people(X, answers)
    # Those who skipped most questions look alike without being one person.
    described = np.flatnonzero(~is_blank)
    people = len(offer) + np.arange(len(offer))
    people[described] = _people(X.take(described, axis=0), answers[described])
    return pd.factorize(people)[0]


def _people(X: np.ndarray | pd.DataFrame, answers: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    columns = X.T if isinstance(X, np.ndarray) else (column for _, column in pd.DataFrame(X).items())
    features = _without_recodings([_feature(column, rng) for column in columns])
    strongest, people = 0.0, np.arange(len(answers))
    for personal in _personal_features(features):
        # Rows that differ in a measurement are different things, such as houses of one town, unless they are copies.
        differ_in_measurement = any(feature.has_fractions for feature in set(features) - set(personal))
        strength = _sign_of_repeats(personal, answers, only_copies=differ_in_measurement)
        if strength > strongest:
            strongest, people = strength, pd.factorize(_hashed(personal))[0]
    return people


def _without_recodings(features: list[_Feature]) -> list[_Feature]:
    """One of each set of yes/no features that say the same, such as `male` and `female`."""
    distinct = {
        feature.codes.tobytes() if len(feature.keys) <= 2 else number: feature
        for number, feature in enumerate(features)
    }
    return list(distinct.values())


def _personal_features(features: list[_Feature]) -> Iterator[list[_Feature]]:
    """The sets of features that one person's rows may share: all, and what is left without stamps and a wave."""
    yield features
    unstamped = [feature for feature in features if not feature.is_stamp]
    varied = [feature for feature in unstamped if len(feature.keys) > _VARIED and not feature.has_fractions]
    durations = nlargest(_DURATIONS_TRIED, varied, key=lambda feature: len(feature.keys))
    for count in range(len(durations) + 1):
        lasting = [feature for feature in unstamped if feature not in durations[:count]]
        if 0 < len(lasting) < len(features):
            yield lasting
        if len(lasting) > 1:
            yield from _without_a_wave(lasting)


def _without_a_wave(features: list[_Feature]) -> Iterator[list[_Feature]]:
    """The features without one, for each whose absence multiplies the twins."""
    hashes = _hashed(features)
    twins, twins_without = _pairs(hashes), {feature: _pairs(hashes - feature.hashes()) for feature in features}
    for wave in nlargest(_WAVES_TRIED, features, key=twins_without.__getitem__):
        if twins_without[wave] > _WAVE * twins:
            yield [feature for feature in features if feature is not wave]


def _sign_of_repeats(features: list[_Feature], answers: np.ndarray, only_copies: bool) -> float:
    """0 unless people repeat with these features. Higher where more twins, and a larger share of them, show it.

    Twins show it if their features are so rare as to identify a person, or if they give the same answers.
    """
    rows, hashes = len(answers), _hashed(features)
    twins, groups = _pairs(hashes), len(pd.unique(hashes))
    if twins < _FEWEST_TWINS or rows / groups > _LARGEST_GROUPS:
        return 0
    by_chance = comb(rows, 2) * prod(feature.shared for feature in features)
    surplus = twins - by_chance
    all_agree = _pairs(hashes + answers) == twins
    if all_agree and twins > _UNMISTAKABLE * by_chance:
        return surplus
    if groups < _FEWEST_GROUPS:
        return 0
    if len(features) == 1:  # then chance is unknown, but a measurement does not repeat along with its answer
        return twins if features[0].has_fractions and all_agree else 0
    if surplus < _CLEARLY * sqrt(by_chance):
        return 0

    by_dependence = _twins_by_dependence(features, hashes) or by_chance
    if twins < by_dependence + sqrt(by_dependence):
        return 0
    is_panel = not only_copies and rows / groups <= min(_MOST_ANSWERS, groups / _PEOPLE_PER_ANSWER)
    features_identify = is_panel and surplus > by_chance and twins > _IDENTIFYING * by_dependence
    if features_identify or _answer_like_copies(features, hashes, answers, by_chance):
        return surplus**2 / twins
    return 0


def _twins_by_dependence(features: list[_Feature], hashes: np.ndarray) -> float:
    """The most twins that chance explains if all features but one depend on each other, as a town and its state do.

    One person's rows share every feature, so repeats go beyond this too.
    """
    varying = (feature for feature in features if feature.shared < _NEARLY_CONSTANT)
    return max((feature.shared * _pairs(hashes - feature.hashes()) for feature in varying), default=0)


def _answer_like_copies(features: list[_Feature], hashes: np.ndarray, answers: np.ndarray, by_chance: float) -> bool:
    """Whether the twins beyond chance agree in their answers more like copies than like similar people.

    Similar people differ in one feature: the one that matters least to the answers.
    """
    twins, agreeing = _pairs(hashes), _pairs(hashes + answers)
    similar_agree = _pairs(answers) / comb(len(answers), 2)  # as any two people do
    for feature in features:
        others = hashes - feature.hashes()
        share = (_pairs(others + answers) - agreeing) / (_pairs(others) - twins + _PRIOR_PAIRS)
        similar_agree = max(similar_agree, share)
    surplus_agrees = (agreeing - similar_agree * by_chance) / (twins - by_chance)
    return surplus_agrees > (1 + similar_agree) / 2


def _feature(column: np.ndarray | pd.Series, rng: np.random.Generator) -> _Feature:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    rows, counts = len(codes), np.bincount(codes)
    return _Feature(
        codes=codes.astype(np.min_scalar_type(len(values))),
        keys=rng.bit_generator.random_raw(len(values)),
        shared=float(counts @ (counts - 1)) / (rows * (rows - 1)),
        is_stamp=column.dtype.kind == "M" or len(values) > _SERIAL * rows,
        has_fractions=column.dtype.kind == "f" and bool((np.asarray(values, float) % 1 > 0).any()),
    )


def _hashed(features: list[_Feature]) -> np.ndarray:
    """A 64-bit hash of each row. Subtracting a feature's hashes gives the hash without it."""
    return sum((feature.hashes() for feature in features[1:]), features[0].hashes())


def _pairs(hashes: np.ndarray) -> int:
    """The number of pairs of rows with equal hashes."""
    counts = np.bincount(pd.factorize(hashes)[0])
    return int(counts @ (counts - 1)) // 2
