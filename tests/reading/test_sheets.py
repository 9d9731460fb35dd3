"""Features from elsewhere: joined sheets, labels, lines and molecules, in training and for new rows."""

import json

import numpy as np
import pandas as pd
import pytest
from reading_helpers import new_rows, orderings, read

from sgpnn_cli.datasets import opening
from sgpnn_cli.datasets.conjoint import conjoin
from sgpnn_cli.datasets.unification import unify
from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.usefixtures("in_shell")

nan = np.nan
WIDE = "site,tea,milk\nUlm,1,2\nBonn,2,1\nulm,1,2\n,2,1\n"
PLATE = {"long_key": "k", "id": "k", "long_label": "metal,base", "scores": "y"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(folder):
    def written(name, text):
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    return written


@pytest.fixture
def plate():
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([range(6), ["Pd", "Ni"], ["KOH", "DBU"]], names=["k", "metal", "base"])
    return table.to_frame(index=False).assign(
        heat=lambda t: 20.0 * t.k,
        mass=lambda t: t.metal.map({"Pd": 106, "Ni": 59}),
        stock=rng.choice(["yes", "no"], 24),
        vial=rng.choice(["red", "tan", "blue"], 24),
        purity=rng.random(24),
        y=rng.random(24),
    )


def assert_read_again(dataset, source, join=(), scored=True):
    blocks, file = new_rows(dataset, source, join)
    X = pd.concat([rows.X.astype(object) for rows in blocks], ignore_index=True)
    pd.testing.assert_frame_equal(X, dataset.X.astype(object), check_column_type=False)
    if scored:
        np.testing.assert_array_equal(np.concatenate([rows.ranks for rows in blocks]), dataset.line_ranks)
    return file


def test_a_joined_sheet_adds_features_and_leaves_no_value_in_the_recipe(write, folder):
    sheet = write("sites.csv", "Site;rain;note;tea\nBonn;61,25;x;1\nUlm;80,75;y;1\nUlm;80,75;y;1\nKiel;1;z;2\n")
    dataset = read(write("data.csv", WIDE), ranks="tea,milk", join=sheet, ignore="note,site")
    assert list(dataset.X) == ["rain"]
    np.testing.assert_array_equal(dataset.X["rain"], [80.75, 61.25, 80.75, nan])
    assert not any(text in json.dumps(dataset.recipe).lower() for text in ("61", "80", "ulm", folder.name))
    assert "sites.csv" in assert_read_again(dataset, "data.csv").notes[0]
    with pytest.raises(InputError, match="needs rain"):  # a sheet that was given is never replaced by another
        new_rows(dataset, "data.csv", [pd.DataFrame({"site": ["Ulm"], "snow": [1]})])
    assert not assert_read_again(dataset, "data.csv", [sheet.rename("other.csv")]).notes
    assert_read_again(dataset, dataset.X, scored=False)
    with pytest.raises(InputError, match=r"needs rain, which training took from sites\.csv. Give --join"):
        new_rows(dataset, "data.csv")
    with pytest.raises(InputError, match="no row for 1 key: 'Rome'"):
        new_rows(dataset, pd.DataFrame({"site": ["Rome"]}), ["other.csv"])


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("join", "site,rain\nKiel,1\n", "line 2, column 'site'.*no row for 2 keys: 'Ulm', 'Bonn'|3 keys"),
        ("join", "site,rain\nUlm,1\nBonn,2\nULM,3\n", "line 4.*'ULM' is also in line 2"),
        ("join", "town,rain\nKiel,1\n", "first column, 'town', which"),
        ("label_features", "drink,fat\ntea,0\nmlik,3\n", "no row for 1 label: 'milk'"),
        ("label_features", "drink,fat\nale,0\n", "names none of the labels"),
    ],
)
def test_keys_that_do_not_match_are_named(write, option, text, message):
    with pytest.raises(InputError, match=message):
        read(write("data.csv", WIDE), ranks="tea,milk", **{option: write("sheet.csv", text)})


@pytest.mark.parametrize("heading", ["", "town"])
def test_a_sheet_may_call_its_keys_otherwise(write, heading):
    sites, drinks = (
        write("a.csv", f"{heading},rain\nUlm,1\nBonn,2\n"),
        write("b.csv", f"{heading},fat\ntea,0\nmilk,3\n"),
    )
    dataset = read(write("data.csv", WIDE), ranks="tea,milk", join=sites, label_features=drinks)
    assert (dataset.X["rain"].tolist()[:3], dataset.label_features["fat"].tolist()) == ([1, 2, 1], [3, 0])
    assert_read_again(dataset, "data.csv", [sites])


def test_a_label_that_only_the_sheet_names_is_ranked(write):
    sheet = pd.DataFrame({"fat": [0, 3.5, 1], "hot": ["yes", "no", "yes"]}, index=["Tea", "milk", "cocoa"])
    dataset = read(write("data.csv", WIDE), ranks="tea,milk", label_features=sheet)
    assert list(dataset.Y) == list(dataset.label_features.index) == ["cocoa", "milk", "tea"]
    assert dataset.Y["cocoa"].isna().all()
    assert dataset.label_features.to_numpy().tolist() == [[1, 1], [3.5, 0], [0, 1]]
    assert_read_again(dataset, "data.csv")
    rows = new_rows(dataset, pd.DataFrame({"site": ["Ulm"], "tea": [2], "milk": [3], "cocoa": [1]}))[0][0]
    assert rows.ranks.tolist() == [1, 3, 2]


def test_long_form_describes_rows_labels_and_lines(plate, write):
    bases = write("bases.csv", "base,pKa\nKOH,15\nDBU,12\nTEA,10\n")
    dataset = read(plate, **PLATE, line_features="stock,vial", label_features=bases)
    described = dataset.label_features
    assert list(described) == ["base", "mass", "metal", "pKa"]
    assert described.loc["Ni + TEA"].tolist() == ["tea", 59, "ni", 10]
    assert list(dataset.X) == ["heat"]
    assert_read_again(dataset, plate)
    dataset = dataset.wide()
    assert list(dataset.line_features) == ["stock", "vial=blue", "vial=red", "vial=tan"]
    assert set(dataset.X) == {"heat"}.union(*dataset.line_features.values())
    for line in plate.itertuples():
        row, at = dataset.X.iloc[line.k], dataset.subgroups[0].labels.index(f"{line.metal} + {line.base}")
        assert row[dataset.line_features["stock"][at]] == (line.stock == "yes")
        assert row[dataset.line_features["vial=red"][at]] == (line.vial == "red")
    assert_read_again(dataset, plate)
    assert_read_again(dataset, plate.drop(columns=["y", "mass", "purity"]), scored=False)
    assert_read_again(dataset, dataset.X, scored=False)


def test_sheets_of_two_parts_may_have_the_same_columns(plate):
    bases, metals = (
        pd.DataFrame({"base": ["KOH", "DBU"], "cost": [1, 2]}),
        pd.DataFrame({"m": ["Ni", "Pd"], "cost": [3, 4]}),
    )
    described = read(plate, **PLATE, label_features=[bases, metals]).label_features
    assert described.loc["Pd + KOH", ["base.cost", "metal.cost"]].tolist() == [1, 4]


def test_the_lines_of_a_key_may_be_anywhere(plate, write):
    path = write("plate.csv", plate.sample(frac=1, random_state=0).to_csv(index=False).replace(",20.0,", ",20.00,", 1))
    dataset = read(path, **PLATE, line_features="stock")
    assert_read_again(dataset, path)
    with pytest.raises(InputError, match=r"line 26, column 'heat': differs from line \d"):
        new_rows(dataset, write("odd.csv", path.read_text() + "1,Pd,KOH,7,106,no,red,1,1\n"))


def test_two_first_columns_without_a_name_match(write):
    data = write("perf.csv", ",fast,safe\np0,1,4\np1,3,2\np2,5,1\n")
    dataset = read(data, costs="fast,safe", join=write("feats.csv", ",size\np2,20\np0,0\np1,10\n"))
    assert dataset.X.to_dict("list") == {"size": [0, 10, 20]}
    assert [sheet.name for sheet in assert_read_again(dataset, data).found_sheets] == ["feats.csv"]


def test_the_key_of_a_sheet_may_stand_anywhere(plate):
    bases = pd.DataFrame({"name": ["B1", "B2"], "base": ["KOH", "DBU"], "pKa": [15, 12]})
    runs = pd.DataFrame({"wet": [5.5] * 5 + [0], "k": range(6)})
    dataset = read(plate, **PLATE, label_features=bases, join=runs)
    assert dataset.label_features.loc["Ni + DBU", "pKa"] == 12
    assert dataset.X["wet"].tolist() == runs["wet"].tolist()
    assert dataset.spellings["base"] == {"koh": "KOH", "dbu": "DBU"}
    assert_read_again(dataset, plate, [runs])


@pytest.mark.parametrize(
    "smiles", ["CC(=O)Nc1ccccc1", "CC(=O)NO", "NC(N)=S", "O=c1cccc[nH]1", "C[C@H](N)C(N)=O", "CC(C)=O"]
)
def test_a_molecule_is_the_same_as_inchi_and_as_smiles(smiles):
    chem = pytest.importorskip("rdkit.Chem")
    table = pd.DataFrame({"m": [smiles, chem.MolToInchi(chem.MolFromSmiles(smiles)), "C"], "o": "a>b"})
    X = read(table, ordering="o", smiles="m").X
    np.testing.assert_array_equal(X.iloc[0], X.iloc[1])


def test_a_molecule_is_described_as_drawn_except_by_the_models_that_chose_a_tautomer():
    pytest.importorskip("rdkit")
    table = pd.DataFrame({"m": ["CC(=O)NC", "CC(O)=NC", "InChI=1S/C3H7NO/c1-3(5)4-2/h1-2H3,(H,4,5)", "C"], "o": "a>b"})
    dataset = read(table, ordering="o", smiles="m")
    step, recipe = dataset.recipe["molecules"][0], dataset.recipe | {"smiles": []}
    for stored, drawings in (
        (dataset.recipe, [0, 1, 0]),
        (recipe | {"version": 3, "molecules": [step | {"one_tautomer": True}]}, [0, 0, 0]),
        (recipe | {"version": 2, "molecules": {"m": step["descriptors"]}}, [0, 1, 1]),
    ):
        np.testing.assert_array_equal(new_rows(dataset, table, recipe=stored)[0][0].X[:3], dataset.X.iloc[drawings])
    assert not dataset.X.iloc[0].equals(dataset.X.iloc[1])
    assert not new_rows(dataset, table)[1].notes
    assert "RDKit 2019.3" in new_rows(dataset, table, recipe=dataset.recipe | {"rdkit": "2019.3"})[1].notes[0]


def test_a_molecule_is_a_key_by_its_structure():
    pytest.importorskip("rdkit")
    lines = [("CCO", "CN", 1), ("OCC", "ClC", 2), ("c1ccccc1", "NC", 4), ("C1=CC=CC=C1", "CCl", 3)]
    table = pd.DataFrame(lines, columns=["m", "base", "y"])
    sheets = {
        "join": pd.DataFrame({"m": ["C(O)C", "InChI=1S/C6H6/c1-2-4-6-5-3-1/h1-6H"], "cost": [5, 6]}),
        "label_features": pd.DataFrame({"base": ["C(Cl)", "C(N)"], "pKa": [1, 10]}),
    }
    dataset = read(table, long_key="m", id="m", long_label="base", scores="y", smiles="m,base", **sheets)
    assert (dataset.groups.tolist(), dataset.X["cost"].tolist()) == (["CCO", "c1ccccc1"], [5, 6])
    assert dataset.label_features["pKa"].to_dict() == {"ClC": 1, "CN": 10}
    [rows], _ = new_rows(dataset, table[::-1], [sheets["join"]])
    np.testing.assert_array_equal(rows.offer.table(rows.scores)[::-1], dataset.raw_scores)
    assert rows.ids.tolist() == ["c1ccccc1", "CCO"] and list(rows.echo["m"]) == ["C1=CC=CC=C1", "OCC"]


def test_molecules_of_rows_and_labels(write):
    pytest.importorskip("rdkit")
    molecules = ["CCO", "c1ccccc1", "C1CCCCC1", "none", "[R]CN", "Cl[Pd]Cl", "InChI=1S/CH4/h1H4"]
    table = pd.DataFrame(
        [(m, f"s{i}", s, i * len(s) % 5) for i, m in enumerate(molecules) for s in ("O", "CO", "CCN")],
        columns=["substrate", "name", "solvent", "y"],
    )
    options = {"long_key": "substrate", "id": "substrate", "long_label": "solvent", "scores": "y"}
    dataset = read(write("plate.csv", table.to_csv(index=False)), smiles="substrate,solvent", **options)
    assert dataset.feature_sets == {
        "substrate": [f"substrate.{name}" for name in dataset.recipe["molecules"][0]["descriptors"]]
    }
    assert set(dataset.X) == set(dataset.feature_sets["substrate"])
    assert np.isfinite(dataset.X).all(axis=None)
    np.testing.assert_allclose(
        dataset.X["substrate.MolWt"][[0, 1, 2, 3, 6]], [46.07, 78.11, 84.16, 0, 16.04], atol=0.01
    )
    np.testing.assert_allclose(dataset.label_features["solvent.MolWt"], [45.08, 32.04, 18.02], atol=0.01)
    assert_read_again(dataset, "plate.csv")
    new = new_rows(dataset, pd.DataFrame({"substrate": ["OCC", "C"]}))[0][0].X
    np.testing.assert_array_equal(new, dataset.X.iloc[[0, 6]])
    with pytest.raises(InputError, match="line 5, column 'substrate': 'c1ccccc' is not a molecule"):
        read(write("bad.csv", table.to_csv(index=False).replace("c1ccccc1", "c1ccccc")), smiles="substrate", **options)


def test_unified_and_conjoint_data_keep_what_describes_labels(plate):
    plate = plate.assign(heat=plate.k % 3, stock=plate.k % 3 + plate.mass, n=1 + plate.k % 3)
    dataset = read(plate, **PLATE, line_features="stock", weight="n").wide()
    merged = unify(dataset)
    assert (merged.weights.tolist(), list(merged.label_features.index)) == ([1, 2, 3], list(merged.Y))
    assert merged.line_features["stock"] == dataset.line_features["stock"] * 2
    with pytest.raises(InputError, match="differ in their --weight"):
        unify(read(plate.assign(n=1 + plate.k), **PLATE, weight="n"))
    product = conjoin("both", [dataset, opening.load_dataset("iris")])
    assert set(product.sources[0].line_features["data.stock"]) < set(product.X)
    assert (len(product.X), product.Y.shape) == (900, (900, 7))


def test_read_takes_keywords_and_a_frame_like_its_file(write):
    path = write("data.csv", WIDE)
    from_file, from_frame = (opening.read(own, ranks=["tea", "milk"]) for own in (str(path), pd.read_csv(path)))
    assert from_file.digest == from_frame.digest
    assert orderings(from_frame)[:2] == ["tea > milk", "milk > tea"]
    with pytest.raises(InputError, match="Did you mean 'ranks'"):
        opening.read(path, rank="tea,milk")
