import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from sgpnn_cli.commands.main import main
from sgpnn_cli.errors import IN_SHELL

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ["SGPNN_DATA"]).resolve() if os.environ.get("SGPNN_DATA") else None


@pytest.fixture
def public_file(monkeypatch):
    """Look up a file under SGPNN_DATA, or skip the test."""

    def find(relative):
        if PUBLIC_DATA is None or not (PUBLIC_DATA / relative).exists():
            pytest.skip(f"needs {relative} under SGPNN_DATA")
        monkeypatch.setenv("SGPNN_DATA", str(PUBLIC_DATA))
        return PUBLIC_DATA / relative

    return find


@pytest.fixture
def sgpnn(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def in_shell():
    """Errors name flags, as on the command line, instead of keywords."""
    outside = IN_SHELL.set(True)
    yield
    IN_SHELL.reset(outside)
