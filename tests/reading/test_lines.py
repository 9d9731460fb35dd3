"""A row as a list of lines: a name twice, places, pairs, `--available`, `--none`, and many labels."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import new_rows, orderings, read

from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.usefixtures("in_shell")

LONG = {"long_key": "task", "long_label": "brand", "scores": "chosen", "line_features": "price"}
NAMELESS = LONG | {"long_label": None, "line_features": "brand,price"}
GAMES = {"shown": "home,away", "best": "result", "pick_codes": "H,A"}


def tasks(*lines):
    return pd.DataFrame(lines, columns=["task", "brand", "price", "chosen"])


def games(*rows):
    return pd.DataFrame(map(list, rows), columns=["home", "away", "result"])


def test_a_complete_long_file_equals_its_wide_twin():
    long = read(tasks((1, "b", 0, 5), (2, "a", 0, 3), (1, "a", 0, 7), (2, "b", 0, 4)), **LONG | {"line_features": None})
    wide = read(pd.DataFrame({"task": [1, 2], "a": [7, 3], "b": [5, 4]}), scores="a,b")
    assert long.listed is None and long.digest == wide.digest


def test_lines_that_differ_in_their_features_are_never_averaged():
    table = tasks((1, "b", 5, 0), (1, "a", 3, 0), (1, "b", 2, 1), (1, "b", 5, 4))
    kept, merged = read(table, **LONG), read(table, **LONG, aggregate="mean")
    assert (kept.offer.labels.tolist(), kept.offer.values.price.tolist()) == ([0, 1, 1, 1], [3, 5, 2, 5])
    assert (kept.line_scores.tolist(), kept.offer.places) == ([0, 0, 1, 4], None)
    assert (merged.offer.values.price.tolist(), merged.line_scores.tolist()) == ([3, 5, 2], [0, 2, 1])
    assert new_rows(kept, table)[0][0].positions.tolist() == [1, 0, 2, 3]
    with pytest.raises(InputError, match=r"row 2.*same key as in row 0.*--aggregate mean"):
        read(table.drop(index=2), **LONG)


def test_a_pick_of_a_name_that_is_shown_twice_must_be_harmless():
    table = pd.DataFrame({"b1": ["x", "y"], "b2": "x", "b3": ["y", "x"], "p1": 1, "p2": [1, 2], "p3": 3})
    options = {"shown": "b*", "best": "pick", "line_features": "p?"}
    assert orderings(read(table.assign(pick=["x", "y"]), **options)) == ["x = x > y", "y > x = x"]
    assert read(table.assign(pick=[2, 3]), **options).line_ranks.tolist() == [2, 1, 2, 2, 1, 2]
    with pytest.raises(InputError, match=r"row 1.*'x' is shown twice.*positions"):
        read(table.assign(pick="x"), **options)


def test_shown_columns_are_places_in_training_and_in_new_rows():
    dataset, fixtures = read(games("baH", "abA", "caA"), **GAMES), games("ca?")
    assert dataset.offer.places.tolist() == [1, 0, 0, 1, 1, 0]
    assert new_rows(dataset, fixtures)[0][0].offer.places.tolist() == [1, 0]
    earlier = {name: value for name, value in dataset.recipe.items() if name != "places"} | {"version": 3}
    assert new_rows(dataset, fixtures, recipe=earlier)[0][0].offer.places is None


@pytest.mark.parametrize("results", ["H" * 20, "A" * 19 + "H"])
def test_columns_that_are_sorted_by_result_are_no_places(results):
    table = games(*(pair + result for pair, result in zip(["ab", "ba", "ca", "bc"] * 5, results, strict=True)))
    dataset = read(table, **GAMES)
    assert dataset.offer.places is None and "places are no feature" in dataset.notes[0]
    assert new_rows(dataset, table)[0][0].offer.places is None


def test_winner_and_loser_offer_just_the_two():
    table = pd.DataFrame({"winner": ["c", "a", "b=c", None], "loser": ["a", "overvote", "a", "undervote"]})
    dataset = read(table, ordering="winner,loser")
    assert (orderings(dataset), dataset.offer.places) == (["c > a", "a", "b = c > a", ""], None)
    assert dataset.offer.counts.ravel().tolist() == [2, 1, 3, 0]
    [rows], _ = new_rows(dataset, pd.DataFrame({"winner": ["new", None], "loser": ["B", None]}))
    assert (rows.offer.labels.tolist(), rows.new_labels) == ([1, 3, 0, 1, 2, 3], ("new",))
    assert new_rows(dataset, pd.DataFrame({"day": [1]}))[0][0].offer.listed is None
    survey = read(table, ordering="winner,loser", top_k=True)
    assert survey.listed is None and new_rows(survey, table)[0][0].offer.listed is None


@pytest.mark.parametrize("options", [GAMES, {"ordering": "home,away"}])
def test_many_players_need_no_table(options):
    players = pd.Series(range(30_000)).astype(str).radd("p")  # as a table, these would be 900,000,000 cells
    table = pd.DataFrame({"home": players, "away": np.roll(players, 1), "result": ["H", "A"] * 15_000})
    dataset = read(table, **options)
    assert (dataset.sizes, dataset.offer.line_count) == ((30_000,), 60_000)
    np.testing.assert_array_equal(new_rows(dataset, table)[0][0].ranks, dataset.line_ranks)


def test_a_row_may_have_more_lines_than_a_file_may_have_columns_of_labels():
    table = tasks(*((1, f"b{i}", i, i) for i in range(10_001)))
    assert read(table[:1040], **LONG).sizes == (1040,)
    for options in (LONG, NAMELESS | {"line_features": "price"}):
        with pytest.raises(InputError, match=r"10,001 lines.*limit is 10,000"):
            read(table, **options)


def test_one_score_in_each_row_is_enough_if_some_differ():
    table = tasks((1, "a", 1, 0.5), (2, "b", 1, 0.7), (3, "a", 2, 0.2))
    assert read(table, **LONG).line_scores.tolist() == [0.5, 0.7, 0.2]
    with pytest.raises(InputError, match="nothing to learn"):
        read(table.assign(chosen=0.5), **LONG)


@pytest.mark.parametrize("options", [LONG, LONG | {"line_features": None, "ignore": "price"}])
def test_a_line_that_is_not_available_is_as_good_as_deleted(options):
    table = tasks(
        (1, "a", 1, 1), (1, "b", 2, 0), (1, "c", "sold out", 0), (2, "a", 3, 0), (2, "c", 4, 1), (2, "d", 0, 0)
    )
    stocked = table.assign(stock=["yes", "yes", "no", "yes", "yes", "no"])
    dataset = read(stocked, **options, available="stock")
    assert dataset.digest == read(table.drop(index=[2, 5]), **options).digest
    [rows], file = new_rows(dataset, stocked, history=True)
    assert (rows.positions.tolist(), rows.ranks.tolist()) == ([0, 1, 3, 4], [1, 2, 2, 1])
    assert not rows.new_labels and not file.notes
    assert new_rows(dataset, table[:2])[0][0].offer.line_count == 2
    with pytest.raises(InputError, match=r"row 2, column 'chosen'.*not on offer"):
        read(stocked.assign(chosen=[0, 0, 1, 0, 1, 0]), **options, available="stock")
    with pytest.raises(InputError, match="row 1, column 'stock': the cell is empty"):
        read(stocked.assign(stock=[1, None, 0, 1, 1, 0]), **options, available="stock")


def test_shown_columns_may_be_unavailable():
    table = pd.DataFrame({"s1": "x", "s2": "y", "s3": ["z", "z"], "av3": [0, 1], "pick": ["y", "z"]})
    options = {"shown": "s?", "best": "pick", "available": "av3"}
    assert orderings(read(table, **options)) == ["y > x", "z > x = y"]
    with pytest.raises(InputError, match=r"row 0.*'z' picks an alternative that is not on offer"):
        read(table.assign(pick="z"), **options)


@pytest.mark.parametrize("options", [LONG, NAMELESS, NAMELESS | {"categorical": "price"}])
def test_the_three_ways_to_write_none_are_the_same(options):
    a, b, c, d = (1, "a", 6, 0), (1, "b", 8, 0), (2, "a", 8, 1), (2, "b", 6, 0)
    word = tasks(a, b, (1, "None", 0, 1), c, d, (2, "none", 0, 0))
    blank = tasks(a, b, (1, None, None, 1), c, d, (2, None, None, 0))
    dataset, *others = (read(table, **options, none="none") for table in (word, blank, tasks(a, b, c, d)))
    assert [other.digest for other in others] == [dataset.digest] * 2
    values = dataset.offer.values
    assert dataset.line_scores.tolist() == [0, 0, 1, 1, 0, 0]
    assert values.price.isna().tolist() == [False, False, True] * 2 and values.price.nunique() == 2
    assert dataset.subgroups[0].labels[-1] == "none" or values["none"].tolist() == [0, 0, 1] * 2
    [rows], _ = new_rows(dataset, tasks(a, b).assign(chosen=None))
    assert rows.positions.tolist() == [0, 1, -1] and np.isnan(rows.ranks).all()
    assert list(rows.offer.values) == list(values)


def test_none_among_shown_columns():
    table = pd.DataFrame({"s1": "x", "s2": "y", "pick": ["x", None, "Neither", "skip", "y"]})
    dataset = read(table, shown="s?", best="pick", none="neither", no_answer="skip")
    assert orderings(dataset) == ["x > neither = y", "neither > x = y", "neither > x = y", "", "y > neither = x"]
    assert dataset.offer.places[:3].tolist() == [-1, 0, 1]


def test_a_level_that_is_called_as_none_is_refused():
    with pytest.raises(InputError, match=r"row 1.*two alternatives of one task say 'none'"):
        read(tasks((1, "none", 1, 1), (1, "none", 2, 0), (1, "a", 2, 0)), **NAMELESS, none="none")


def test_subgroups_with_different_labels_keep_their_answers_in_new_rows():
    table = tasks((1, "a", 1, 3), (1, "z", 2, 4), (2, "z", 3, 1), (2, "a", 4, 2)).assign(other=[9, 8, 7, 6])
    options = LONG | {"scores": {"one": "chosen", "two": "other"}, "labels": {"two": "a,z"}}
    dataset = read(table, **options, label_features=pd.DataFrame({"brand": list("amz"), "size": [1, 2, 3]}))
    assert [group.labels for group in dataset.subgroups] == [("a", "m", "z"), ("a", "z")]
    [rows], _ = new_rows(dataset, table[:2].assign(brand=["m", "z"]))
    assert (rows.scores.tolist(), rows.offer.values.price.tolist()) == ([3, 4, 8, 9], [1, 2, 2, 1])
