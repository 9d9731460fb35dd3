import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from simulated import draw

from sgpnn_cli import explain, read
from sgpnn_cli.files import shipped

DRINKS = (shipped("data/examples/drinks.csv"), "--ranks", "tea,coffee,juice,water", "--id", "customer")


def test_the_text_opens_with_findings_and_the_csv_is_the_python_table(sgpnn):
    text = sgpnn("explain", *DRINKS).stdout
    assert (
        text.index("has the highest worth")
        < text.index("associations in this data, not causes")
        < text.index("## What is")
    )
    table = pd.read_csv(io.StringIO(sgpnn("explain", *DRINKS, "--format", "csv").stdout), index_col="label")
    worths = explain(read(DRINKS[0], ranks=DRINKS[2], id="customer")).worths
    np.testing.assert_allclose(table[list(worths)].loc[worths.index].astype(float), worths.astype(float), atol=1e-8)


def test_each_picture_can_be_saved(sgpnn):
    sgpnn("explain", *DRINKS, "--export", "parts", "--format", "svg")
    names = {path.stem for path in Path("parts").iterdir()}
    assert {"worths-plot", "beats-plot", "importance-plot", "effect-age", "segments-plot"} <= names
    sgpnn("explain", *DRINKS, "--part", "segments-plot", "--out", "slide.pdf")
    assert Path("slide.pdf").read_bytes().startswith(b"%PDF")


def test_names_stay_text(sgpnn):
    rng = np.random.default_rng(0)
    names, town = ["<script>x</script>", "$a^{$ & _b", "抹茶", "label"], rng.choice(["<b>north", "$south"], 120)
    table = pd.DataFrame(draw(np.outer(np.where(town == "$south", -2, 2), np.arange(4)), rng), columns=names)
    table.assign(**{"<i>town": town}).to_csv("odd.csv", index=False)
    sgpnn("explain", "odd.csv", "--ranks", ",".join(names), "--out", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page and "&lt;i&gt;town is &lt;b&gt;north" in page and "抹茶" in page
    assert not any(tag in page for tag in ("<script", "<b>", "<i>", 'src="http'))


def test_the_data_is_never_overwritten(sgpnn):
    shutil.copy(DRINKS[0], "drinks.csv")
    assert "would be overwritten" in sgpnn("explain", "drinks.csv", *DRINKS[1:], "--out", "drinks.csv", status=2).stderr
    assert Path("drinks.csv").read_bytes() == DRINKS[0].read_bytes()


def test_individuals_are_written_only_when_asked_for(sgpnn):
    table = pd.read_csv(DRINKS[0]).assign(customer=lambda rows: "Person-" + rows["customer"].astype(str))
    table.to_csv("named.csv", index=False)
    command = ("explain", "named.csv", *DRINKS[1:])
    sgpnn(*command, "--export", "parts", "--format", "csv")
    sgpnn(*command, "--out", "parts/page.html")
    assert not any("Person-" in path.read_text(encoding="utf-8") for path in Path("parts").iterdir())
    people = pd.read_csv(io.StringIO(sgpnn(*command, "--part", "individuals").stdout), index_col="customer")
    assert set(people) == {"tea", "coffee", "juice", "water", "class"} and set(people.index) == set(table["customer"])


def test_off_a_terminal_it_says_how_far_it_is(sgpnn, monkeypatch):
    monkeypatch.setattr("sgpnn_cli.commands.progress._LINE_SECONDS", 0)
    done = [int(share) for share in re.findall(r"(\d+)% done", sgpnn("explain", *DRINKS).stderr)]
    assert len(set(done)) > 5 and done == sorted(done)
