"""History on four choice studies, beside hierarchical Bayes and a mixed logit: one thread, and CPU seconds.

python benchmarks/history.py [--methods NAME...] [--studies NAME...]

Each person's last tasks are held out, and the others are both the training data and the history. The seconds of sgpnn
are those of the fit and of the prediction. bayesm needs R and Debian's r-cran-bayesm, and xlogit comes from PyPI.
A run of every method and study is saved in benchmarks/saved/history.csv, for `tables.py`.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from history_peers import bayesm, xlogit
from history_studies import STUDIES, calibration_error, lines_of, tasks_of
from saved_means import SAVED
from threadpoolctl import threadpool_limits

from sgpnn_cli import PlackettLuce, SGPNNPlus, read
from sgpnn_cli.models.fitted import History

warnings.filterwarnings("ignore", "data: left out")  # columns that number the tasks and alternatives


def ours(estimator, study, lines, with_history=True):
    """The held-out tasks' chances, with the alternatives in the order of the file, and the CPU seconds."""
    data = read(
        lines.drop(columns="held_out"),
        long_key=[study.person, study.task],
        long_label=study.label,
        id=study.person,
        scores=study.answer,
        line_features=list(study.attributes) or None,
    )
    held_out = lines.groupby([study.person, study.task])["held_out"].first().to_numpy()
    known, new = data.take(np.flatnonzero(~held_out)), data.take(np.flatnonzero(held_out))
    ids = pd.factorize(data.groups)[0]
    scores = known.line_scores if estimator.get_params().get("target") == "scores" else None
    history = History(known.X, known.line_ranks, scores, known.offer, ids[~held_out], ids[held_out])

    start = time.process_time()
    y = known.line_ranks if scores is None else scores
    estimator.fit(known.X, y, groups=known.groups, offer=known.offer, history=with_history)
    first = estimator.fitted_.predict(
        new.X, {"first"}, offer=new.offer, history=history if with_history else None
    ).first
    seconds = time.process_time() - start
    first = new.offer.table(first, 0)
    if study.label:
        labels = pd.Index(data.subgroups[0].labels).get_indexer(lines.loc[lines["held_out"], study.label])
        first = np.take_along_axis(first, labels.reshape(len(first), -1), 1)
    return first, seconds


METHODS = {
    "plackett-luce, no history": partial(ours, PlackettLuce(), with_history=False),
    "plackett-luce": partial(ours, PlackettLuce()),
    "sgpnn-plus": partial(ours, SGPNNPlus(target="scores", random_state=0)),
    "sgpnn-plus-fast": partial(ours, SGPNNPlus(fast=True, target="scores", random_state=0)),
    "xlogit": xlogit,
    "bayesm-2000": partial(bayesm, draws=2000),
    "bayesm-20000": partial(bayesm, draws=20_000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    arguments = parser.parse_args()
    results = []
    for name in arguments.studies:
        study = STUDIES[name]
        lines = lines_of(study)
        best = tasks_of(study, lines[lines["held_out"]])[2]
        for method in arguments.methods:
            if getattr(METHODS[method], "func", None) is ours:  # import and compile first, as R is started first
                METHODS[method](study, lines)
            chances, seconds = METHODS[method](study, lines)
            picked = np.eye(chances.shape[1], dtype=bool)[best]
            hits, log_likelihood = np.mean(chances.argmax(axis=1) == best), np.log(chances[picked]).mean()
            results.append((name, method, hits, log_likelihood, calibration_error(chances, picked), seconds))
    table = pd.DataFrame(results, columns=["dataset", "method", "top1", "log_likelihood", "calibration", "seconds"])
    print(table.round(3).to_string(index=False), end="\n\n")
    print(table.groupby("method", sort=False).mean(numeric_only=True).round(4))
    if len(table) == len(STUDIES) * len(METHODS):
        table.to_csv(SAVED / "history.csv", index=False, float_format="%.6g")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
