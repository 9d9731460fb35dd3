"""What the base class hands to a method, and what it makes of the method's forecasts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from generated import rankings
from scipy import sparse

from sgpnn_cli.errors import InputError
from sgpnn_cli.models import fitted
from sgpnn_cli.models.base import Ranker
from sgpnn_cli.models.contract import Forecast, State, Training


@dataclass
class Seen(State):
    """Costs are the first features, rounded."""

    data: Training
    offers = frozenset({"costs", "confidence", "first", "scores"})

    def forecast(self, inputs, wanted):
        costs = np.resize(inputs.X.T, (sum(self.data.widths), len(inputs.X))).T.round()
        first = np.exp(-costs) / np.exp(-costs).sum(axis=1, keepdims=True)
        return Forecast(costs, None, np.full((len(costs), len(self.data.widths)), 0.9), first, -costs)


class Spy(Ranker):
    state = Seen
    uses_weights = uses_scores = True
    most_one_hot = 3

    def __init__(self, subgroups=None, target="ranks", ties=False):
        self.subgroups, self.target, self.ties = subgroups, target, ties

    def _fit(self, data):
        return Seen(data)


class Unweighted(Spy):
    uses_weights = False


def seen(X, y, params=None, **more):
    return Spy(**params or {}).fit(X, y, **more).fitted_.state.data


X = pd.DataFrame({"a": [0.0, 1, 2, 3], "b": [10.0, 20, 30, 40], "c": [5.0, 1, 2, 2]})
Y = pd.DataFrame([[1, 2, 3], [3, 2, 1], [1, 0, 0], [2, 2, 1]], columns=["tea", "coffee", "juice"])


def test_rows_without_weight_or_order_are_left_out_with_their_groups():
    data = seen(X, Y, sample_weight=[0, 2, 1, 3], groups=["u", "v", "w", "v"])
    assert (data.weights.tolist(), data.groups.tolist()) == ([2, 3], [0, 0])
    assert data.ranks.tolist() == [[3, 2, 1], [2, 2, 1]]


def test_a_method_without_weights_refuses_only_unequal_ones():
    assert Unweighted().fit(X, Y, sample_weight=[2, 0, 2, 2]).fitted_.state.data.weights is None
    with pytest.raises(InputError, match="Unweighted cannot use weights"):
        Unweighted().fit(X, Y, sample_weight=[1, 2, 1, 1])


def test_copies_share_a_group_unless_groups_are_given():
    features, ranks = (np.repeat(array, 3, axis=0) for array in rankings(30))
    assert seen(features, ranks).groups.tolist() == np.repeat(np.arange(30), 3).tolist()
    assert seen(features, ranks, groups=np.arange(90)).groups.max() == 89


def test_scores_give_ranks_and_a_single_score_counts():
    scores = np.array([[0, -5, 9, 2], [np.nan, 4, np.nan, 1], [np.nan] * 4, [1, 1, 0, 3]])
    data = seen(X, scores, {"target": "scores", "subgroups": [3, 1]})
    np.testing.assert_array_equal(data.ranks[:, :3], [[2, 3, 1], [np.nan, 1, np.nan], [1, 1, 2]])
    np.testing.assert_array_equal(data.scores[:, :3], scores[[0, 1, 3], :3])
    assert (data.widths, data.ordinal, data.ranks[:, 3].tolist()) == ((3, 3), (False, True), [2, 1, 3])
    assert not hasattr(Spy(), "predict_scores")
    assert not hasattr(Spy(), "predict_pairwise")


def test_label_features_are_matched_by_name_or_else_by_position():
    table = pd.DataFrame({"price": [9.0, 3, 2, 1]}, ["water", "juice", "coffee", "tea"])
    for form in (table, table.reset_index(), pl.from_pandas(table.reset_index()), [[1], [2], [3]]):
        assert seen(X, Y, label_features=form).label_features.tolist() == [[-1], [0], [1]]
    with pytest.raises(InputError, match="no row for tea"):
        seen(X, Y, label_features=table[:3])


def test_the_columns_of_a_line_feature_share_one_scale():
    features = X.assign(town=list("uvuv"))[["town", "a", "b", "c"]]
    data = seen(features, Y, line_features={"price": ["c", "a", "b"]})
    assert data.lines.tolist() == [[2, 0, 1]]
    assert data.X[1, 0] == data.X[1, 2]
    with pytest.raises(InputError, match="town, but X has no such numeric column"):
        seen(features, Y, line_features={"price": ["c", "a", "town"]})


def test_a_feature_with_many_categories_stays_a_code():
    features = pd.DataFrame({"few": list("uvuv"), "many": list("pqrs"), "x": [1, None, 2, 3]})
    model = Spy().fit(features, Y.replace(0, 2))
    data = model.fitted_.state.data
    assert (data.X.shape, data.code_levels, data.origins.tolist()) == ((4, 4), (4,), [2, 2, 0, 0])
    assert model.fitted_.inputs(features.assign(many=["S", "new", None, "p"])).codes.ravel().tolist() == [3, -1, -1, 0]


def test_there_may_be_no_features():
    assert Spy().fit(X[[]], Y).predict(X).shape == (4, 3)
    assert seen(np.empty((4, 0)), Y).X.shape == (3, 1)


def test_equal_costs_tie_only_when_asked():
    assert Spy().fit(X[[]], Y).predict(X[:1]).tolist() == [[1, 2, 3]]
    assert Spy(ties=True).fit(X[[]], Y).predict(X[:1]).tolist() == [[1, 1, 1]]


def test_any_frame_is_matched_by_name_and_sparse_features_are_read():
    features = pd.DataFrame(rankings(50)[0], columns=list("abc"))
    ranks = features.rank(axis=1).set_axis(Y.columns, axis=1)
    model = Spy().fit(pl.from_pandas(features), pl.from_pandas(ranks))
    score = model.score(features, ranks)
    assert score > 0.5
    assert model.score(pl.from_pandas(features.iloc[:, ::-1]), ranks.iloc[:, ::-1]) == score
    assert model.score(sparse.csr_array(features.to_numpy()), ranks.to_numpy()) == score
    assert Spy(target="scores").fit(features, -ranks).score(features, -ranks.iloc[:, ::-1]) == score
    assert model.score(features, ranks.add_prefix("true ")) == score
    with pytest.raises(InputError, match="y lacks the labels tea"):
        model.score(features, ranks.rename(columns={"tea": "Tee"}))
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    weights = np.arange(50) % 3
    rows = np.repeat(np.arange(50), weights)
    assert model.score(features, ranks, weights) == pytest.approx(model.score(features.iloc[rows], ranks.iloc[rows]))


def test_a_sparse_matrix_that_would_not_fit_in_memory_is_refused():
    with pytest.raises(InputError, match="limit"):
        Spy().fit(sparse.csr_array((100_000, 100_000)), np.ones((100_000, 2)))


def test_batches_change_nothing(monkeypatch):
    features, ranks = rankings()
    model = Spy().fit(features, ranks)
    whole = model.predict(features), model.predict_first(features)
    monkeypatch.setattr(fitted, "_BATCH_CELLS", 30)
    np.testing.assert_equal((model.predict(features), model.predict_first(features)), whole)


def people(seed, rows=400):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "centred": rng.normal(size=rows),
            "salary": rng.lognormal(10, 0.8, rows),
            "share": rng.random(rows),
            "children": rng.poisson(0.7, rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
            "town": rng.choice(["Bonn", "Ulm"], rows),
        }
    )


@pytest.fixture(scope="module")
def confident():
    return Spy().fit(people(0), rankings(400)[1])


def test_ordinary_new_rows_keep_their_confidence(confident):
    assert np.isnan(confident.expected_tau(people(1, 5000))).mean() < 0.01
    for subset in (people(2).query("share < 0.3"), people(2).assign(centred=0.01), people(2)[:1]):
        assert np.isnan(confident.expected_tau(subset)).mean() < 0.02


@pytest.mark.parametrize("column", ["centred", "salary", "share"])
@pytest.mark.parametrize(
    "change", [lambda x: x * 0 - 999, lambda x: x * 1000, lambda x: x * 12, lambda x: x / 100, lambda x: x * np.nan]
)
def test_codes_other_units_and_new_gaps_get_no_confidence(confident, column, change):
    new = people(1, 100)
    new[column] = change(new[column])
    assert np.isnan(confident.expected_tau(new)).all()
    assert confident.fitted_.predict(new, {"confidence"}).outside[column].all()
    np.testing.assert_allclose(confident.predict_first(new), 1 / 4, atol=0.05)


def test_only_the_rows_that_leave_lose_it(confident):
    new = people(0, 400)
    new.loc[:199, "centred"] = -999
    new.loc[200:209, "day"] = pd.Timestamp("2025-03-01")
    new.loc[210:219, "town"] = "Kiel"
    assert np.isnan(confident.expected_tau(new))[:, 0].tolist() == [True] * 220 + [False] * 180


def test_a_column_in_slightly_larger_units_loses_it_only_together(confident):
    new = people(1)
    larger = new.assign(centred=3 * new["centred"])
    assert np.isnan(confident.expected_tau(larger)).all()
    mixed = confident.expected_tau(pd.concat([new, new.assign(centred=1000 * new["centred"])]))
    assert np.isnan(mixed[:400]).mean() < 0.02


def test_smaller_units_are_noticed_where_the_values_land_in_the_tail():
    heights = np.random.default_rng(0).normal(50, 10, (800, 1))
    assert np.isnan(Spy().fit(heights[:400], rankings(400)[1]).expected_tau(heights[400:] / 2.54)).all()


def test_a_slip_in_training_does_not_widen_what_is_familiar():
    train = people(0)
    train.loc[0, "centred"] = 1e12
    assert np.isnan(Spy().fit(train, rankings(400)[1]).expected_tau(people(1).assign(centred=999.0))).all()


@pytest.mark.parametrize("draw", ["normal", "lognormal", "poisson"])
def test_wide_data_keeps_most_of_its_confidence(draw):
    features = getattr(np.random.default_rng(0), draw)(0.3, size=(200, 2000))
    assert np.isnan(Spy().fit(features[:100], rankings(100)[1]).expected_tau(features[100:])).mean() < 0.1
