"""Market shares for unknown people on the camera study, beside hierarchical Bayes (bayesm, with 20,000 draws).

python benchmarks/shares.py

Four cameras and "none" are on offer. One camera is then listed twice and three times, and each is swept over the
study's prices. The gap is the largest difference from bayesm's share of any line in any scenario, in points.
"""

import time

import numpy as np
import pandas as pd
from history_peers import bayesm_draws
from history_studies import STUDIES, lines_of, tasks_of
from scipy.special import softmax

from sgpnn_cli import read, train

STUDY = STUDIES["camera"]
SHELF = pd.DataFrame(
    [
        ("canon", 1, 1, 0, 0, 1, 1.79),
        ("sony", 1, 0, 1, 1, 0, 1.79),
        ("nikon", 0, 1, 1, 0, 0, 1.29),
        ("panasonic", 1, 1, 1, 1, 1, 2.29),
        ("none", 0, 0, 0, 0, 0, 0.0),
    ],
    columns=list(STUDY.attributes),
)
PRICES = (0.79, 1.29, 1.79, 2.29, 2.79)


def scenarios():
    shelves = [pd.concat([SHELF, *[SHELF[:1]] * copies], ignore_index=True) for copies in (0, 1, 2)]
    shelves += [
        SHELF.assign(price=SHELF["price"].mask(SHELF.index == line, price)) for line in range(4) for price in PRICES
    ]
    return [shelf.assign(resp=0, task=task, choice=0, held_out=True) for task, shelf in enumerate(shelves)]


def bayesm_shares(lines, shelves):
    coefficients = bayesm_draws(STUDY, lines, 20_000)[0]
    designs = [tasks_of(STUDY, shelf.astype({"brand": lines["brand"].dtype}))[1][0] for shelf in shelves]
    return np.concatenate([softmax(design @ coefficients, axis=1).mean(axis=(0, 2)) for design in designs])


if __name__ == "__main__":
    lines, shelves = lines_of(STUDY).assign(held_out=False), scenarios()
    theirs = bayesm_shares(lines, shelves)
    study, new = lines.drop(columns=["held_out", "concept"]), pd.concat(shelves).drop(columns="choice")
    data = read(study, long_key="resp,task", id="resp", scores="choice", line_features=list(STUDY.attributes))
    for method in ("sgpnn-plus", "plackett-luce"):
        model = train(data, method)
        for people, options in {"unknown people": {}, "the respondents": {"people": study, "history": study}}.items():
            start = time.process_time()
            gaps = 100 * np.abs(model.predict(new, **options)["chance"] - theirs)
            seconds = time.process_time() - start
            print(
                f"{method}, {people}: a gap of {gaps.max():.1f} points, {gaps.mean():.1f} on average; {seconds:.2f} s"
            )
