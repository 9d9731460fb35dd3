"""Text that identifies people reaches neither the features nor anything else that is stored or shown."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import read


def survey(people, repeats, name):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"who": [name.format(i) for i in range(people)], "age": rng.integers(18, 80, people)})
    return pd.concat([table.assign(wave=wave, order="a>b") for wave in range(repeats)])


@pytest.mark.parametrize(
    ("people", "repeats", "name"),
    [(3, 9, "ann{}@example.org"), (30, 1, "Ann Lee {}"), (30, 10, "Ann Lee {}"), (200, 2, "ann_{}")],
)
def test_names_are_left_out_unless_they_are_named_as_features(people, repeats, name):
    table = survey(people, repeats, name)
    dataset = read(table, ordering="order")
    assert "who" not in dataset.X
    assert "ann" not in repr([dataset.notes, dataset.spellings, dataset.recipe]).lower()
    assert "who" in read(table, ordering="order", categorical="who").X


def test_a_name_shows_by_the_age_that_goes_with_it():
    table = survey(30, 10, "Ann {}").assign(x=np.arange(300), y=np.arange(300) % 7)
    assert "who" not in read(table, ordering="order").X


def test_the_rows_of_one_name_are_one_group_without_that_name():
    groups = read(survey(30, 3, "ann{}@example.org"), ordering="order").groups
    assert sorted(groups[:30]) == list(range(1, 31)) and (groups.reshape(3, 30) == groups[:30]).all()
    assert read(survey(30, 1, "ann{}@example.org"), ordering="order").groups is None


def test_a_category_that_different_people_share_stays():
    table = survey(60, 3, "{}").assign(town=[f"town {i % 20}" for i in range(60)] * 3)
    assert list(read(table, ordering="order", id="who").X) == ["age", "town", "wave"]


@pytest.mark.parametrize("name", ["customer", "Customer code", "sys_RespNum", "userID", "judge", "id", "Full name"])
def test_a_column_that_is_called_after_people_needs_no_age_beside_it(name):
    dataset = read(survey(8, 5, "K{}").drop(columns="age").rename(columns={"who": name}), ordering="order")
    assert list(dataset.X) == ["wave"] and len(set(dataset.groups)) == 8


@pytest.mark.parametrize(
    ("name", "cell"), [("What is your name?", "Ann {}"), ("Q9", "+44 7700 90012{}"), ("Q9", "(202) 555-010{}")]
)
def test_even_three_names_or_phone_numbers_are_left_out(name, cell):
    assert name not in read(survey(3, 9, cell).rename(columns={"who": name}), ordering="order").X


@pytest.mark.parametrize(
    "columns",
    [["town"], ["region", "town"], ["people", "town"], ["customer", "customer_region", "school_name"], ["age", "town"]],
)
def test_real_categories_stay(columns):
    rng = np.random.default_rng(0)
    number = pd.Series(rng.integers(0, 30, 300))
    town = "town " + number.astype(str)
    table = pd.DataFrame({"town": town, "customer_region": town, "school_name": town, "people": 977 * number})
    table["region"], table["age"] = "r" + (number // 10).astype(str), rng.integers(18, 80, 300)
    table["customer"] = rng.choice(["new", "returning"], 300)
    dataset = read(table[columns].assign(order="a>b"), ordering="order")
    assert (list(dataset.X), dataset.groups) == (columns, None)


def test_a_key_stays_if_it_repeats_or_is_all_there_is():
    schools = pd.DataFrame({"school": [f"S{i}" for i in range(20)], "pupils": range(100, 700, 30)})
    rows = pd.concat([schools.assign(year=2021), schools.head(5).assign(year=2022)])
    table = pd.concat([rows.assign(course="art", mark=1), rows.assign(course="math", mark=2)])
    options = {"long_label": "course", "scores": "mark"}
    assert list(read(table, long_key="school,year", **options).X) == ["pupils", "school", "year"]
    once = table.query("year == 2021").drop(columns="year")
    assert list(read(once, long_key="school", **options).X) == ["pupils"]
    assert list(read(once.assign(code=once.school + "x"), long_key="school", ignore="pupils", **options).X) == [
        "school"
    ]
    assert read(once.rename(columns={"school": "student"}), long_key="student", ignore="pupils", **options).X.empty
