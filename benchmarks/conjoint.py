"""Whether `explain`'s answers on choice studies are right, beside the truth and beside R's bayesm and flexmix.

python benchmarks/conjoint.py pay [STUDIES]      the share of 95% intervals that hold the true willingness to pay
python benchmarks/conjoint.py classes [STUDIES]  how often planted classes are found, and none where none are
python benchmarks/conjoint.py importance         the attributes' importances on camera, beside bayesm's
python benchmarks/conjoint.py flexmix            the classes' log-likelihood and CPU time, beside flexmix's
"""

import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from history_peers import bayesm_draws
from history_studies import STUDIES, lines_of, tasks_of

from sgpnn_cli import explain, read
from sgpnn_cli.explanation.attributes import Attributes
from sgpnn_cli.explanation.classes import MOST_CLASSES, find_classes
from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.mixture import MixtureLikelihood
from sgpnn_cli.explanation.people import People
from sgpnn_cli.explanation.willingness import willingness_to_pay

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated import TASTES, choice_study, dataset, draw, model_of

_FLEXMIX = """
suppressMessages(library(flexmix))
arguments <- commandArgs(TRUE)
lines <- read.csv(arguments[1])
formula <- as.formula(paste("chosen ~", paste(grep("^x", names(lines), value = TRUE), collapse = " + "), "| person"))
for (classes in 2:as.integer(arguments[2])) {
  set.seed(classes)
  model <- FLXMRcondlogit(strata = ~task)
  seconds <- system.time(fit <- flexmix(formula, data = lines, k = classes, model = model))[[1]]
  cat(fit@logLik, seconds, "\\n")
}
"""


def pay(studies=400):
    designs = {
        "300 people × 10 tasks, all alike": {"people": 300},
        "40 people × 8 tasks, all alike": {"people": 40, "tasks": 8},
        "1,000 people × 1 task": {"people": 1000, "tasks": 1},
        "a weak price, 100 people": {"people": 100, "tastes": TASTES * [1, 1, 1, 0.2]},
        "tastes spread by half their size": {"people": 300, "spread": [0.5, 0.5, 0.5, 0]},
        "the price's effect too": {"people": 300, "spread": [0.5, 0.5, 0.5, 0.3]},
        "tastes spread by twice their size": {"people": 300, "spread": [2, 2, 2, 0.5]},
    }
    for name, design in designs.items():
        tastes = design.get("tastes", TASTES)
        held = []
        for seed in range(studies):
            model = model_of(choice_study(seed, **design))
            table = willingness_to_pay(Attributes(model).of_products, "price", Sandwich(model).contrasts())
            worths = {"A": 0, "B": tastes[0], "C": tastes[1], "+1": tastes[2], "": 0}
            truth = (table["level"].map(worths) - table["against"].map(worths)) / -tastes[3]
            held += list((table["low"] <= truth) & (truth <= table["high"]))
        print(f"{name:36} {np.mean(held):.1%} of {len(held):,} intervals")


def rankings(seed, classes=1, people=1000, spread=0.0, noise=None, repeats=1):
    """Complete rankings of eight labels, by Plackett–Luce or with other `noise`."""
    rng = np.random.default_rng(seed)
    tastes = rng.normal(size=(classes, 8))[rng.integers(classes, size=people)] + spread * rng.normal(size=(people, 8))
    tastes = tastes.repeat(repeats, axis=0)
    ranks = draw(tastes, rng) if noise is None else draw(100 * (tastes + noise(rng, size=tastes.shape)), rng)
    return dataset(ranks, groups=np.arange(people).repeat(repeats))


def classes(studies=40):
    three = TASTES * [[1, 1, 1, 1], [-1, 1, 1, 0.3], [1, -2, -1, 1.5]]
    normal = np.random.Generator.normal
    designs = {
        "choices, all alike": lambda seed: choice_study(seed, 300),
        "choices, 40 people alike": lambda seed: choice_study(seed, 40),
        "rankings, all alike": rankings,
        "5 rankings each, alike, normal noise": lambda seed: rankings(seed, people=300, noise=normal, repeats=5),
        "1 ranking each, alike, normal noise": lambda seed: rankings(seed, noise=normal),
        "choices, 3 classes": lambda seed: choice_study(seed, 300, tastes=three),
        "rankings, 4 classes": lambda seed: rankings(seed, 4, 2500),
        "choices, a continuum": lambda seed: choice_study(seed, 300, spread=[2, 2, 2, 0.5]),
        "rankings, a continuum": lambda seed: rankings(seed, people=2500, spread=1.5),
    }
    for name, design in designs.items():
        models = [model_of(design(seed)) for seed in range(studies)]
        found = [find_classes(People(model.sample, model)) for model in models]
        counts = np.bincount([len(each.mixture.shares) for each in found], minlength=MOST_CLASSES + 1)[1:]
        print(f"{name:38} 1 to {MOST_CLASSES} classes: {counts}; distinct: {sum(each.distinct for each in found)}")


def as_data(study, lines):
    named = {"long_label": study.label} if study.label else {}
    none = {"none": "none"} if study.file == "camera.csv" else {}
    features = {"line_features": list(study.attributes)} if study.attributes else {}
    key = [study.person, study.task]
    kept = [*key, study.answer, *study.attributes, *named.values()]
    return read(lines[kept], long_key=key, id=study.person, scores=study.answer, **features, **named, **none)


def importance():
    study = STUDIES["camera"]
    lines = lines_of(study).assign(held_out=False)
    numbers = [name for name in study.attributes if name != "brand"]
    utilities = bayesm_draws(study, lines, 20_000)[0].mean(axis=0).T
    products = lines.loc[lines["brand"] != "none", numbers]
    ranges = pd.DataFrame(np.abs(utilities[:, : len(numbers)]), columns=numbers) * (products.max() - products.min())
    ranges["brand"] = np.ptp(utilities[:, len(numbers) :], axis=1)
    table = explain(as_data(study, lines)).attributes.assign(bayesm=ranges.div(ranges.sum(axis=1), axis=0).mean())
    print((100 * table).round(1))


def flexmix():
    for name, study in STUDIES.items():
        if name == "maxdiff":
            continue  # the peers' coding of a worst pick leaves the best one on offer, so its likelihood is another
        lines = lines_of(study).assign(held_out=False)
        people, design, best = tasks_of(study, lines)
        tasks, alternatives, attributes = design.shape
        table = pd.DataFrame(design.reshape(-1, attributes)).add_prefix("x")
        table["chosen"] = np.eye(alternatives, dtype=int)[best].ravel()
        table["task"], table["person"] = np.arange(1, tasks + 1).repeat(alternatives), people.repeat(alternatives)
        with TemporaryDirectory() as folder:
            table.to_csv(f"{folder}/lines.csv", index=False)
            Path(folder, "fit.R").write_text(_FLEXMIX)
            command = ["Rscript", f"{folder}/fit.R", f"{folder}/lines.csv", str(MOST_CLASSES)]
            theirs = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()

        data, start = as_data(study, lines), time.process_time()
        model = model_of(data)
        likelihood = MixtureLikelihood(model.sample, model)
        mixture = likelihood.one_class
        for line in theirs:
            mixture = likelihood.grown(mixture)
            peak, seconds = map(float, line.split())
            print(
                f"{name}, {len(mixture.shares)} classes: {likelihood.log_likelihood(mixture):.1f} after "
                f"{time.process_time() - start:.2f} s; one start of flexmix {peak:.1f} in {seconds:.1f} s"
            )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*only number the tasks")
    PARTS = {"pay": pay, "classes": classes, "importance": importance, "flexmix": flexmix}
    PARTS[sys.argv[1]](*map(int, sys.argv[2:]))
