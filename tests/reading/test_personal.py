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
