import json
import subprocess
import sys
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from generated import dataset

from sgpnn_cli import InputError, load_model, train
from sgpnn_cli.models import saving
from sgpnn_cli.models.registry import METHODS, method_class, state_class


@pytest.fixture
def model_file(tmp_path):
    train(dataset(), "sgpnn", epochs=2, hidden=4).save(tmp_path / "model")
    return tmp_path / "model"


def same(one, other):
    """Equal down to the types, but for NumPy's scalars."""
    if saving.is_record(type(one)):
        fields = saving.stored_fields(type(one))
        return type(one) is type(other) and all(same(getattr(one, name), getattr(other, name)) for name in fields)
    if isinstance(one, dict):
        return same(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(same, one, other))
    np.testing.assert_array_equal(one, other, strict=isinstance(one, np.ndarray))
    return True


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_saved_and_loaded(method, tmp_path):
    if METHODS[method].needs_skordinal:
        pytest.importorskip("skordinal")
    data = dataset(sizes=(3, 1), gaps=0.2, ties=True)
    data.X["colour"] = pd.Categorical(["red", "blue", None] * 20)
    data = replace(data, line_scores=-data.ranks * [1, 1, 1, np.nan])
    model = train(data, method, **METHODS[method].quick)
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert same(model, loaded)
    pd.testing.assert_frame_equal(loaded.predict(data.X.iloc[:, ::-1]), model.predict(data.X))
    assert saving.alternatives(state_class(method))[-1] is method_class(method).state
    assert b"sgpnn_cli" not in ZipFile(tmp_path / "model").read("model.json")


@dataclass
class Leaf:
    kind: ClassVar[str] = "leaf"
    value: float


@dataclass
class Twin(Leaf):
    kind: ClassVar[str] = "twin"


class Pair(NamedTuple):
    name: Literal["a", "b"]
    array: np.ndarray | None


@dataclass
class Tree:
    nodes: dict[str, list[Leaf | Twin | None]]
    pairs: tuple[Pair, ...]
    notes: dict[str, Any]


def test_annotations_say_how_a_file_is_read(tmp_path):
    nodes = {"array": [Twin(np.float32(0.5)), None, Leaf(-np.inf)]}
    tree = Tree(nodes, (Pair("a", np.eye(2, dtype=np.uint8)), Pair("b", None)), {"array": "inf"})
    saving.save(tmp_path / "tree", tree)
    with saving.opened(tmp_path / "tree") as archive:
        assert same(archive.decode(archive.manifest["model"], Tree), tree)
        assert "Infinity" not in json.dumps(archive.manifest)


def test_a_damaged_file_is_an_error_or_gives_the_same_model(model_file):
    good, model = model_file.read_bytes(), load_model(model_file)
    for place in range(0, len(good), 23):
        model_file.write_bytes(good[:place])
        with pytest.raises(InputError, match="damaged or cut short"):
            load_model(model_file)
        model_file.write_bytes(good[:place] + bytes([good[place] ^ 0x55]) + good[place + 1 :])
        try:
            assert same(load_model(model_file), model)
        except InputError:
            continue


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ({"format": 99}, "newer sgpnn"),
        ({"format": 4, "model": {"method": "future"}}, "'future', which this sgpnn lacks"),
        ({"format": 2, "model": {"method": "constant", "params": 1}}, "damaged"),
        ({"format": 1, "content": {"class": "saving.Path", "dict": {}}}, "damaged"),
    ],
)
def test_newer_and_foreign_files_are_refused(tmp_path, manifest, message):
    with ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps(manifest))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_predict_imports_no_training_library(tmp_path):
    data = dataset()
    train(data, fast=True).save(tmp_path / "model")
    data.X.to_csv(tmp_path / "new.csv", index=False)
    code = (
        "import sys; from sgpnn_cli.commands.main import main;"
        "main(['predict', *sys.argv[1:], '--confidence', '--top', '2'], standalone_mode=False);"
        "print(sorted({'sklearn', 'scipy.stats', 'scipy.optimize', 'matplotlib', 'joblib'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "model", tmp_path / "new.csv"], capture_output=True)
    assert done.stdout.splitlines()[-1] == b"[]"
