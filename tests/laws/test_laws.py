"""What must hold for every model, whichever options meet. The data is generated."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from laws.worlds import ROWS_PER_ID, WITH_CHANCES, all_pairs

from sgpnn_cli import load_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORLDS = all_pairs()
# First chances have a route of their own where lines meet whole rankings, which no pair of options ensures.
WORLDS.append(replace(WORLDS[0], method="sgpnn-plus", form="careless", lines=True))
TRAINING_ROWS, NEW_ROWS = 1200, 4000


def law(applies=lambda world: True):
    return pytest.mark.parametrize("world", list(filter(applies, WORLDS)), ids=str)


def gives_chances(world):
    return world.method in WITH_CHANCES


class Study:
    """A model, and new people's rows. With a history, the last row of each is new, and the others are known."""

    def __init__(self, world, signal):
        self.world = world
        self.training = world.file(world.answers(TRAINING_ROWS, 0, signal))
        self.model = world.trained(self.training, check=not signal)
        lines = world.answers(NEW_ROWS * (1 + world.history), 1, signal)
        is_known = world.history & (pd.factorize(lines["row"])[0] % ROWS_PER_ID < ROWS_PER_ID - 1)
        self.truth, self.new = lines[~is_known], world.file(lines[~is_known])
        self.history = world.file(lines[is_known]) if world.history else ()

    def predict(self, **options):
        return self.model.predict(self.new, **{"history": self.history} | options)

    def beside_truth(self, **options):
        """The long table of the first subgroup, with each line's `answer`, and whether it `won`."""
        table = self.predict(long=True, **options)
        table = table[table["subgroup"] == "main"] if "subgroup" in table else table
        if not self.world.is_long:
            table = table.assign(row=self.new["row"].to_numpy().repeat(len(table) // len(self.new)))
        table = table.assign(label=table["label"].str[-1]).merge(self.truth, on=["row", "label"], validate="1:1")
        assert len(table) == len(self.truth)
        is_best = table["main"] == table.groupby("row")["main"].transform("max" if self.higher_wins else "min")
        return table.assign(answer=table["main"], won=is_best / is_best.groupby(table["row"]).transform("sum"))

    @property
    def higher_wins(self):
        return self.world.form in ("scores", "picks")


@cache
def study_of(world, signal=1.0):
    return Study(world, signal)


def log_loss(table):
    return -np.average(np.log(table["chance"] + 1e-9), weights=table["won"])


@law()
def test_all_tables_name_the_same_winner(world):
    study, prefix = study_of(world), "main." * (world.subgroups > 1)
    firsts = study.beside_truth().query("rank == 1").sort_values("row")
    shortlist, ordering = study.predict(top=1), study.predict()["main"]
    assert firsts["label"].tolist() == shortlist[f"{prefix}top1"].str[-1].tolist()
    assert firsts["label"].tolist() == ordering.str.split(" > ").str[0].str[-1].tolist()
    if gives_chances(world):
        assert firsts["chance"].to_numpy() == pytest.approx(shortlist[f"{prefix}top1_chance"], abs=1e-3)


@law(gives_chances)
def test_chances_add_up_to_1_and_intervals_hold_the_expected_score(world):
    table = study_of(world).beside_truth()
    assert table.groupby("row")["chance"].sum().to_numpy() == pytest.approx(1, abs=1e-4)
    for expected in table.filter(regex="expected_(score|cost)"):
        assert table[expected].between(table["low"], table["high"]).all()


@law()
def test_the_command_line_and_a_saved_model_equal_python(world, sgpnn):
    study, flags, history = study_of(world), [], []
    for option, value in world.options.items():
        for text in [f"{name}={columns}" for name, columns in value.items()] if isinstance(value, dict) else [value]:
            flags += [f"--{option.replace('_', '-')}", text]
    study.training.to_csv("training.csv", index=False)
    study.new.to_csv("new.csv", index=False)
    if world.history:
        study.history.to_csv("known.csv", index=False)
        history = ["--history", "known.csv"]
    sgpnn("train", "training.csv", *flags, "--method", world.method, "--no-check", "--out", "m")
    expected = study.predict(long=True)
    found = pd.read_csv(io.StringIO(sgpnn("predict", "m", "new.csv", "--long", *history).stdout))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-5)
    pd.testing.assert_frame_equal(load_model("m").predict(study.new, long=True, history=study.history), expected)


@law()
def test_the_order_of_rows_lines_and_columns_changes_nothing(world):
    def shuffled(file):
        return file.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0).reset_index(drop=True)

    study = study_of(world)
    new, history = shuffled(study.new), shuffled(study.history) if world.history else ()
    found = world.trained(shuffled(study.training)).predict(new, top=2, history=history)
    found = found.set_axis(new["row"].unique()).sort_index().reset_index(drop=True)
    pd.testing.assert_frame_equal(found, study.predict(top=2), atol=2e-3)


@law()
def test_a_model_learns_what_there_is_to_learn(world):
    table = study_of(world).beside_truth()
    assert table.query("rank == 1")["won"].mean() > table["won"].mean() + 0.05


@law()
def test_noise_scores_0_and_promises_nothing(world):
    study = study_of(world, signal=0)
    assert all(abs(check.score) < 0.12 for check in study.model.held_out)
    if gives_chances(world):
        table = study.beside_truth()
        assert log_loss(table) < -np.log(table["won"].mean()) + 0.02


@law(lambda world: gives_chances(world) and (world.method, world.form) != ("plackett-luce", "careless"))
def test_stated_chances_come_true(world):
    """`plackett-luce` is the textbook model, in which all places are equally careful."""
    favourites = study_of(world).beside_truth().query("rank == 1")
    assert favourites["chance"].mean() == pytest.approx(favourites["won"].mean(), abs=0.05)


@law(lambda world: world.method == "sgpnn-plus" and world.form in ("scores", "costs"))
def test_stated_intervals_come_true_for_each_label(world):
    table = study_of(world).beside_truth()
    covered = table["answer"].between(table["low"], table["high"])
    assert covered.groupby(table["label"]).mean().to_numpy() == pytest.approx(0.9, abs=0.05)


@law(lambda world: world.history)
def test_a_history_helps_where_people_differ(world):
    study = study_of(world)
    assert log_loss(study.beside_truth()) < log_loss(study.beside_truth(history=())) - 0.02


@law(lambda world: world.history)
def test_a_history_moves_no_order_where_people_are_alike(world):
    study = study_of(world, signal=0)
    assert study.predict()["main"].tolist() == study.predict(history=())["main"].tolist()


@law(lambda world: gives_chances(world) and world.ids)
def test_shares_are_the_mean_of_the_peoples_own_chances(world):
    study = study_of(world)
    people = study.new.drop_duplicates("id").filter(["id", "weight"])[:20]
    scenario = study.new[study.new["row"] == study.new["row"][0]].drop(columns=list(people))
    everybody = people.merge(scenario.drop(columns="row"), how="cross").assign(row=lambda lines: lines["id"])
    own = study.model.predict(everybody, long=True, history=study.history).merge(people)
    shares = study.model.predict(scenario, people=people, history=study.history)
    lines, weights = list(shares.filter(["subgroup", "label"])), own.get("weight", pd.Series(1, own.index))
    means = (own["chance"] * weights).groupby([own[name] for name in lines]).sum() / people.get(
        "weight", people["id"].notna()
    ).sum()
    assert shares.sort_values(lines)["chance"].to_numpy() == pytest.approx(means.to_numpy(), abs=1e-4)
