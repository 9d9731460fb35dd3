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
PICKS = pd.DataFrame(np.array(list("ABC"))[np.argsort(rng.random((40, 3)))[:, :2]], columns=["best", "worst"])
LONG = ABOUT.join(RANKS).rename_axis("who").reset_index().melt(["who", *ABOUT], var_name="way", value_name="v")
TABLES = {
    "--ranks bus,bike,tram,walk": ABOUT.join(RANKS).assign(remark=ABOUT.town, hours=ABOUT.age / 7),
    "--scores bus,bike,tram,walk": ABOUT.join(RANKS * 10 + rng.random((40, 4))),
    "--ordering c1,c2,c3,c4": CHOICES.join(ABOUT),
    "--ordering o": ABOUT.assign(o=CHOICES.agg(", ".join, axis=1), last=ABOUT.town),
    "--shown c1,c2,c3 --best best --worst worst": CHOICES.iloc[:, :3].join(ABOUT).join(PICKS),
    "--shown c1,c2,c3,c4 --best most --worst least": CHOICES.assign(most=RANKS.bus, least=RANKS.tram),
    "--long-key who --long-label way --ranks v --id who": LONG,
}


def suggested(sgpnn, path):
    lines = sgpnn("prepare", path, status=2).stderr.splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith("  sgpnn prepare")]


@pytest.mark.parametrize("options", TABLES)
def test_the_suggested_command_is_the_right_one(sgpnn, options):
    Path("my data.csv").write_text(TABLES[options].to_csv(index=False), encoding="utf-8")
    assert suggested(sgpnn, "my data.csv") == [["prepare", "my data.csv", *options.split()]]
    assert "4 labels" in sgpnn("prepare", "my data.csv", *options.split()).stdout


@pytest.mark.parametrize(
    ("name", "expected"),
    [("star-wars", "6 labels"), ("cassava", "13 labels"), ("breadwheat", "16 labels"), ("game", "6 labels")],
)
def test_public_surveys_are_read_with_the_suggested_command(sgpnn, public_file, name, expected):
    shown = sgpnn(*suggested(sgpnn, public_file(f"surveys/{name}.csv"))[0]).stdout
    assert expected in shown
    assert not any(trait in line for line in shown.splitlines()[1:3] for trait in ("_pos", "_best"))


def test_an_id_is_no_score(sgpnn):
    table = pd.DataFrame({"id": range(40), "age": ABOUT.age - 18, "view": CHOICES.c1})
    Path("a.csv").write_text(table.to_csv(index=False), encoding="utf-8")
    assert suggested(sgpnn, "a.csv") == [["prepare", "a.csv", "--ordinal", "view", "--id", "id"]]
