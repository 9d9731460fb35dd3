from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from simulated import dataset, draw, simulate

from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.segments import SegmentTree
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.rankings.forms import canonical


def tree(data):
    rng = np.random.default_rng(0)
    sample = Sample.of(data).person_by_person(rng)
    return SegmentTree(sample, LineTerms.of(sample)).segments(rng)


def planted(X, flipped, **fields):
    """Three labels, whose order is reversed in the `flipped` rows."""
    log_worths = np.outer(np.where(flipped, -1, 1), [2, 0, -2])
    return dataset(draw(log_worths, np.random.default_rng(1)), X, **fields)


@pytest.mark.parametrize(
    "design", [{}, {"ids": 40, "repeats": 8}, {"weights": "whole", "labels": 3}, {"labels": 8, "shown": 3}], ids=str
)
def test_noise_rarely_gets_a_segment(design):
    assert np.mean([len(tree(simulate(seed, **design)[0])) > 1 for seed in range(60)]) <= 0.05


def test_labels_that_are_offered_in_one_place_only_make_no_segment():
    found = []
    for seed in range(40):
        data = simulate(seed, labels=6)[0]
        data.ranks[data.X["member"] == 1, :2] = data.ranks[data.X["member"] == 0, 4:] = np.nan
        found.append(len(tree(data)) > 1)
    assert np.mean(found) <= 0.05


def by_device(seed, cut, phone_taste=0.0):
    """People who love or hate the first label. `cut` shortens the rankings of those on a phone."""
    rng = np.random.default_rng(seed)
    phone = rng.random(600) < 0.5
    log_worths = np.linspace(0, 1, 6) + np.outer(rng.choice([-4, 4], 600), np.eye(6)[0])
    ranks = draw(log_worths + phone_taste * np.outer(phone, np.eye(6)[1]), rng)
    ranks[phone] = cut(ranks[phone], rng)
    return dataset(ranks, {"device": pd.Categorical(np.where(phone, "phone", "desktop"))}, groups=np.arange(600))


CUTS = {
    "top two": lambda ranks, rng: np.minimum(ranks, 3),
    "top two, the rest unranked": lambda ranks, rng: np.where(ranks < 3, ranks, np.nan),
    "three at random": lambda ranks, rng: canonical(np.where(rng.random(ranks.shape).argsort() < 3, ranks, np.nan)),
    "best and worst": lambda ranks, rng: np.minimum(ranks, 2) + (ranks == 6),
}


@pytest.mark.parametrize("cut", CUTS)
def test_ranking_fewer_labels_makes_no_segment(cut):
    assert sum(len(tree(by_device(seed, CUTS[cut]))) > 1 for seed in range(15)) <= 1


def test_those_who_rank_fewer_labels_can_still_differ_in_their_first_choice():
    assert set(tree(by_device(0, CUTS["top two"], phone_taste=2))["rule"]) == {"device is phone", "device is desktop"}


def test_a_planted_split_is_found_where_it_is():
    data = simulate(0, ids=600, shift=2)[0]
    table = tree(data)
    assert table["rule"].tolist() == ["age up to 45", "age over 45"]
    assert table["rows"].tolist() == [(data.X["age"] <= 45).sum(), (data.X["age"] > 45).sum()]
    assert table["order"].tolist() == ["L0 > L1 > L2 > L3 > L4", "L4 > L3 > L2 > L1 > L0"]
    assert table["worth.L0"].tolist() == pytest.approx([1, -1], abs=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_proxy_of_the_feature_that_matters_makes_no_segment(seed):
    rng = np.random.default_rng(seed)
    is_man = rng.random(1000) < 0.5
    X = {"sex": pd.Categorical(np.where(is_man, "m", "f")), "weight": 60 + 20 * is_man + rng.normal(0, 10, 1000)}
    assert tree(planted(X, is_man))["rule"].iloc[0].startswith("sex is")


def test_a_feature_that_varies_within_few_ids_can_split_them():
    hour = np.tile(np.arange(20.0), 15)
    assert tree(planted({"hour": hour}, hour > 9, groups=np.arange(300) // 20))["rule"].iloc[0] == "hour up to 9"


def test_rules_read_as_the_file_does():
    rng = np.random.default_rng(0)
    number = rng.integers(0, 30, 600).astype(float)
    gaps = np.where(rng.random(600) < 0.2, np.nan, number)
    town = pd.Categorical(rng.choice(["t1", "t10", "t2", "t3"], 600))

    def rules(values, flipped, **recipe):
        return set(tree(planted({"x": values}, flipped, recipe=recipe))["rule"])

    assert rules(number, (number > 9) & (number <= 19)) == {"x up to 9", "x over 9, up to 19", "x over 19"}
    assert rules(gaps, gaps > 9, units={"x": "kg"}) == {"x up to 9 kg (or empty)", "x over 9 kg"}
    assert rules(gaps, np.isnan(gaps)) == {"x is empty", "x is not empty"}
    assert rules(town, town.isin(["t10", "t2"])) == {"x is t2 or t10", "x is t1 or t3"}
    remarks = pd.Categorical(np.where(number < 10, "sour, hard", np.arange(600).astype(str)))
    assert rules(remarks, number < 10) == {"x is “sour, hard”", "x is a rare value"}
    assert rules(pd.Categorical(number.astype(int) % 6), number % 6 == 2) == {"x is 2", "x is not 2"}
    assert rules(number % 2, number % 2, kinds={"x": "yes/no"}) == {"x is no", "x is yes"}
    assert rules(number, number > 9, kinds={"x": "date"}) == {"x up to 1970-01-10", "x after 1970-01-10"}


def test_a_cross_table_of_counts_is_so_many_people():
    ranks = np.tile(list(permutations([1, 2, 3])), (2, 1))
    counts = np.array([50.0, 30, 20, 10, 10, 5])
    data = dataset(ranks, {"town": pd.Categorical(list("aaaaaabbbbbb"))}, weights=np.r_[counts, counts[::-1]])
    assert tree(data)["weight"].tolist() == [125, 125]
    assert len(tree(replace(data, weights=np.r_[counts, counts]))) == 1
