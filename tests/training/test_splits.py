from dataclasses import replace

import numpy as np
import pytest
from generated import dataset
from hypothesis import given
from hypothesis import strategies as st

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.experiment.jobs import Job, run_job, unpacked
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.metrics import evaluate, pooled
from sgpnn_cli.training.learners import Learner
from sgpnn_cli.training.out_of_fold import fit_split
from sgpnn_cli.training.splits import Split, repeated_people


def sides(split, data):
    [fold] = fit_split(Learner("pnn" if len(data.sizes) == 1 else "sgpnn", {"epochs": 1}), [(data, None)], split)
    return fold.train, fold.test


@given(st.lists(st.integers(0, 9), min_size=8, max_size=40).filter(lambda ids: len(set(ids)) >= 6), st.integers(0, 99))
def test_folds_share_out_the_rows_and_keep_ids_together(ids, seed):
    data, ids, tested = dataset(rows=len(ids), ids=np.array(ids)), np.array(ids), []
    for fold in range(3):
        split = Split(seed, 0, fold, 3)
        train, test = split.rows(data)
        tested += test.tolist()
        assert not set(ids[train]) & set(ids[test])
        for inner in range(2):
            fit, validate = replace(split, inner=(inner, 2)).rows(data)
            assert sorted([*fit, *validate]) == train.tolist()
            assert not set(ids[fit]) & set(ids[validate])
    assert sorted(tested) == list(range(len(ids)))


def test_labels_are_deleted_from_training_and_search_but_not_from_test_rows():
    data, split = dataset(rows=200, sizes=(5, 1)), Split(0, 0, test_size=0.2, missing=0.6)
    train, test = sides(split, data)
    assert (len(train), len(test)) == (160, 40)
    assert not np.isnan(test.ranks).any()
    for seen in (train, *sides(replace(split, inner=(0, 2)), data)):
        assert np.isnan(seen.ranks).mean() == pytest.approx(0.6, abs=0.07)
        np.testing.assert_array_equal(seen.ranks[:, :5], canonical(seen.ranks[:, :5]))
        assert set(seen.ranks[:, 5]) >= {1, 2, 3}


def test_deleted_labels_lose_their_scores():
    data = dataset(rows=50)
    train, test = sides(Split(0, 0, test_size=0.2, missing=0.5), replace(data, line_scores=-data.ranks))
    np.testing.assert_array_equal(np.isnan(train.raw_scores), np.isnan(train.ranks))
    assert np.isnan(train.ranks).any() and not np.isnan(test.raw_scores).any()
    np.testing.assert_array_equal(train.ranks, canonical(train.ranks))  # gaps would betray the deleted labels


def test_copies_stay_on_one_side_unless_the_protocol_is_published():
    rows = np.tile(np.arange(30), 3)
    copied = dataset(rows=30).take(rows)
    assert "90 rows in 30 groups" in repeated_people(copied)
    assert repeated_people(dataset()) is repeated_people(replace(copied, groups=rows)) is None
    for split in (Split(0, 0, 1, 5), Split(0, 0, 1, 5, inner=(0, 2))):
        assert not set.intersection(*(set(rows[side]) for side in split.rows(copied)))
        np.testing.assert_array_equal(split.rows(replace(copied, published=True))[1], split.rows(dataset(rows=90))[1])


def test_smaller_training_sets_are_nested_and_share_the_test_rows():
    data = dataset(rows=100)
    small, half, whole = (Split(0, 0, 2, 5, train_size=size).rows(data) for size in (10, 0.5, 1))
    assert [len(train) for train, _ in (small, half, whole)] == [10, 40, 80]
    assert set(small[0]) < set(half[0]) < set(whole[0])
    assert small[1].tolist() == half[1].tolist() == whole[1].tolist()


def test_a_scarce_subgroup_keeps_the_same_few_answers_in_training_and_search():
    data, split = dataset(rows=100, sizes=(3, 4)), Split(0, 0, 1, 5, scarce=(1, 10))
    train, test = sides(split, data)
    assert np.isfinite(train.ranks).sum(axis=0).tolist() == [80] * 3 + [10] * 4
    assert np.isfinite(test.ranks).all()
    answered = [set(side.X.index[np.isfinite(side.ranks[:, -1])]) for side in sides(replace(split, inner=(0, 2)), data)]
    assert answered[0] | answered[1] == set(train.X.index[np.isfinite(train.ranks[:, -1])])


def scored(job, datasets):
    truths = [datasets[name].ranks[job.split.rows(datasets[name])[1]] for name, _ in job.pieces]
    predictions = run_job(job, datasets)["predicted"]
    return [
        evaluate(truth, unpacked(text).reshape(truth.shape)) for truth, text in zip(truths, predictions, strict=True)
    ]


@pytest.mark.parametrize("leak", [False, True])
def test_with_shuffled_labels_only_the_papers_split_beats_the_constant_ranking(leak):
    sources, gains = [catalogue.load("iris"), catalogue.load("wine")], []
    for shuffle in range(20):
        rng = np.random.default_rng(shuffle)
        shuffled = {source.name: replace(source, line_ranks=rng.permutation(source.ranks)) for source in sources}
        split, pieces = Split(0, shuffle, test_size=0.2, leak=leak), tuple((name, None) for name in shuffled)
        learner = Learner("sgpnn", {"epochs": 300, "boundary": 10, "learning_rate": 0.005})
        network = scored(Job(pieces, split, learner), shuffled)
        constant = [scored(Job((piece,), split, Learner("constant")), shuffled)[0] for piece in pieces]
        gains.append(pooled(network, "tau") - pooled(constant, "tau"))
    standard_errors = np.mean(gains) / (np.std(gains, ddof=1) / np.sqrt(len(gains)))
    assert (standard_errors > 3) == leak
