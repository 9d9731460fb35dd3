"""`docs/your-data.md` and its example files say what the program does."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "data" / "examples"
PAGE = (ROOT / "docs" / "your-data.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_commands_print_what_the_page_shows(sgpnn):
    shutil.copytree(EXAMPLES, "data/examples")
    steps = "".join(blocks("console")).replace("\\\n", "").split("$ sgpnn ")[1:]
    assert len(steps) == 6
    for step in steps:
        command, shown = step.split("\n", 1)
        assert shown.removesuffix("...\n") in sgpnn(*shlex.split(command)).output


def test_the_example_files_are_the_generated_ones():
    tables = runpy.run_path(str(EXAMPLES / "generate.py"))["tables"]()
    texts = {name: table.to_csv(index=False, lineterminator="\n") for name, table in tables.items()}
    assert texts == {path.name: path.read_text(encoding="utf-8") for path in EXAMPLES.glob("*.csv")}
    for excerpt in blocks("csv"):
        assert any(text.startswith(excerpt) for text in texts.values())
