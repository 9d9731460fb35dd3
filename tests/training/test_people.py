"""`predict --people`. The data is generated."""

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import InputError, read, train
from sgpnn_cli.training import people as people_module

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OPTIONS = {"long_key": "who,task", "long_label": "brand", "scores": "chosen", "line_features": "price", "id": "who"}


@pytest.fixture(scope="module")
def study():
    """The old like brand a, each person has a liking for b, and rain favours c."""
    rng = np.random.default_rng(0)
    lines = pd.MultiIndex.from_product([range(150), range(6), list("abc")], names=["who", "task", "brand"])
    lines = lines.to_frame(index=False).assign(price=rng.uniform(1, 3, 2700).round(2))
    lines["age"] = rng.integers(20, 80, 150)[lines["who"]]
    lines["weight"] = rng.uniform(0.5, 2, 150).round(2)[lines["who"]]
    lines["rain"] = rng.integers(2, size=900).repeat(3)
    likings = np.column_stack([(lines["age"] - 50) / 15, 2 * rng.normal(size=150)[lines["who"]], 2 * lines["rain"]])
    utilities = (likings[range(2700), np.arange(2700) % 3] - lines["price"] + rng.gumbel(size=2700)).to_numpy()
    return lines.assign(chosen=np.eye(3, dtype=int)[utilities.reshape(-1, 3).argmax(axis=1)].ravel())


@pytest.fixture(scope="module")
def model(study):
    return train(read(study, weight="weight", **OPTIONS), fast=True)


SHELF = pd.DataFrame(
    {"task": [1, 1, 1, 2, 2], "brand": list("abcab"), "price": [1, 2, 3, 2, 1], "rain": [0, 0, 0, 1, 1]}
)


@pytest.mark.parametrize("with_history", [False, True])
def test_shares_are_the_weighted_mean_of_each_persons_own_chances(study, model, with_history, monkeypatch):
    history = study if with_history else ()
    everybody = study[["who", "age", "weight"]].drop_duplicates()
    pairs = everybody.merge(SHELF, how="cross")
    own = model.predict(pairs, long=True, history=history)["chance"].to_numpy().reshape(150, 5)
    monkeypatch.setattr(people_module, "_BATCH_LINES", 300)
    for people in (everybody, study, read(study, weight="weight", **OPTIONS)):
        table = model.predict(SHELF, people=people, history=history)
        assert list(table) == ["task", "label", "rank", "chance"]
        assert table["chance"].to_numpy() == pytest.approx(np.average(own, 0, everybody["weight"]), abs=1e-5)
    assert (table["rank"] == table.groupby("task")["chance"].rank(ascending=False)).all()


def test_the_peoples_features_count_and_not_the_rows(model):
    with pytest.warns(UserWarning, match="own age is not used"):
        young, old = (model.predict(SHELF.assign(age=50), people={"age": age})["chance"][0] for age in (25, 75))
    assert old > young + 0.2


def test_weights_may_stand_in_another_column(model):
    people = [{"age": 25, "size": 0}, {"age": 75, "size": 3}]
    found = model.predict(SHELF, people=people, weight="size")
    pd.testing.assert_frame_equal(found, model.predict(SHELF, people=people[1]))
    with pytest.raises(InputError, match="no column 'sise'"):
        model.predict(SHELF, people=people, weight="sise")


def test_the_command_says_whom_it_asked_and_spares_the_file(sgpnn, study, model):
    model.save("m")
    study.to_csv("study.csv", index=False)
    SHELF.to_csv("shelf.csv", index=False)
    command = ("predict", "m", "shelf.csv", "--people", "study.csv")
    result = sgpnn(*command, "--top", 1)
    assert "are weighted means over 150 people, with their age." in result.stderr
    assert result.stdout.startswith("task,top1,top1_chance")
    with pd.ExcelWriter("book.xlsx") as book:
        study.to_excel(book, sheet_name="all", index=False)
        study[:36].to_excel(book, sheet_name="pilot", index=False)
    assert "Give --sheet" in sgpnn(*command[:-1], "book.xlsx", status=2).stderr
    assert "over 2 people" in sgpnn(*command[:-1], "book.xlsx", "--sheet", "pilot").stderr
    assert "is an input" in sgpnn(*command, "--out", "study.csv", status=2).stderr


def test_what_cannot_be_averaged_is_refused(study, model):
    with pytest.raises(InputError, match="needs age, which neither"):
        model.predict(SHELF, people={"who": 1})
    with pytest.raises(InputError, match="matched by who"):
        model.predict(SHELF, people={"age": 30}, history=study)
    with pytest.raises(InputError, match="confidence"):
        model.predict(SHELF, people=study, confidence=True)
    with pytest.raises(InputError, match="gives chances"):
        train(read(study, ignore="weight", **OPTIONS), "extra-trees").predict(SHELF, people=study)
