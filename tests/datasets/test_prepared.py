"""Prepared folders are whole, read by name, and checked."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from generated import dataset
from reading_helpers import new_rows, read

from sgpnn_cli.datasets.conjoint import conjoin
from sgpnn_cli.datasets.prepared import prepared_table, read_prepared, write_prepared
from sgpnn_cli.errors import InputError

FORMAT_1 = Path(__file__).parents[1] / "stored/1/prepared/generated"


def rich():
    data = dataset(rows=6, sizes=(3,), ids=np.array(["007", "08", "=1", "NA", "a,b", ""], object))
    labels = list(data.Y)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 5)), columns=["weight", labels[0], "p.a", "p.b", "p.c"])
    return replace(
        data,
        X=X.assign(day=[19753.25, np.nan, 1, 2, 3, 4]),
        subgroups=(replace(data.subgroups[0], costs=True),),
        line_scores=-data.ranks / 3,
        recipe={"kinds": {"day": "date"}},
        weights=np.array([1, 2, 0.1, 1, 1, 7]),
        folds=np.array([0, 1, 2, 0, 1, 2]),
        label_features=pd.DataFrame({"size": [0.1, np.nan, 3], "label": pd.Categorical(["=a", None, "b"])}, labels),
        line_features={"p": ["p.a", "p.b", "p.c"]},
        feature_sets={"thing": ["weight", "day"]},
        published=True,
    )


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_everything_of_a_dataset_comes_back(tmp_path):
    data = rich()
    write_prepared(data, tmp_path)
    opened = read_prepared(tmp_path)
    for name, value in vars(replace(data)).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(getattr(opened, name), value, check_exact=True)
        else:
            np.testing.assert_equal(getattr(opened, name), value)
    assert opened.digest == data.digest


@pytest.mark.parametrize("sizes", [(3,), (1,)])
def test_data_without_features(tmp_path, sizes):
    data = dataset(rows=9, sizes=sizes)
    data.ranks[4] = np.nan
    data = replace(data, X=data.X.iloc[:, :0])
    write_prepared(data, tmp_path)
    assert read_prepared(tmp_path).digest == data.digest


@pytest.fixture(params=[1, 2])
def folder(request, tmp_path):
    if request.param == 1:
        return shutil.copytree(FORMAT_1, tmp_path / "data", copy_function=shutil.copyfile)
    write_prepared(read_prepared(FORMAT_1), tmp_path / "data")
    return tmp_path / "data"


def test_columns_may_move(folder):
    for path in folder.glob("*.csv"):
        pd.read_csv(path).iloc[:, ::-1].to_csv(path, lineterminator="\r\n")
    assert read_prepared(folder).digest == read_prepared(FORMAT_1).digest


@pytest.mark.parametrize("name", ["data.csv", "data-scores.csv"])
@pytest.mark.parametrize("lost", [3, 9, 200, 10_000])
def test_a_file_that_is_cut_off_is_refused(folder, name, lost):
    (folder / name).write_bytes((folder / name).read_bytes()[:-lost])
    for function in [read_prepared, prepared_table] if name == "data.csv" else [read_prepared]:
        with pytest.raises(InputError, match="damaged"):
            function(folder)


def test_a_renamed_column_is_named(folder):
    (folder / "data.csv").write_text((folder / "data.csv").read_text().replace("drinks.b", "drinks.z"))
    with pytest.raises(InputError, match=r"lacks drinks\.b"):
        read_prepared(folder)


def test_another_manifest_or_order_of_rows_is_refused(tmp_path):
    data = dataset(rows=20)
    write_prepared(data, tmp_path / "one")
    write_prepared(data.take(np.arange(20)[::-1]), tmp_path / "two")
    shutil.copy(tmp_path / "two/dataset.json", tmp_path / "one")
    with pytest.raises(InputError, match="does not hold what was written"):
        read_prepared(tmp_path / "one")


@pytest.mark.parametrize("failing", ["data.csv", "data-labels.csv", "dataset.json"])
def test_a_full_disk_leaves_what_was_there(tmp_path, monkeypatch, failing):
    write_prepared(dataset(), tmp_path)
    before, write = content(tmp_path), Path.write_bytes

    def fill(path, data):
        write(path, data[:9] if path.name.endswith(failing) else data)
        if path.name.endswith(failing):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    for folder in (tmp_path, tmp_path / "new"):
        with pytest.raises(OSError, match="No space"):
            write_prepared(rich(), folder)
    assert content(tmp_path) == before


def test_earlier_tables_go_and_other_files_stay(tmp_path):
    write_prepared(rich(), tmp_path)
    (tmp_path / "notes.csv").write_text("mine")
    write_prepared(conjoin("both", [dataset("a"), dataset("b")]), tmp_path)
    assert set(content(tmp_path)) == {"dataset.json", "notes.csv", "source-1.csv", "source-2.csv"}


def test_a_label_that_is_called_as_a_feature_gets_a_column_of_its_own(sgpnn):
    orders = ["Gender>Age", "Age>Gender", "Gender>Age"]
    pd.DataFrame({"Gender": [2, 1, 1], "order": orders}).to_csv("poll.csv", index=False)
    sgpnn("prepare", "poll.csv", "--ordering", "order")
    data = read_prepared(Path("prepared/poll"))
    assert (list(data.X), list(data.Y)) == (["Gender"], ["Age", "Gender"])

    copy = read(Path(shutil.copy("prepared/poll/data.csv", "edited.csv")), ranks="Age,Gender_")
    assert copy.digest == data.digest
    [rows], _ = new_rows(replace(data, recipe={}), Path("edited.csv"))
    np.testing.assert_array_equal(rows.ranks, data.line_ranks)


@pytest.mark.parametrize(
    ("rows_per_id", "hint"), [(1, "--id or --ignore: RespondentID\n"), (4, "RespondentID is a feature; if it")]
)
def test_a_number_that_may_be_an_id_is_pointed_out(sgpnn, rows_per_id, hint):
    numbers = np.arange(100) ** 2
    ids = numbers[: 100 // rows_per_id].repeat(rows_per_id)
    table = pd.DataFrame({"RespondentID": ids, "income": numbers[::-1], "order": ["a>b", "b>a"] * 50})
    table.to_csv("poll.csv", index=False)
    assert hint in sgpnn("prepare", "poll.csv", "--ordering", "order").stdout


def test_a_column_that_new_rows_lack_comes_with_the_encoding_that_was_assumed(sgpnn):
    table = pd.DataFrame({"größe": range(40), "order": ["a>b", "b>a"] * 20})
    table.to_csv("poll.csv", index=False, encoding="mac-roman")
    sgpnn("train", "poll.csv", "--ordering", "order", "--encoding", "mac-roman", "--model", "rpc", "--out", "m.model")
    assert "give --encoding" in sgpnn("predict", "m.model", "poll.csv", status=2).stderr
