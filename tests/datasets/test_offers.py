"""Offers and lines outlast prepared folders, unification and products, and are described."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from generated import dataset
from reading_helpers import read

from sgpnn_cli.datasets.conjoint import conjoin
from sgpnn_cli.datasets.describe import describe
from sgpnn_cli.datasets.prepared import prepared_with_offers, read_prepared, write_prepared
from sgpnn_cli.datasets.unification import unify
from sgpnn_cli.errors import InputError

LINES = pd.DataFrame(
    [
        (1, 30, "bus", 1, 2.5, "=red", "2024-01-31"),
        (1, 30, "car", 0, None, "blue", "2024-02-01"),
        (2, 40, "bus", 0, 1.0, "blue", "2024-02-02"),
        (2, 40, "car", 1, 4.0, None, "2024-02-03"),
        (2, 40, "rail", 0, 3.0, "=red", None),
        (3, 30, "car", 1, 6.0, "blue", "2024-02-04"),
        (3, 30, "rail", 0, 5.0, "blue", "2024-02-05"),
    ],
    columns=["trip", "age", "way", "chosen", "cost", "label", "day"],
)
FEATURES = {"line_features": "cost,label,day"}
FORMS = {
    "named": {"long_label": "way", **FEATURES},
    "nameless": {"ignore": "way", **FEATURES},
    "offer only": {"long_label": "way", "ignore": "cost,label,day"},
    "none": {"ignore": "way", "none": "neither", **FEATURES},
}


def trips(form="named"):
    lines = LINES.assign(chosen=LINES.chosen * (LINES.trip < 3)) if form == "none" else LINES
    return read(lines, long_key="trip", id="trip", scores="chosen", **FORMS[form])


@pytest.mark.parametrize("form", FORMS)
def test_a_prepared_folder_keeps_the_offer(tmp_path, form):
    data = replace(trips(form), remarks=("left out: x",))
    write_prepared(data, tmp_path)
    opened = read_prepared(tmp_path)
    assert (opened.digest, opened.subgroups, opened.notes) == (data.digest, data.subgroups, ["left out: x"])
    np.testing.assert_array_equal(prepared_with_offers(tmp_path / "data.csv").offered, data.offered)
    pd.testing.assert_frame_equal(opened.wide().X, data.wide().X, check_like=True)


def test_places_twins_and_unlisted_subgroups_outlast_a_folder_and_unification(tmp_path):
    games = pd.DataFrame({"a": list("xyx"), "b": list("yyz"), "won": list("HAA"), "grade": [1, 2, 1], "wet": [0, 1, 0]})
    data = read(games, shown="a,b", best="won", pick_codes="H,A", ordinal="grade", features="wet")
    assert data.offer.places.tolist() == [-1, 0, 1] * 3
    write_prepared(data, tmp_path)
    assert read_prepared(tmp_path).digest == data.digest
    assert list(pd.read_csv(tmp_path / "data.csv")) == ["wet", "row"]
    assert (tmp_path / "data-lines.csv").read_text().splitlines()[:3] == [
        "row,label,place,rank",
        "0,grade.grade,-1,1",
        "0,won.x,0,1",
    ]
    assert unify(data).line_ranks.tolist() == [1, 1, 2, 1, 2, 1, 2, 2, 1]
    assert "a line's place is a feature: a, b" in describe(data)


def test_a_changed_line_is_refused(tmp_path):
    write_prepared(trips(), tmp_path)
    (tmp_path / "data-lines.csv").write_text((tmp_path / "data-lines.csv").read_text().replace("bus", "car"))
    with pytest.raises(InputError, match="does not hold what was written"):
        read_prepared(tmp_path)


def test_unification_keeps_each_ranking_with_its_offer():
    data = unify(trips())
    assert data.offered.astype(int).tolist() == [[1, 1, 0, 0, 1, 1], [1, 1, 1, 0, 0, 0]]
    np.testing.assert_array_equal([data.lines.rows, data.lines.labels], np.nonzero(data.offered))
    np.testing.assert_array_equal(data.lines.values["cost"], [2.5, np.nan, 6, 5, 1, 4, 3])


def test_a_product_keeps_its_sources_lines_apart(tmp_path):
    write_prepared(conjoin("both", [trips(), dataset("b", rows=2)]), tmp_path, expand=True)
    assert "data.cost" in read_prepared(tmp_path).sources[0].lines.values
    assert pd.read_csv(tmp_path / "data.csv")["data.cost.rail"].dropna().tolist() == [3, 3, 5, 5]


def test_the_description_counts_gaps_within_the_offer():
    named = describe(trips())
    assert all(part in named for part in ("on offer in a row: 2 to 3", "picks one of", "3 line features", "label (2)"))
    assert "with gaps: 0" in describe(
        read(LINES.assign(chosen=range(7)), long_key="trip", scores="chosen", **FORMS["named"])
    )
    assert "2 to 3 alternatives in a row, without names" in describe(trips("nameless"))


def test_a_long_ranking_is_cut_short():
    lines = describe(dataset(rows=3, sizes=(266,))).splitlines()
    assert lines[-1].endswith(", and 254 more")
    assert max(map(len, lines)) < 150


def test_a_possible_code_is_pointed_out():
    X = pd.DataFrame({"age": [-99, *range(30, 37)], "balance": range(-99, 60, 20), "sex": [1, 2, 3] * 2 + [1, 99]})
    data = replace(dataset(rows=8), X=X.astype(float))
    assert "should be an empty cell: age (-99), sex (99)\n" in describe(data)
