import numpy as np
import pytest

from sgpnn_cli.datasets import aslib, catalogue
from sgpnn_cli.datasets.conjoint import feature_count, row_count
from sgpnn_cli.datasets.downloads import published_digests
from sgpnn_cli.rankings.forms import has_preference, ranked_count


def preferring(data):
    return [int(has_preference(data.subgroup(i).ranks).sum()) for i in range(len(data.sizes))]


@pytest.mark.parametrize(
    "name", [name for name, entry in catalogue.CATALOGUE.items() if entry.family in ("semi-synthetic", "biological")]
)
def test_benchmarks_hold_complete_rankings(name):
    data = catalogue.load(name)
    assert (np.sort(data.ranks) == np.arange(1, data.ranks.shape[1] + 1)).all()
    assert not data.X.isna().any(axis=None)


def test_the_orderings_of_the_biological_sets_became_ranks():
    assert catalogue.load("cold").ranks[0].tolist() == [2, 3, 1, 4]  # published as 3, 1, 2, 4


@pytest.mark.parametrize(
    ("name", "rows", "features"),
    [
        ("iris-wine", 26_700, 17),
        ("iris-stock", 142_500, 9),
        ("wine-stock", 169_100, 18),
        ("iris-wine-stock", 25_365_000, 22),
    ],
)
def test_products(name, rows, features):
    data = catalogue.load(name)
    assert (row_count(data), feature_count(data)) == (rows, features)
    assert [group.name for group in data.subgroups] == name.split("-")


def test_emotions():
    data = catalogue.load("emotions")
    assert (data.X.shape, data.sizes, preferring(data)) == ((593, 72), (4, 1, 2), [497, 0, 317])
    assert data.ranks[:2].tolist() == [[2, 1, 1, 2, 2, 1, 1], [1, 2, 2, 2, 1, 2, 1]]


def test_german(public_file):
    public_file("german")
    data = catalogue.load("german")
    assert (data.X.shape, data.sizes) == ((412, 31), (5, 5))
    assert data.ranks[2].tolist() == [2, 1, 4, 3, 5, 2, 1, 3, 4, 5]


@pytest.mark.parametrize(("places", "users", "with_preference"), [(5, 67, 25), (10, 74, 38), (20, 81, 58)])
def test_restaurants(public_file, places, users, with_preference):
    public_file("restaurants")
    data = catalogue.load(f"restaurants-{places}")
    assert (len(data), data.sizes, preferring(data)[0]) == (users, (places, places), with_preference)
    assert not np.isnan(data.ranks[data.raw_scores == 0]).any()


def test_sushi(public_file):
    public_file("sushi")
    data = catalogue.load("sushi")
    assert [int((ranked_count(data.subgroup(i).ranks) > 0).sum()) for i in range(3)] == [4824, 165, 11]
    assert np.nanmean(data.ranks.reshape(-1, 10), axis=0)[[7, 9]].round(2).tolist() == [3.11, 8.01]


def family(name):
    return [key for key, entry in catalogue.CATALOGUE.items() if entry.family == name]


@pytest.mark.parametrize("name", family("ties"))
def test_the_sets_with_ties_are_complete_and_tied(name):
    data = catalogue.load(name)
    assert data.published
    assert not np.isnan(data.ranks).any()
    assert (data.ranks.max(axis=1) < data.ranks.shape[1]).mean() > 0.5


def test_sets_from_one_source_share_an_origin():
    assert catalogue.entry("plr-iris").origin == "iris"
    assert len({catalogue.entry(name).origin for name in family("biological")} - {None, "yeast"}) == 1


def test_every_download_has_a_digest():
    scenarios = family("aslib") + family("aslib-further")
    files = [f"aslib/{name.removeprefix('aslib-')}/{file}" for name in scenarios for file in aslib.FILES]
    assert {*files, *(f"reactions/{name}.csv" for name in family("reactions"))} <= set(published_digests())


def test_a_scenario(public_file, caplog):
    public_file("aslib/CPMP-2015")
    data = catalogue.load("aslib-CPMP-2015")
    assert (data.X.shape, data.sizes, data.folds.max(), data.raw_scores.min()) == ((527, 22), (4,), 9, -36_000)
    assert not caplog.records


@pytest.mark.parametrize(
    ("name", "rows", "labels", "substrates"),
    [
        ("deoxyf", 37, 20, 37),
        ("aryl-scope-ligand", 64, 24, 8),
        ("cn-processed", 300, 12, 15),
        ("maldi-amine", 186, 4, 186),
    ],
)
def test_plates_have_descriptors_and_no_outcome_as_features(public_file, caplog, name, rows, labels, substrates):
    pytest.importorskip("rdkit")
    public_file(f"reactions/{name}.csv")
    data = catalogue.load(name)
    assert (data.raw_scores.shape, len(set(data.X.index if data.groups is None else data.groups))) == (
        (rows, labels),
        substrates,
    )
    assert all("_smiles." in column and not column.startswith("product") for column in data.X)
    assert (data.label_features is None) == (name == "maldi-amine")
    assert not caplog.records


def test_the_authors_songs(public_file):
    public_file("emotions")
    data = catalogue.load("emotions-391")
    assert (data.X.shape, data.subgroups) == ((391, 72), catalogue.load("emotions").subgroups)
    assert data.ranks[0].tolist() == [1, 2, 2, 2, 1, 2, 1]


def test_the_political_set_has_real_ties_and_no_codes(public_file):
    public_file("political")
    data = catalogue.load("plr-political")
    assert (data.X.shape, data.ranks[0].tolist()) == ((1053, 45), [3, 2, 1, 4, 4, 5])
    assert data.X.select_dtypes(float).max(axis=None) == 84


@pytest.mark.parametrize(("name", "people", "features"), [("yogurt", 100, 2), ("electricity", 361, 6)])
def test_choice_studies(public_file, name, people, features):
    public_file("choice")
    data = catalogue.load(name)
    assert (len(set(data.groups)), data.X.shape[1], data.lines.values.shape[1]) == (people, 0, features)
    assert data.subgroups[0].nameless == (name == "electricity")
