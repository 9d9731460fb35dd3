"""The command that is suggested for a file without label options."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

rng = np.random.default_rng(0)
NAMES = np.array(["bus", "bike", "tram", "walk"])
ORDERS = np.argsort(rng.random((40, 4)))
ABOUT = pd.DataFrame(
    {"age": rng.integers(18, 80, 40), "town": rng.choice(["Ulm", "Bonn"], 40), "own": ORDERS[:, 0] % 2}
)
RANKS = pd.DataFrame(np.argsort(ORDERS) + 1, columns=NAMES)
CHOICES = pd.DataFrame(NAMES[ORDERS], columns=["c1", "c2", "c3", "c4"])
TRIPS = ABOUT[["age"]].join(RANKS).rename_axis("trip").reset_index().melt(["trip", "age"], var_name="way")
TRIPS = TRIPS.sort_values("trip").assign(cost=rng.random(160), chosen=lambda lines: (lines["value"] == 1).astype(int))
CHOSEN = TRIPS.drop(columns="value")
WINNERS = np.where(rng.random(40) < 0.5, CHOICES.c1, CHOICES.c2)
PLACES = ["1st choice", "2nd choice", "3rd choice", "4th choice"]
FARES = pd.DataFrame(rng.random((40, 4)).round(2), columns=NAMES)
PROVEN = {
    "--best choice --line-features 'fare.*'": ABOUT.join(FARES.add_prefix("fare.")).assign(choice=CHOICES.c1),
    "--best choice --line-features '*_CO' --available '*_AV'": FARES.add_suffix("_CO")
    .join((RANKS < 4).add_suffix("_AV"))
    .assign(choice=CHOICES.c1),
    "--best choice --line-features 'fare*'": FARES.set_axis(["fare1", "fare2", "fare3", "fare4"], axis=1).assign(
        choice="option" + RANKS.bus.astype(str), size2=ABOUT.own
    ),
    "--ranks bus,bike,tram,walk": ABOUT.join(RANKS).assign(remark=ABOUT.town, hours=ABOUT.age / 7),
    "--ranks bus,bike,tram,walk --id id": RANKS.assign(id=range(40), store_id=7),
    "--ordering o": ABOUT.assign(o=CHOICES.agg(">".join, axis=1), path="home > " + ABOUT.town),
    f"--ordering '{','.join(PLACES)}'": CHOICES.set_axis(PLACES, axis=1).join(ABOUT),
    f"--ordering '{','.join(PLACES[:2])}' --top-k": CHOICES.iloc[:, [0, 1]].set_axis(PLACES[:2], axis=1),
    "--shown kind_a,kind_b,kind_c --best best --worst worst": CHOICES.iloc[:, :3]
    .set_axis(["kind_a", "kind_b", "kind_c"], axis=1)
    .assign(best=np.array(list("ABBC"))[ORDERS[:, 0]], worst=np.array(list("BCAA"))[ORDERS[:, 0]]),
    "--shown c1,c2 --best winner": CHOICES.iloc[:, :2].join(ABOUT).assign(winner=WINNERS),
    "--long-key trip --long-label way --scores chosen --line-features cost": CHOSEN,
    "--long-key trip --scores chosen --line-features cost": CHOSEN.drop(columns="way"),
    "--long-key person,task --long-label way --scores chosen --line-features cost --id person": CHOSEN.assign(
        person=CHOSEN.trip // 4, task=CHOSEN.trip % 4
    )[["person", "task", "way", "cost", "chosen"]],
}
UNPROVEN = {
    "scores or costs": ABOUT.join(RANKS * 10 + rng.random((40, 4))),
    "ratings": pd.DataFrame(rng.integers(1, 5, (40, 4)), columns=NAMES),
    "the numbers of the labels": RANKS.set_axis(["choice1", "choice2", "choice3", "choice4"], axis=1),
    "points": RANKS.add_suffix("_points"),
    "shown or chosen": CHOICES,
    "a loser": CHOICES.iloc[:, :2].assign(loser=WINNERS),
    "goals": CHOICES.iloc[:, :2].assign(goals1=RANKS.bus, goals2=RANKS.tram),
    "products or places": CHOSEN.assign(way=np.tile([1, 2, 3, 4], 40)),
    "a second answer": CHOSEN.assign(worst=(TRIPS["value"] == 4).astype(int)),
    "the task before the person": CHOSEN.assign(person=CHOSEN.trip // 4, task=CHOSEN.trip % 4)[
        ["task", "person", "way", "cost", "chosen"]
    ],
    "too few rows": RANKS[:5],
}


def suggested(sgpnn, path):
    lines = sgpnn("prepare", path, status=2).stderr.splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("  sgpnn prepare")]


@pytest.mark.parametrize("options", PROVEN)
def test_the_suggested_command_is_the_right_one(sgpnn, options):
    Path("my data.csv").write_text(PROVEN[options].to_csv(index=False), encoding="utf-8")
    assert suggested(sgpnn, "my data.csv") == [["prepare", "my data.csv", *shlex.split(options)]]
    assert "ranking: 4 " in sgpnn("prepare", "my data.csv", *shlex.split(options)).stdout


@pytest.mark.parametrize("doubt", UNPROVEN)
def test_without_proof_there_are_only_the_columns_and_the_forms(sgpnn, doubt):
    Path("a.csv").write_text(UNPROVEN[doubt].to_csv(index=False), encoding="utf-8")
    message = sgpnn("prepare", "a.csv", status=2).stderr
    assert "sgpnn prepare" not in message
    assert ", ".join(UNPROVEN[doubt]) in message
    assert "--pick-codes H,A --tie D" in message


@pytest.mark.parametrize(
    ("name", "expected"), [("surveys/star-wars", "6 labels"), ("choice/yogurt_long", "2 line features")]
)
def test_public_files_are_read_with_the_suggested_command(sgpnn, public_file, name, expected):
    assert expected in sgpnn(*suggested(sgpnn, public_file(f"{name}.csv"))[0]).stdout
