"""Runs with known scores, made without fitting anything."""

import json
from itertools import product

import numpy as np
import pandas as pd

from sgpnn_cli.experiment.results import TABLES, Run
from sgpnn_cli.rankings.metrics import ORDINAL_METRICS
from sgpnn_cli.spreadsheet import to_csv

AWKWARD = "a_b & <c> | 5%"
BENCHMARKS = [
    "iris",
    "wine",
    "stock",
    "glass",
    "vowel",
    "vehicle",
    "segment",
    "housing",
    "bodyfat",
    "cpu",
    "fried",
    "authorship",
]


def dataset(name, subgroups=("ranking",), *, source=None, ordinal=(), **changes):
    """A dataset's name and its entry in run.json. Each subgroup of a conjoint set is named after its source."""
    conjoint = changes.get("family") == "conjoint"
    sources = [group if conjoint else source or name.split("@")[0] for group in subgroups]
    groups = [
        {"name": group, "labels": 1 if group in ordinal else 3, "levels": 3 * (group in ordinal), "source": origin}
        | {"rankings": 150, "distinct": 0.04}
        for group, origin in zip(subgroups, sources, strict=True)
    ]
    about = {"rows": 150, "features": 4, "digest": "0", "family": "semi-synthetic", "missing": 0, "split": "sources"}
    return name, about | {"sources": list(dict.fromkeys(sources)), "subgroups": groups} | changes


def make_run(datasets, methods, *, metrics=("tau", "rho"), score=None, fails=None, evaluation=None, **record):
    """`score(dataset, subgroup, method, split)` is a value, (value, n_scored) or None; later methods do better."""
    random = np.random.default_rng(0)
    score = score or (lambda d, g, m, split: 0.4 + 0.5 * methods.index(m) / len(methods) + random.normal(0, 0.04))
    evaluation = evaluation or {"test_size": 0.2, "repeats": 5, "search_folds": 5}
    folds = {"loo": 4, None: 1}.get(evaluation.get("folds"), evaluation.get("folds"))
    splits = list(product(range(evaluation["repeats"]), range(folds)))
    tables, described = {name: [] for name in TABLES}, {}
    for name, about in (dataset(entry) if isinstance(entry, str) else entry for entry in datasets):
        described[name] = about = {"evaluation": evaluation, "methods": dict.fromkeys(methods, len(splits))} | about
        for method, planned in about["methods"].items():
            for number, split in enumerate(splits[:planned]):
                if fails and fails(name, method, number):
                    tables["failures"].append([name, "", method, *split, "ValueError: it <broke>"])
                    continue
                for group in about["subgroups"]:
                    key = [name, group["name"], method, *split]
                    value = score(name, group["name"], method, number)
                    value, rows = value if isinstance(value, tuple) else (value, 0 if value is None else 30)
                    applies = [rows and (metric in ORDINAL_METRICS) == bool(group["levels"]) for metric in metrics]
                    tables["scores"].append([*key, 120, 30, rows, *(value if ok else np.nan for ok in applies)])
                    tables["timings"].append([*key, 0.0, 0.01 * 2 ** methods.index(method), 0.0])
                    if method != "constant" and rows:
                        tables["curves"] += [[*key, e, value * (e + 1) / (e + 9)] for e in (0, 1, 3, 10, 100, 1000)]
                if method != "constant":
                    for value, chosen in [("null", number < 2), ("10", number >= 2)]:
                        tables["search"].append(
                            [name, "", method, *split, "boundary", value, 0.5, int(chosen), "tau", ""]
                        )
    record = {"format": 3, "name": "made", "quick": False, "complete": not tables["failures"], "absent": {}} | record
    record |= {"command": f"sgpnn compare {record['name']}", "spec": {}, "seed": 0, "versions": {"sgpnn": "0.1.0"}}
    record |= {"code": {}, "metrics": list(metrics), "methods": list(methods), "datasets": described}
    columns = TABLES | {"scores": [*TABLES["scores"], *metrics]}
    return Run(record, **{name: pd.DataFrame(rows, columns=columns[name]) for name, rows in tables.items()})


def save(run, folder):
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(run.record))
    for name in TABLES:
        (folder / f"{name}.csv").write_text(to_csv(getattr(run, name)), encoding="utf-8")
    return folder


def conjoint(name, **changes):
    return dataset(name, name.removesuffix("-leaking").split("-"), family="conjoint", **changes)


def table4(without=(), more=(), **options):
    on_leaking = dict.fromkeys(["constant", "sgpnn", *more], 5)
    products = ["iris-wine", "iris-stock", "wine-stock", "iris-wine-stock"]
    datasets = [
        *(dataset(f"restaurants-{k}", ["food", "service"], source="restaurants", family="paper") for k in (5, 10, 20)),
        dataset("german", ["2005", "2009"], family="paper"),
        dataset("emotions", ["positive", "relation", "negative"], ordinal=["relation"], family="paper"),
        dataset("sushi", ["ranking-1", "ranking-2", "ranking-3"], family="paper"),
        *map(conjoint, products),
        *(conjoint(f"{name}-leaking", split="product-rows", methods=on_leaking) for name in products),
    ]
    return make_run(
        [entry for entry in datasets if entry[0] not in without],
        ["constant", "pnn", "sgpnn", "sgpnn-plus", *more],
        **{"metrics": ["tau", "rho", "accuracy"], "name": "table4", "absent": dict.fromkeys(without, "No file.")}
        | options,
    )


def table5(**options):
    single = "constant clustering iblr tree lrf mlp-lr rpc pairwise-forest extra-trees pnn nclor-ft nclor-at sgpnn-plus"
    datasets = [dataset(name, methods=dict.fromkeys(single.split(), 5)) for name in ("iris", "wine", "stock")]
    datasets.append(conjoint("iris-wine-stock", methods={"constant": 5, "sgpnn": 5}))
    return make_run(datasets, [*single.split(), "sgpnn"], name="table5", **options)


def figure(number, **options):
    halves = [dataset(f"{n}{at}", missing=rate) for n in BENCHMARKS[:3] for at, rate in [("", 0), ("@60%", 0.6)]]
    datasets, methods = {
        2: (halves, ["stairstep", "sigmoid", "tanh", "relu", "linear"]),
        3: (["stock"], ["stairstep", "sigmoid"]),
        4: (BENCHMARKS, [f"layers-{depth}" for depth in range(1, 5)]),
        9: ([dataset("german", ["2005", "2009"]), conjoint("iris-wine-stock")], ["joint", "separate"]),
    }[number]
    return make_run(datasets, ["constant", *methods], name=f"figure{number}", **options)
