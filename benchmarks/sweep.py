"""Time and peak memory of every feature, on a small and a tenfold generated input. Usage: sweep.py [CASE]...

A command is one whole process with a warm compile cache. Python is the same work in a process that has done it before.
`methods` stands for a case per method, which is left out by default. The cases need the extras `chem` and `formats`.
"""

import shlex
import sys
import time
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyreadstat
from measuring import SGPNN, measure
from plus_data import survey

import sgpnn_cli
from sgpnn_cli.models.registry import METHODS

ROWS = 400
FEATURES, LABELS, FILE_ROWS = 12, 6, 10  # a file that is only read has FILE_ROWS times as many rows


def options(keys):
    return " ".join(f"--{key.replace('_', '-')} {value}" for key, value in keys.items())


def training(file, model="m", method="sgpnn-plus", settings=None, **keys):
    changed = "".join(f" --set {key}={str(value).lower()}" for key, value in (settings or {}).items())
    return (
        f"train {file} {options(keys)} --model {method}{changed} --no-check --out {model}",
        f"train(read('{file}', **{keys}), '{method}', **{settings or {}}).save('{model}')",
    )


def predicting(model, file, **keys):
    flags = options(keys).replace(" True", "")
    return f"predict {model} {file} {flags} --out out.csv", f"load_model('{model}').predict('{file}', **{keys})"


def explaining(file, **keys):
    return f"explain {file} {options(keys)} --out page.html", f"explain(read('{file}', **{keys})).save('page.html')"


def reading(file, **keys):
    return f"prepare {file} {options(keys)}", f"read('{file}', **{keys})"


RANKS = {"ranks": "L*"}
LONG = {"long_key": "key", "long_label": "label", "ranks": "rank", "line_features": "price"}
NAMELESS = {"long_key": "person,task", "id": "person", "scores": "chosen", "line_features": "price,size,colour"}
CHOICES = NAMELESS | {"long_label": "brand"}
WIDE = {"best": "choice", "line_features": "price*,size*", "id": "person"}
MATCHES = {"shown": "home,away", "scores": "home_goals,away_goals"}
# Each case is a command and a Python statement. Those that predict or report need the case before them.
CASES = {
    "ranks": training("ranks.csv", "ranks", **RANKS),
    "confidence": predicting("ranks", "many.csv", confidence=True),
    "scores": training("scores.csv", "scores", scores="L*"),
    "top": predicting("scores", "many.csv", top=3),
    "long": predicting("scores", "many.csv", long=True),
    "plate": training("plate.csv", "plate", scores="L*", id="key"),
    "measured": predicting("plate", "new-plate.csv", top=3, history="new-plate.csv"),
    "choices": training("choices.csv", "choices", **CHOICES),
    "shares": predicting("choices", "many-choices.csv", long=True),
    "history": predicting("choices", "many-choices.csv", long=True, history="many-choices.csv"),
    "nameless": training("choices.csv", "nameless", **NAMELESS, ignore="brand"),
    "predict-nameless": predicting("nameless", "many-choices.csv"),
    "matches": training("matches.csv", "matches", **MATCHES),
    "predict-matches": predicting("matches", "many-matches.csv", long=True),
    "wide": training("wide.csv", "wide", **WIDE),
    "predict-wide": predicting("wide", "many-wide.csv"),
    "people": predicting("choices", "shelves.csv", people="choices.csv", history="choices.csv"),
    "time": training("matches.csv", **MATCHES, time="day"),
    "label-features": training("scores.csv", scores="L*", label_features="labels.csv"),
    "line-features": training("long.csv", **LONG),
    "ties": training("ties.csv", "ties", settings={"ties": True}, **RANKS),
    "predict-ties": predicting("ties", "many.csv"),
    "plackett-luce": training("ties.csv", method="plackett-luce", **RANKS),
    "smiles": reading("molecules.csv", smiles="molecule", **RANKS),
    "join": reading("keys.csv", join="more.csv", **RANKS),
    "best-worst": reading("picks.csv", shown="item*", best="best", worst="worst"),
    **{ending: reading(f"many.{ending}", **RANKS) for ending in ("csv", "csv.gz", "xlsx", "parquet", "sav", "dta")},
    "explain": explaining("ranks.csv", **RANKS),
    "explain-choices": explaining("choices.csv", **CHOICES),
    "explain-matches": explaining("matches.csv", **MATCHES),
    "explain-time": explaining("matches.csv", **MATCHES, time="day"),
    "explain-ratings": explaining("ties.csv", scores="L*"),
    "known": (
        f"cv choices.csv {options(CHOICES)} --model plackett-luce --known 4 --repeats 1 -j 1 --out known",
        f"compare([read('choices.csv', **{CHOICES})], methods=['plackett-luce'], known=4, repeats=1, jobs=1)",
    ),
    "compare": (
        "compare ranks.csv --ranks L* --model iblr --model rpc --model tree --repeats 1 -j 1 --out run",
        "compare([read('ranks.csv', ranks='L*')], methods=['iblr', 'rpc', 'tree'], repeats=1, jobs=1)",
    ),
    "export": ("report run --export paper", None),
}
BY_METHOD = {
    name: (None, training("ranks.csv", method=name, **RANKS)[1] + "; load_model('m').predict('ranks.csv')")
    for name in METHODS
}


def choices(rng, rows, tasks=8, shown=4, brands=10):
    """A line for each product on offer. Each person has their own taste for brands."""
    person = np.arange(rows) // tasks
    brand = rng.random((rows, brands)).argsort(axis=1)[:, :shown]
    price, size, colour = rng.integers(1, 6, (3, rows, shown))
    tastes = np.linspace(-1, 1, brands) + rng.normal(size=(person.max() + 1, brands))
    utilities = tastes[person[:, None], brand] - 0.5 * price + 0.3 * size + rng.gumbel(size=brand.shape)
    lines = {
        "person": person.repeat(shown),
        "task": (np.arange(rows) % tasks).repeat(shown),
        "brand": np.char.add("brand", brand.astype(str)),
        "price": price,
        "size": size,
        "colour": np.char.add("colour", colour.astype(str)),
        "chosen": (utilities == utilities.max(axis=1, keepdims=True)).astype(int),
    }
    return pd.DataFrame({name: values.ravel() for name, values in lines.items()})


def wide(lines):
    """The same choices with a line for each task."""
    table = lines.assign(slot=lines.groupby(["person", "task"]).cumcount() + 1)
    columns = table.pivot(index=["person", "task"], columns="slot", values=["price", "size"])
    columns.columns = [f"{name}{slot}" for name, slot in columns.columns]
    return columns.assign(choice=table.query("chosen == 1")["slot"].to_numpy()).reset_index()


def matches(rng, rows, teams):
    """Goals of a home and an away team."""
    home = np.arange(rows) % teams
    away = (home + rng.integers(1, teams, rows)) % teams
    lead = (home - away) / teams
    names = {"home": np.char.add("team", home.astype(str)), "away": np.char.add("team", away.astype(str))}
    return pd.DataFrame(names).assign(
        day=np.arange(rows) // 10, home_goals=rng.poisson(np.exp(0.3 + lead)), away_goals=rng.poisson(np.exp(-lead))
    )


def generate(rows):
    rng = np.random.default_rng(rows)
    table, many = survey(rows, FEATURES, LABELS), survey(FILE_ROWS * rows, FEATURES, LABELS)
    X, Y, keys = table.filter(like="x"), many.filter(like="L"), pd.Series(range(len(many)), name="key")
    long = table.reset_index(names="key").melt(["key", *X], var_name="label", value_name="rank")
    parts = rng.choice(["C", "CC", "CO", "CN", "C(F)", "C(=O)", "c1ccc(cc1)"], (rows, 6))
    items = np.char.add("L", rng.random(Y.shape).argsort(axis=1)[:, :4].astype(str))
    tables = {
        "ranks": table,
        "scores": X.join(rng.normal(size=(rows, LABELS)).round(2) - table.filter(like="L")),
        "ties": X.join(table.filter(like="L").floordiv(2).add(1)),
        "labels": pd.DataFrame(rng.normal(size=(LABELS, 3)), Y.columns).add_prefix("z").reset_index(names="label"),
        "long": long.assign(price=long["rank"] + rng.normal(0, 2, len(long)).round(2)),
        "molecules": table.assign(molecule=list(map("".join, parts))),
        "keys": Y.join(keys),
        "more": keys.to_frame().join(many.filter(like="x")).sample(frac=1, random_state=0),
        "picks": many.filter(like="x").join(pd.DataFrame(items).add_prefix("item")).assign(best="A", worst="D"),
    }
    yields = rng.normal(size=Y.shape).round(2) - Y
    tables |= {
        "plate": tables["scores"].assign(key=range(rows)),
        "new-plate": many.filter(like="x").join(yields.mask(rng.random(Y.shape) < 0.5)).join(keys),
        "choices": choices(rng, rows),
        "many-choices": choices(rng, FILE_ROWS * rows),
        "matches": matches(rng, rows, teams=rows // 20),
        "many-matches": matches(rng, FILE_ROWS * rows, teams=rows // 20),
    }
    tables |= {
        "wide": wide(tables["choices"]),
        "many-wide": wide(tables["many-choices"]),
        "shelves": tables["choices"].query("person < 3"),
    }
    for name, frame in tables.items():
        frame.to_csv(f"{name}.csv", index=False)
    for ending, write in {"csv": many.to_csv, "csv.gz": many.to_csv, "xlsx": many.to_excel}.items():
        write(f"many.{ending}", index=False)
    many.to_parquet("many.parquet")
    many.to_stata("many.dta", write_index=False)
    pyreadstat.write_sav(many, "many.sav")


def in_python(statement):
    start = time.process_time()
    try:
        exec(
            statement,
            {name: getattr(sgpnn_cli, name) for name in ("compare", "explain", "load_model", "read", "train")},
        )
    except sgpnn_cli.InputError:
        return np.nan  # too large for the method, or its extra is missing
    return time.process_time() - start


def main(root):
    names = [name for word in sys.argv[1:] or CASES for name in (BY_METHOD if word == "methods" else [word])]
    folders = [root / str(rows) for rows in (ROWS // 2, ROWS, 10 * ROWS)]  # the first only imports and compiles
    for folder in folders:
        folder.mkdir()
        with chdir(folder):
            generate(int(folder.name))
    print(f"CPU seconds on {ROWS:,} / {10 * ROWS:,} rows. Predictions and formats have {FILE_ROWS} times as many.\n")
    print("| case | command | its peak, MB | Python |\n|---|--:|--:|--:|")
    for name in names:
        command, statement = (BY_METHOD | CASES)[name]
        seconds, costs = [], []
        if statement:
            for folder in folders:
                with chdir(folder):
                    seconds.append(in_python(statement))
        if command:
            costs = [measure([*SGPNN, *shlex.split(command)], folder) for folder in folders[1:]]
        cells = [
            " / ".join(f"{cost.cpu_seconds:.2f}" for cost in costs),
            " / ".join(f"{cost.megabytes:.0f}" for cost in costs),
            " / ".join(f"{taken:.2f}" for taken in seconds[1:]),
        ]
        print("|", name, "|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with TemporaryDirectory() as temporary:
        main(Path(temporary))
