"""The Python pages say what the code does."""

import doctest
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import sgpnn_cli

ROOT = Path(__file__).parents[1]


def test_the_generated_pages_are_current():
    for name, page in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == page, "Run python docs/generate.py"


@pytest.mark.parametrize("name", ["python.md", "api.md"])
def test_the_examples_run(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data" / "examples", tmp_path / "data" / "examples")
    monkeypatch.chdir(tmp_path)
    modules = (sgpnn_cli, sgpnn_cli.metrics) if name == "api.md" else ()
    names = {own: getattr(module, own) for module in modules for own in module.__all__}
    names |= {"np": np} if modules else {}
    text = (ROOT / "docs" / name).read_text(encoding="utf-8").replace("\n```\n", "\n\n")
    result = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, names, name, name, 0))
    assert result.attempted > 5
    assert not result.failed
