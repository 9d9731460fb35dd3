"""Unification, conjoint data, and prepared folders."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import dataset
from hypothesis import given
from hypothesis import strategies as st

from sgpnn_cli.datasets.conjoint import conjoin
from sgpnn_cli.datasets.prepared import read_prepared, write_prepared
from sgpnn_cli.datasets.unification import unify
from sgpnn_cli.errors import InputError


@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, np.nan]), min_size=1, max_size=12))
def test_unification_keeps_every_ranking_with_its_features(feature):
    data = replace(dataset(rows=len(feature), sizes=(3, 2)), X=pd.DataFrame({"x": feature}))
    unified = unify(data)
    assert not unified.X.duplicated().any()
    for x, merged in zip(unified.X["x"], unified.ranks, strict=True):
        rankings = merged.reshape(-1, 5)
        same = np.isclose(feature, x, equal_nan=True)
        np.testing.assert_array_equal(rankings[~np.isnan(rankings).all(axis=1)], data.ranks[same])


def test_unification_links_the_ids_of_merged_rows():
    data = replace(dataset(rows=4), X=pd.DataFrame({"x": [0.0, 0, 1, 2]}), groups=np.array(list("abbc"), object))
    assert unify(data).groups.tolist() == ["a", "a", "c"]


def awkward():
    data = dataset("=odd", rows=6, sizes=(3, 1), gaps=0.2, ids=np.array(["007", "7", "=1", "NA", "a,b", ""], object))
    data.X["@kind"] = pd.Categorical(["NA", "=cmd", "'=x", None, "two\nlines", "1.0"])
    return replace(data, line_scores=np.where(np.isnan(data.ranks), np.nan, -data.ranks / 3))


def test_prepared_data_opens_whole(tmp_path):
    data = awkward()
    write_prepared(data, tmp_path)
    opened = read_prepared(tmp_path)
    assert (opened.digest, opened.subgroups, list(opened.X)) == (data.digest, data.subgroups, list(data.X))
    assert opened.groups.tolist() == data.groups.tolist()
    assert ",=cmd" not in (tmp_path / "data.csv").read_text()


def test_expanding_writes_the_cartesian_product(tmp_path):
    write_prepared(conjoin("both", [awkward(), dataset("b", rows=3), dataset("c", rows=2)]), tmp_path, expand=True)
    first, second, third = (pd.read_csv(tmp_path / f"source-{i}.csv", dtype=str) for i in (1, 2, 3))
    expected = first.merge(second, how="cross").merge(third, how="cross")
    product = pd.read_csv(tmp_path / "data.csv", dtype=str)
    features = [name for name in product if name in expected]
    assert product.shape == (36, 10 + 12)
    pd.testing.assert_frame_equal(product[features], expected[features])
    assert product["c.L0"].tolist() == third["L0"].tolist() * 18


def test_prepared_data_that_lost_rows_or_is_newer_is_refused(tmp_path):
    write_prepared(dataset(), tmp_path)
    (tmp_path / "data.csv").write_text("".join((tmp_path / "data.csv").read_text().splitlines(True)[:-1]))
    with pytest.raises(InputError, match="59 rows instead of 60"):
        read_prepared(tmp_path)
    (tmp_path / "dataset.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match="newer"):
        read_prepared(tmp_path)
