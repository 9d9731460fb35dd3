"""The pages say what the code does, and what was measured."""

import doctest
import inspect
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sgpnn_cli

ROOT = Path(__file__).parents[1]


def test_the_api_reference_is_current():
    page = runpy.run_path(str(ROOT / "docs" / "generate.py"))["page"]()
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == page, "Run python docs/generate.py"


def docstrings():
    public = [getattr(sgpnn_cli, name) for name in sgpnn_cli.__all__] + [sgpnn_cli.TrainedModel.predict]
    return "\n\n".join(inspect.cleandoc(thing.__doc__ or "") for thing in public)


@pytest.mark.parametrize("name", ["python.md", "docstrings"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data" / "examples", tmp_path / "data" / "examples")
    monkeypatch.chdir(tmp_path)
    if name == "docstrings":
        modules = (sgpnn_cli, sgpnn_cli.metrics)
        text, names = docstrings(), {own: getattr(module, own) for module in modules for own in module.__all__}
        names["np"] = np
    else:
        text, names = (ROOT / "docs" / name).read_text(encoding="utf-8").replace("\n```\n", "\n\n"), {}
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, names, name, name, 0))
    assert result.attempted > 5
    assert not result.failed


@pytest.fixture
def tables(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return runpy.run_path(str(ROOT / "benchmarks" / "tables.py"))


def test_the_comparisons_in_the_readme_and_the_benchmarks_page_are_those_of_the_saved_results(tables):
    texts = [page.read_text(encoding="utf-8") for page in tables["PAGES"]]
    assert [tables["renewed"](text) for text in texts] == texts, "Run python benchmarks/tables.py"
    assert tables["headline"]() in texts[0]
    assert all(f"<!-- {name} -->" in "".join(texts) for name in tables["TABLES"])


def test_the_best_other_is_the_best_of_all_others_also_where_it_is_ahead(tables):
    means = {"constant": [0.1, 0.1], "sgpnn-plus": [0.5, 0.7], "sgpnn-plus-fast": [0.9, 0.9], "rpc": [0.6, 0.7]}
    assert tables["against_the_best"](pd.DataFrame(means)) == ["0.600", "0.900", "0.650", "`rpc`", "−0.050 ± 0.050"]
