"""Wide choice data: a column for each line feature and alternative."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import expected_of, new_rows, orderings, read

from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.usefixtures("in_shell")

NUMBERED = {"best": "choice", "line_features": "price*,kind*"}
NAMED = {"best": "CHOICE", "line_features": "*_TT,*_HE", "available": "*_AV"}


@pytest.fixture
def numbered():
    table = pd.DataFrame({"price2": [4, 5, 6], "price10": [7, 8, None], "price1": [1, 2, 3], "age": [30, 50, 30]})
    return table.assign(kind1="van", kind2="car", kind10=["van", "car", None], choice=["choice10", "choice2", "1"])


@pytest.fixture
def named():
    table = pd.DataFrame({"TRAIN_TT": [9, 8, 7], "TRAIN_HE": 30, "CAR_TT": [5, 0, 6], "CAR_AV": [1, 0, 1]})
    return table.assign(AIR_TT=2, AIR_HE=60, CHOICE=["car", "by air", "Train"])


def test_numbers_are_places_of_alternatives_without_names(numbered):
    dataset = read(numbered, **NUMBERED)
    assert (dataset.subgroups[0].nameless, orderings(dataset)) == (True, ["3 > 1 = 2", "2 > 1 = 3", "1 > 2"])
    assert dataset.offer.values.price.tolist() == [1, 4, 7, 2, 5, 8, 3, 6]
    assert (dataset.offer.places.tolist(), list(dataset.X)) == ([0, 1, 2, 0, 1, 2, 0, 1], ["age"])
    [rows], file = new_rows(dataset, numbered.assign(kind11="bus"))
    pd.testing.assert_frame_equal(rows.offer.values, dataset.offer.values)
    np.testing.assert_array_equal([rows.ranks, rows.offer.places], [dataset.line_ranks, dataset.offer.places])
    assert "kind11 is not read" in file.notes[0]


def test_names_are_labels_as_in_long_form(named):
    dataset = read(named, **NAMED)
    assert orderings(dataset) == ["CAR > AIR = TRAIN", "AIR > TRAIN", "TRAIN > AIR = CAR"]
    assert dataset.offer.places is None and dataset.X.shape[1] == 0
    np.testing.assert_array_equal(dataset.offer.values[:3], [[60, 2], [np.nan, 5], [30, 9]])
    assert read(named.assign(CHOICE=[2, 3, 1]), **NAMED, pick_codes="1,2,3").digest == dataset.digest
    assert new_rows(dataset, named.drop(columns="CHOICE"))[0][0].offer.counts.ravel().tolist() == [3, 2, 3]


def test_a_file_whose_columns_are_called_as_the_features_of_a_baseline_keeps_its_offer():
    table = pd.DataFrame({"price.a": [1, 2], "price.b": [3, 4], "av.b": [0, 1], "y": ["a", "b"]})
    dataset = read(table, best="y", line_features="price*", available="av*").wide()
    assert expected_of(dataset).wide_names == {"price.a", "price.b"}
    assert new_rows(dataset, table)[0][0].offer.counts.ravel().tolist() == [1, 2]


def test_none_is_an_empty_pick_or_an_alternative_without_features(numbered):
    dataset = read(numbered.assign(choice=[None, "choice2", "choice10"]), **NUMBERED, none="none")
    assert orderings(dataset) == ["4 > 1 = 2 = 3", "2 > 1 = 3 = 4", "3 > 1 = 2"]
    np.testing.assert_array_equal(dataset.offer.values["none"], dataset.offer.places < 0)


def test_columns_that_count_the_tasks_are_no_features(numbered):
    table = pd.concat([numbered] * 4, ignore_index=True).assign(row=[*range(11), None], who=np.arange(12) // 4)
    table = table.assign(task=[1, 2, 3, 4, 1, 2, 4, 5, 1, 2, 3, 4], income=table.who + 1)
    assert list(read(table, **NUMBERED, id="who").X) == ["age", "income"]


def test_a_longer_glob_keeps_its_columns(numbered):
    table = numbered.assign(price_tax1=1, price_tax2=2)
    assert list(read(table, best="choice", line_features="price*,price_tax*").offer.values) == ["price", "price_tax"]
    with pytest.raises(InputError, match=r"but also price_tax1, price_tax2.*--ignore"):
        read(table, **NUMBERED)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"CHOICE": "car"}, {}, "row 1, column 'CHOICE': 'car' picks an alternative that is not on offer"),
        ({"CHOICE": ["car", "fair", "air"]}, {}, "row 1.*'fair' picks none"),
        ({"CHOICE": [2, 3, 1]}, {}, "In --pick-codes, list the cells that mean TRAIN, CAR, AIR"),
        ({}, {"pick_codes": "1,2"}, "one code for each of TRAIN, CAR, AIR"),
        ({"BUS_AV": 1}, {}, "--available has 'BUS_AV'"),
        ({"TOTAL_TT": 1}, {}, "'TOTAL' has only TOTAL_TT, and nobody picks it"),
        ({"CHOICE": [2, 4, 1], "OLD_CAR_TT": 1}, {"pick_codes": "1,2,3,4"}, "'OLD_CAR' has only OLD_CAR_TT, so it may"),
        ({}, {"none": "stay"}, "no task has the answer 'stay'"),
        ({}, {"line_features": "CAR_TT,AIR_TT"}, "a glob for each feature"),
        ({}, {"line_features": None}, r"--best needs --shown or.*--line-features 'price\*,time\*'"),
    ],
)
def test_what_cannot_be_read_is_refused(named, columns, options, message):
    with pytest.raises(InputError, match=message):
        read(named.assign(**columns), **NAMED | options)


def test_new_columns_of_an_unknown_alternative_are_pointed_out(named):
    _, file = new_rows(read(named, **NAMED), named.assign(BOAT_TT=4))
    assert "BOAT_TT is not read" in file.notes[0]


def test_a_score_for_each_alternative(numbered):
    marked = numbered.drop(columns="choice").assign(took_2=[0, 1, 0], took_10=[1, 0, 0], took_1=[0, 0, 1])
    dataset = read(marked, scores="took_*", line_features="price*,kind*")
    picked = read(numbered, **NUMBERED)
    assert orderings(dataset) == orderings(picked) and list(dataset.X) == ["age"]
    pd.testing.assert_frame_equal(dataset.offer.values, picked.offer.values)
    with pytest.raises(InputError, match="column of 0s and 1s, give them as --scores"):
        read(marked, best="took_*", line_features="price*,kind*")
    with pytest.raises(InputError, match="needs one column for each of 1, 2, 10"):
        read(marked, scores="took_1,took_2", line_features="price*,kind*")


@pytest.fixture
def with_dummies():
    """The third alternative is "none of these", and `took1` to `took3` repeat the choice."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"price1": rng.random(120), "price2": rng.random(120), "price3": 0})
    table["choice"] = rng.integers(1, 4, 120)
    return table.assign(**{f"took{number}": 1 * (table["choice"] == number) for number in (1, 2, 3)})


def test_dummies_of_the_choice_are_no_features(with_dummies):
    with pytest.raises(InputError, match="took is 1 for just the best"):
        read(with_dummies, best="choice", line_features="price*,took*")
    with pytest.raises(InputError, match="took1, took2, took3 would give the answer away"):
        read(with_dummies, best="choice", line_features="price*")
    with_dummies.loc[with_dummies["choice"] != 2, "price2"] = np.nan  # which is then not on offer
    with pytest.raises(InputError, match="took3 would give the answer away"):
        read(with_dummies, best="choice", line_features="price*", ignore="took1,took2")


def test_none_may_be_the_number_of_an_alternative(with_dummies):
    data = read(with_dummies, best="choice", line_features="price*", ignore="took*", none="3")
    assert data.sizes == (3,)
    np.testing.assert_array_equal(data.line_ranks[data.is_none] == 1, with_dummies["took3"])
