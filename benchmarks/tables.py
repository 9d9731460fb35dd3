"""Write the comparisons in README.md and docs/benchmarks.md, from the reference runs and benchmarks/saved/.

python benchmarks/tables.py

A table stands between `<!-- NAME -->` and `<!-- end -->`. Nothing is fitted here, and a test checks that the pages are
current. "Best other" is picked by this script: the best mean of every method that was run, but for sgpnn-plus itself.
"""

import re
from functools import cache
from pathlib import Path

import pandas as pd
from saved_means import SAVED, means_of

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.experiment.results import load_run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "benchmarks.md"]
OURS, FAST = "sgpnn-plus", "sgpnn-plus-fast"
MEASURES = {"gap_closed": "gap closed", "top1": "hit rate", "log_likelihood": "log-likelihood"}
NAMES = {  # of the methods that a user cannot name to sgpnn
    FAST: "`sgpnn-plus`, fast",
    "sgpnn-plus-strict": "`sgpnn-plus`, fast, without ties",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "trees-on-rows": "scikit-learn's extra trees on scores",
    "trees-on-row-ranks": "scikit-learn's extra trees on ranks",
    "forest-per-label": "scikit-learn's random forests on scores",
    "trees-on-cells": "scikit-learn's extra trees on yields",
    "trees-on-cell-ranks": "scikit-learn's extra trees on ranks",
    "forest-on-cells": "scikit-learn's random forest on yields",
    "plackett-luce, no history": "`plackett-luce`, without history",
    "xlogit": "xlogit's mixed logit, uncorrelated",
    "bayesm-2000": "bayesm, 2,000 draws",
    "bayesm-20000": "bayesm, 20,000 draws",
}


@cache
def results(work):
    """The means of a work's reference run and of its saved benchmark, which share their splits."""
    reference, saved = ROOT / "results" / "reference" / work, SAVED / f"{work}.csv"
    tables = [means_of(load_run(reference))] if reference.exists() else []
    tables += [pd.read_csv(saved)] if saved.exists() else []
    return pd.concat(tables).drop_duplicates(["dataset", "method"])


def by_dataset(work, measure, keep=lambda dataset: True):
    """Datasets × methods, of the methods that ran on all of those datasets."""
    table = results(work).pivot(index="dataset", columns="method", values=measure)
    return table[table.index.map(keep)].dropna(axis=1)


def of_family(family):
    return lambda dataset: CATALOGUE[dataset].family == family


def is_whole(dataset):
    return "@" not in dataset


def is_sparse(dataset):
    return "@" in dataset


def name_of(method):
    return NAMES.get(method, f"`{method}`")


def figure(value, style=".3f"):
    return "" if pd.isna(value) else format(value, style).replace("-", "−")


def markdown(headings, lines, texts):
    """`texts` are the numbers of the columns that hold no figures."""
    rule = "|".join("---" if number in texts else "--:" for number in range(len(headings)))
    return "\n".join([f"| {' | '.join(headings)} |", f"|{rule}|", *(f"| {' | '.join(line)} |" for line in lines)])


def against_the_best(table):
    """Our two settings, the best other method with its name, and our lead with its standard error over datasets."""
    means = table.mean()
    best = means.drop([OURS, FAST], errors="ignore").idxmax()
    leads = table[OURS] - table[best]
    lead = figure(leads.mean(), "+z.3f") + (f" ± {figure(leads.sem())}" if len(leads) > 1 else "")
    return [figure(means[OURS]), figure(means.get(FAST)), figure(means[best]), name_of(best), lead]


def comparison(rows):
    lines = []
    for title, work, measures, *keep in rows:
        for measure in measures:
            data = title if measure == measures[0] else ""
            lines.append([data, MEASURES.get(measure, measure), *against_the_best(by_dataset(work, measure, *keep))])
    return markdown(["data", "measure", "`sgpnn-plus`", "fast", "best other", "which is", "lead"], lines, {0, 1, 5})


def headline():
    return comparison(
        [
            ("KEBI, the field's 16 usual sets", "kebi", ["tau"], of_family("semi-synthetic")),
            ("ASlib: solvers' run times, 14 scenarios", "aslib", ["gap_closed", "tau"]),
            ("**8 more scenarios, new to it**", "aslib-further", ["gap_closed", "tau"]),
            ("4 plates of chemical reactions", "reactions", ["gap_closed", "tau"], is_whole),
            ("**Voters' rankings with ties, new to it**", "political", ["tau_x"]),
            ("4 choice studies, given earlier choices", "history", ["top1", "log_likelihood"]),
        ]
    )


def more_comparisons():
    return comparison(
        [
            ("KEBI's five biological sets", "kebi", ["tau"], of_family("biological")),
            ("KEBI, 30% of training labels deleted", "missing", ["tau"], lambda name: name.endswith("@30%")),
            ("KEBI, 60% deleted", "missing", ["tau"], lambda name: name.endswith("@60%")),
            ("Eleven sets with ties", "ties", ["tau_x"]),
        ]
    )


def by_method(columns):
    """A line for each method, best first by the first column. Scores are means over datasets, and seconds sums."""
    table = pd.DataFrame(
        {heading: found.sum() if "seconds" in heading else found.mean() for heading, found in columns.items()}
    )
    table = table.sort_values(table.columns[0], ascending=False, kind="stable")
    lines = [
        [name_of(method), *(figure(value, ".1f" if "seconds" in key else ".3f") for key, value in line.items())]
        for method, line in table.iterrows()
    ]
    return markdown(["method", *columns], lines, {0})


def kebi():
    usual = of_family("semi-synthetic")
    return by_method({"tau": by_dataset("kebi", "tau", usual), "seconds": by_dataset("kebi", "seconds", usual)})


def aslib():
    return by_method(
        {
            "14 scenarios: gap closed": by_dataset("aslib", "gap_closed"),
            "14: tau": by_dataset("aslib", "tau"),
            "14: seconds": by_dataset("aslib", "seconds"),
            "8 more: gap closed": by_dataset("aslib-further", "gap_closed"),
            "8: tau": by_dataset("aslib-further", "tau"),
        }
    )


def plates():
    return by_method(
        {
            "whole plates: tau": by_dataset("reactions", "tau", is_whole),
            "gap closed": by_dataset("reactions", "gap_closed", is_whole),
            "seconds": by_dataset("reactions", "seconds", is_whole),
            "three reactions a row: tau": by_dataset("reactions", "tau", is_sparse),
            "three: gap closed": by_dataset("reactions", "gap_closed", is_sparse),
        }
    )


def history():
    likelihoods = by_dataset("history", "log_likelihood")
    columns = {"log-likelihood": likelihoods} | {study: likelihoods.loc[[study]] for study in likelihoods.index}
    return by_method(columns | {"hit rate": by_dataset("history", "top1"), "seconds": by_dataset("history", "seconds")})


TABLES = {table.__name__: table for table in (headline, more_comparisons, kebi, aslib, plates, history)}


def renewed(text):
    """A page with each of its tables made anew."""
    pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return pattern.sub(lambda found: f"<!-- {found[1]} -->\n{TABLES[found[1]]()}\n<!-- end -->", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(renewed(page.read_text(encoding="utf-8")), encoding="utf-8")
