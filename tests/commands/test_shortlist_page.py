"""`docs/shortlist.md` says what the program does."""

import re
import shlex
import shutil
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "shortlist.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def without_counts(text):
    """RDKit's releases differ in their descriptors."""
    return re.sub(r"\d+ (features|descriptors)", r"\1", text)


def test_the_page_leads_to_the_conditions_that_the_generator_favours(sgpnn):
    pytest.importorskip("rdkit")
    examples = shutil.copytree(ROOT / "data" / "examples", Path("data/examples"))
    for excerpt in blocks("csv"):
        assert any(path.read_text(encoding="utf-8").startswith(excerpt) for path in examples.glob("*.csv"))
    results = []
    for block in blocks("console"):
        command, shown = block.replace("\\\n", "").removeprefix("$ sgpnn ").split("\n", 1)
        results.append(sgpnn(*shlex.split(command)))
        assert without_counts(shown.removesuffix("...\n")) in without_counts(results[-1].output)
    regret, single = re.search(r"regret ([\d.]+), best single label ([\d.]+)", results[0].output).groups()
    assert float(regret) < float(single) / 2

    table = pd.read_csv(StringIO(results[1].stdout))
    assert [pick.split(" + ")[1] for pick in table["top1"]] == ["NaOtBu", "NaOtBu", "K2CO3"]
    assert table["top1"][2].startswith(("PtBu3", "PCy3"))  # the chloride needs a strong donor
    assert table["top1_expected_score"].between(50, 100).all()
    assert table.filter(like="_chance").sum(axis=1).between(0.3, 1.001).all()

    names = {}
    exec(*blocks("python"), names)
    assert names["shortlist"]["top1"].tolist() == table["top1"].tolist()
