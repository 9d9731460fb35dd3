"""Text that may identify people is asked about, and addresses reach nothing that is stored or shown."""

import numpy as np
import pandas as pd
import pytest
from reading_helpers import read

from sgpnn_cli import explain
from sgpnn_cli.datasets.prepared import read_prepared, write_prepared
from sgpnn_cli.errors import InputError
from sgpnn_cli.training.splits import groups_of


def survey(people, repeats, name):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"who": [name.format(i) for i in range(people)], "age": rng.integers(18, 80, people)})
    return pd.concat([table.assign(wave=wave, order="a>b") for wave in range(repeats)])


@pytest.mark.parametrize(
    ("people", "name"),
    [(3, "ann{}@example.org"), (3, "+44 7700 90012{}"), (3, "(202) 555-010{}"), (3, "07700 90012{}")],
)
def test_addresses_are_left_out_unless_they_are_called_categories(people, name):
    table = survey(people, 9, name)
    dataset = read(table, ordering="order", features="*")
    assert "who" not in dataset.X
    assert name[:5] not in repr([dataset.notes, dataset.spellings, dataset.recipe])
    assert "who" in read(table, ordering="order", categorical="who").X


def test_an_address_among_other_text_or_as_a_line_feature_is_asked_about():
    table = pd.DataFrame({"k": np.arange(20) // 2, "label": ["a", "b"] * 10, "y": [1, 0, 0, 1] * 5})
    options = {"long_key": "k", "long_label": "label", "scores": "y"}
    for cells, more in (
        (["none"] * 18 + ["ask ann@example.org"] * 2, {}),
        (["ann@example.org", "bo@example.org"] * 10, {"line_features": "note"}),
    ):
        with pytest.raises(InputError, match="'note' holds e-mail addresses") as error:
            read(table.assign(note=cells), **options, **more)
        assert "example" not in str(error.value)


def test_an_at_sign_makes_no_address():
    table = pd.DataFrame({"support": ["Pd@C", "Pt@SiO2", "Au@TiO2.H2O", "7732-18-5"] * 5, "order": "a>b"})
    assert read(table, ordering="order").X["support"].nunique() == 4


@pytest.mark.parametrize(("column", "name"), [("who", "ann{}@example.org"), ("respondent", "{}")])
def test_suspected_people_decide_folds_and_nothing_else(tmp_path, column, name):
    table = survey(30, 3, name).rename(columns={"who": column}).assign(order=["a>b", "b>a", "a>b"] * 30)
    write_prepared(read(table, ordering="order"), tmp_path / "prepared")
    dataset = read_prepared(tmp_path / "prepared")
    assert dataset.groups is None and groups_of(dataset).tolist() == list(range(30)) * 3
    found = explain(dataset)
    assert found.ids == 90 and "If they do, give id=" in repr(found)
    assert read(table[:30], ordering="order").people is None


@pytest.mark.parametrize("name", ["customer", "Customer code", "sys_RespNum", "userID", "subject", "id", "Full name"])
def test_a_column_that_is_called_after_people_is_asked_about(name):
    table = survey(8, 5, "K{}").rename(columns={"who": name})
    with pytest.raises(InputError, match=f"'{name}' may identify people. Name it in id="):
        read(table, ordering="order")
    for option, is_feature in (("id", False), ("ignore", False), ("categorical", True), ("features", True)):
        assert (name in read(table, ordering="order", **{option: name}).X) == is_feature


def test_text_that_no_two_rows_share_is_left_out_and_repeated_sentences_are_asked_about():
    table = survey(30, 3, "how do I add {} rows").rename(columns={"who": "prompt"})
    assert "prompt" not in read(table[:30], ordering="order").X
    with pytest.raises(InputError, match="'prompt' may be free text"):
        read(table, ordering="order")


def test_a_category_that_different_people_share_stays():
    table = survey(60, 3, "{}").assign(town=[f"town {i % 20}" for i in range(60)] * 3)
    assert list(read(table, ordering="order", id="who").X) == ["age", "town", "wave"]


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
    assert list(read(once, long_key="school", ignore="pupils", **options).X) == ["school"]
    assert read(once.rename(columns={"school": "student"}), long_key="student", ignore="pupils", **options).X.empty


def test_the_runs_of_one_case_are_held_out_together():
    lines = pd.MultiIndex.from_product(
        [[f"case{i}" for i in range(12)], range(3), list("ab")], names=["case", "run", "by"]
    )
    lines = lines.to_frame(index=False).assign(score=np.random.default_rng(0).random(72))
    data = read(lines, long_key="case,run", long_label="by", scores="score")
    np.testing.assert_array_equal(groups_of(data), np.arange(12).repeat(3))
