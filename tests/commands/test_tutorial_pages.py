"""The tutorials say what the program does."""

import re
import shlex
import shutil
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def without_counts(text):
    """RDKit's releases differ in their descriptors."""
    return re.sub(r"\d+ (features|descriptors)", r"\1", text)


def follow(sgpnn, page):
    """The result of each command on the page, which must print what the page shows."""
    examples = shutil.copytree(ROOT / "data" / "examples", Path("data/examples"))
    for excerpt in blocks(page, "csv"):
        assert any(path.read_text(encoding="utf-8").startswith(excerpt) for path in examples.glob("*.csv"))
    results = []
    for block in blocks(page, "console"):
        command, shown = block.replace("\\\n", "").removeprefix("$ sgpnn ").split("\n", 1)
        results.append(sgpnn(*shlex.split(command)))
        assert without_counts(shown.removesuffix("...\n")) in without_counts(results[-1].output)
    return results


def table_of(result):
    return pd.read_csv(StringIO(result.stdout))


def test_the_shortlist_has_the_conditions_that_the_generator_favours(sgpnn):
    pytest.importorskip("rdkit")
    trained, first, second = follow(sgpnn, "shortlist.md")
    regret, single = re.search(r"regret ([\d.]+), best single label ([\d.]+)", trained.output).groups()
    assert float(regret) < float(single) / 2

    table = table_of(first)
    likeliest = table.filter(like="_chance").idxmax(axis=1).str.removesuffix("_chance")
    assert [table.at[cell].split(" + ")[1] for cell in likeliest.items()] == ["NaOtBu", "NaOtBu", "K2CO3"]
    assert table["top1"][2].startswith(("PtBu3", "PCy3"))  # the chloride needs a strong donor
    assert table["top1_expected_score"].between(50, 100).all()
    assert table.filter(like="_chance").sum(axis=1).between(0.3, 1.001).all()

    results = pd.read_csv("data/examples/first-results.csv")
    tried, places = set(results["ligand"] + " + " + results["base"]), ["top1", "top2", "top3"]
    assert tried & set(table.loc[0, places])
    assert not tried & set(table_of(second).loc[0, places])

    names = {}
    exec(*blocks("shortlist.md", "python"), names)
    assert names["shortlist"]["top1"].tolist() == table["top1"].tolist()


def test_the_shares_are_those_that_the_page_describes(sgpnn):
    explained, trained, shares, among_respondents, next_choice = follow(sgpnn, "choices.md")
    hit_rate, constant = re.search(r"hit rate ([\d.]+), constant choice ([\d.]+); log_loss", trained.output).groups()
    loss, constant_loss = re.search(r"log_loss ([\d.]+), constant choice ([\d.]+),", trained.output).groups()
    assert float(loss) < float(constant_loss) < 1.1  # even chances among three packs give 1.099
    assert float(hit_rate) > float(constant) + 0.05
    alba = table_of(shares).query("label == 'Alba'")
    page = (ROOT / "docs" / "choices.md").read_text(encoding="utf-8")
    plans = pd.DataFrame(re.findall(r"\| (\d+)% \| ([\d.]+) \| ([\d.]+) \|", page), dtype=float)
    assert alba["chance"].tolist() == pytest.approx(plans[0] / 100, abs=0.01)
    assert (plans[0] / 100 * plans[1]).tolist() == pytest.approx(plans[2], abs=0.021)
    organic = re.search(r"yes instead of no +\| +([\d.]+) \| +([\d.]+) to ([\d.]+)", explained.stdout).groups()
    assert list(map(float, organic)) == pytest.approx([0.7, 0.4, 1], abs=0.03) and "only a summary" in explained.stdout
    assert table_of(among_respondents)["chance"].tolist() == pytest.approx(table_of(shares)["chance"], abs=0.02)
    assert table_of(next_choice)["top1"].tolist() == ["Corso"] * 5


def test_the_fixtures_have_the_favourites_that_the_page_names(sgpnn, public_file):
    public_file("matches/international-results.csv")
    trained, chances, _ = follow(sgpnn, "time.md")
    assert "later rows" in trained.stdout and "half-life of" in trained.stdout
    assert table_of(chances).query("rank == 1")["label"].tolist() == ["Spain", "Brazil", "England"]
    assert "trend-plot" in Path("football.html").read_text(encoding="utf-8")
