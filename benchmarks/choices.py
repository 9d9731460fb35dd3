"""Choice studies, for people whom training has not seen: log-loss by five folds, and CPU time, beside xlogit.

SGPNN_DATA=... python benchmarks/choices.py
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from plackett_luce import timed
from xlogit import MultinomialLogit

from sgpnn_cli import PlackettLuce, SGPNNPlus, read

FOLDS = 5
STUDIES = {
    "camera": {
        "long_key": "resp,task",
        "id": "resp",
        "line_features": "brand,pixels,zoom,video,swivel,wifi,price",
        "ignore": "concept",
    },
    "electricity_long": {"long_key": "chid", "id": "id", "line_features": "pf,cl,loc,wk,tod,seas", "ignore": "alt"},
    "yogurt_long": {"long_key": "chid", "long_label": "alt", "id": "id", "line_features": "feat,price"},
}


def conditional_logit(data):
    """xlogit's design for the dataset's lines, and whether each was chosen."""
    values = (
        data.lines.values
        if data.subgroups[0].nameless
        else data.lines.values.assign(label=data.lines.labels.astype(str))
    )
    return pd.get_dummies(values, drop_first=True).astype(float), data.ranks[data.lines.rows, data.lines.labels] == 1


def xlogit_fit(design, chosen, lines):
    model = MultinomialLogit()
    model.fit(design, chosen.astype(int), list(design), lines.labels, lines.rows, verbose=0, skip_std_errs=True)
    return pd.Series(model.coeff_, model.coeff_names)


def xlogit_chances(train, test):
    coefficients = xlogit_fit(*conditional_logit(train), train.lines)
    worths = np.exp(conditional_logit(test)[0] @ coefficients).to_numpy().reshape(len(test), -1)
    return worths / worths.sum(axis=1, keepdims=True)


def our_chances(model, train, test, history=True):
    model.fit(train.X, train.Y, groups=train.groups, offer=train.offer, history=history)
    return model.predict_first(test.X, test.offer)


if __name__ == "__main__":
    for name, options in STUDIES.items():
        data = read(Path(os.environ["SGPNN_DATA"], "choice", f"{name}.csv"), scores="choice", **options)
        ids = pd.factorize(data.groups)[0]
        folds = np.random.default_rng(0).permutation(ids.max() + 1)[ids] % FOLDS
        losses = {"xlogit": [], "plackett-luce": [], "sgpnn-plus": []}
        for fold in range(FOLDS):
            train, test = data.take(np.flatnonzero(folds != fold)), data.take(np.flatnonzero(folds == fold))
            found = [xlogit_chances(train, test)]
            found += [our_chances(model, train, test) for model in (PlackettLuce(), SGPNNPlus(random_state=0))]
            for own, chances in zip(losses.values(), found, strict=True):
                own.extend(-np.log(chances[test.ranks == 1]))
        print(name, "log-loss:", ", ".join(f"{method} {np.mean(own):.4f}" for method, own in losses.items()))

        # Both start from the table of lines, so each has to encode its categories.
        _, theirs = timed(lambda data=data: xlogit_fit(*conditional_logit(data), data.lines))
        _, ours = timed(lambda data=data: PlackettLuce().fit(data.X, data.ranks, offer=data.offer, history=False))
        gap = np.abs(xlogit_chances(data, data) - our_chances(PlackettLuce(), data, data, history=False)).max()
        print(f"  plackett-luce {ours:.3f} s, {theirs / ours:.1f} times as fast as xlogit; chances within {gap:.0e}")
        start = time.process_time()
        SGPNNPlus(random_state=0).fit(data.X, data.Y, groups=data.groups, offer=data.offer)
        print(f"  sgpnn-plus, with all that history needs: {time.process_time() - start:.2f} s")
