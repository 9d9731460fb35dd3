"""What the base class hands to a method, and what it makes of the method's forecasts."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from generated import rankings
from scipy import sparse
from spy import Spy

from sgpnn_cli.errors import InputError
from sgpnn_cli.models import fitted
from sgpnn_cli.models.baselines.plackett_luce import PlackettLuce
from sgpnn_cli.rankings.offers import Offer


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


def test_subgroups_are_checked_where_y_has_a_value_for_each_line():
    ranks, offer = np.tile([1, 2, 2, 1], 4), Offer((4,), 4)
    assert PlackettLuce(np.array([2, 2])).fit(X, ranks, offer=offer).predict(X[:1]).tolist() == [[1, 2, 2, 1]]
    with pytest.raises(InputError, match="add up to the 4 columns"):
        PlackettLuce([2, 3]).fit(X, ranks, offer=offer)


def test_score_refuses_two_columns_for_one_label():
    model = PlackettLuce().fit(X, Y)
    with pytest.raises(InputError, match="y has two columns for the labels tea"):
        model.score(X, Y.rename(columns={"tea": "Tea"}).assign(TEA=4))


def test_label_features_are_matched_by_name_or_else_by_position():
    table = pd.DataFrame({"price": [9.0, 3, 2, 1]}, ["water", "juice", "coffee", "tea"])
    for form in (table, table.reset_index(), pl.from_pandas(table.reset_index()), [[1], [2], [3]]):
        assert seen(X, Y, label_features=form).label_features.tolist() == [[-1], [0], [1]]
    with pytest.raises(InputError, match="no row for tea"):
        seen(X, Y, label_features=table[:3])


def test_the_columns_of_a_line_feature_share_one_scale():
    features = X.assign(town=list("uvuv"))[["town", "a", "b", "c"]]
    data = seen(features, Y, line_features={"price": ["c", "a", "b"]})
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
    assert model.score(features, ranks.iloc[:, ::-1].rename(columns=str.upper)) == score
    assert model.score(sparse.csr_array(features.to_numpy()), ranks.to_numpy()) == score
    assert Spy(target="scores").fit(features, -ranks).score(features, -ranks.iloc[:, ::-1]) == score
    assert model.score(features, ranks.add_prefix("true ")) == score
    with pytest.raises(InputError, match="y lacks the labels tea"):
        model.score(features, ranks.rename(columns={"tea": "Tee"}))
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    weights = np.arange(50) % 3
    rows = np.repeat(np.arange(50), weights)
    assert model.score(features, ranks, weights) == pytest.approx(model.score(features.iloc[rows], ranks.iloc[rows]))


def test_columns_that_are_called_by_numbers_are_matched_too():
    features = pd.DataFrame(rankings(50)[0])
    ranks = features.rank(axis=1).set_axis([101, 205, 7], axis=1)
    model = Spy().fit(features, ranks, label_features=pd.DataFrame({"price": [3, 2, 1]}, [7, 205, 101]))
    assert model.fitted_.state.data.label_features.tolist() == [[-1], [0], [1]]
    assert model.score(features.iloc[:, ::-1], ranks.iloc[:, [1, 2, 0]]) == model.score(features, ranks) > 0.5


def test_a_sparse_matrix_that_would_not_fit_in_memory_is_refused():
    with pytest.raises(InputError, match="limit"):
        Spy().fit(sparse.csr_array((100_000, 100_000)), np.ones((100_000, 2)))


def test_batches_change_nothing(monkeypatch):
    features, ranks = rankings()
    model = Spy().fit(features, ranks)
    whole = model.predict(features), model.predict_first(features)
    monkeypatch.setattr(fitted, "_BATCH_CELLS", 30)
    np.testing.assert_equal((model.predict(features), model.predict_first(features)), whole)
