"""The command as a whole: start-up, the example script, and the direction of imports."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from specs import ENVIRONMENT

import sgpnn_cli

ROOT = Path(__file__).parents[2]
LAYERS = [
    "rankings",
    "stats",
    "tables",
    "reading",
    "datasets",
    "models",
    "stored",
    "training",
    "experiment",
    "explanation",
    "report",
    "comparing",
    "explaining",
    "commands",
]


def run(*command, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = ENVIRONMENT | {"PATH": path} | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def test_version(sgpnn):
    assert sgpnn("--version").stdout == f"sgpnn {sgpnn_cli.__version__}\n"
    assert f"version: {sgpnn_cli.__version__}\n" in (ROOT / "CITATION.cff").read_text()


@pytest.mark.parametrize("command", ["", "prepare", "train", "predict", "cv", "compare", "explain", "report"])
def test_help_imports_nothing_heavy(command):
    imported = run(sys.executable, "-X", "importtime", "-m", "sgpnn_cli", *command.split(), "--help").stderr
    assert " click" in imported
    assert not {"numpy", "pydantic", "yaml", "rich"} & {line.split()[-1] for line in imported.splitlines()}


@pytest.mark.parametrize("command", ["prepare", "train", "predict", "cv", "compare", "explain"])
def test_help_groups_the_options_by_purpose(sgpnn, command):
    sections = sgpnn(command, "--help").stdout.split("\n\n")
    assert max(section.count("\n  -") for section in sections) <= 12


def test_shell_completion():
    completed = run("sgpnn", _SGPNN_COMPLETE="bash_complete", COMP_WORDS="sgpnn cv --fail-f", COMP_CWORD="2").stdout
    assert completed.split() == ["plain,--fail-fast"]


def test_a_pipe_gets_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "d.csv").write_text("x,寿司,茶\n1,1,2\n2,2,1\n3,1,2\n", "utf-8")
    arguments = ("prepare", str(tmp_path / "d.csv"), "--ranks", "寿司,茶", "--out", str(tmp_path / "out"))
    assert "寿司" in run(sys.executable, "-m", "sgpnn_cli", *arguments, PYTHONIOENCODING="cp1252").stdout


def test_a_glob_is_not_expanded_on_windows(monkeypatch):
    from sgpnn_cli.commands import main

    calls = []
    monkeypatch.setattr(main, "collect_less", list)
    monkeypatch.setattr(main, "main", lambda **settings: calls.append(settings))
    main.run()
    assert calls[0]["windows_expand_args"] is False


def test_the_example_ci_script(tmp_path):
    run("sh", str(ROOT / "examples/ci.sh"), str(tmp_path))
    assert "sgpnn-plus" in (tmp_path / "report.html").read_text()
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["complete"] and {bound["held"] for bound in scores["bounds"]} == {True}


def test_kernels_run_where_no_cache_can_be_written(monkeypatch):
    from sgpnn_cli.compiled import kernel

    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)  # without a file, numba finds no place for a cache
    assert kernel(namespace["double"])(2) == 4


def test_imports_run_one_way():
    for file in (ROOT / "sgpnn_cli").rglob("*.py"):
        layer = file.relative_to(ROOT).parts[1].removesuffix(".py")
        if layer in ("__init__", "__main__", "metrics"):
            continue
        allowed = set(LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else ())
        if layer == "models":
            allowed -= {"reading", "datasets"}
        modules = [node.module for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)]
        used = {module.split(".")[1] for module in modules if module.startswith("sgpnn_cli.")}
        assert used & set(LAYERS) <= allowed, file
