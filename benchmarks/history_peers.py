"""The peers of `history.py`. Each returns the held-out tasks' chances, and the CPU seconds of its fit."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from history_studies import tasks_of
from scipy.special import softmax

_BAYESM = """
suppressMessages(library(bayesm))
arguments <- commandArgs(TRUE)
alternatives <- as.integer(arguments[2])
draws <- as.integer(arguments[3])
lines <- read.csv(file.path(arguments[1], "lines.csv"))
people <- lapply(split(lines, lines$person), function(own)
  list(y = own$best[seq(1, nrow(own), alternatives)], X = as.matrix(own[, -(1:2)])))
set.seed(0)
seconds <- system.time(capture.output(fit <- rhierMnlRwMixture(
  Data = list(p = alternatives, lgtdata = unname(people)), Prior = list(ncomp = 1),
  Mcmc = list(R = draws, keep = draws / 1000, nprint = 0))))
writeBin(as.vector(fit$betadraw[, , 501:1000]), file.path(arguments[1], "draws.bin"))
cat(seconds[["user.self"]] + seconds[["sys.self"]])
"""
_KEPT_DRAWS = 500  # the second half of the chain, thinned
_XLOGIT_DRAWS = 600


def bayesm_draws(study, lines, draws):
    """Hierarchical Bayes with one component and the default priors: draws × attributes × people, and the seconds."""
    people, design, best = tasks_of(study, lines[~lines["held_out"]])
    alternatives, attributes = design.shape[1:]
    table = pd.DataFrame(design.reshape(-1, attributes)).add_prefix("x")
    table.insert(0, "best", best.repeat(alternatives) + 1)
    table.insert(0, "person", people.repeat(alternatives))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.to_csv(folder / "lines.csv", index=False)
        (folder / "fit.R").write_text(_BAYESM)
        command = ["Rscript", folder / "fit.R", folder, str(alternatives), str(draws)]
        seconds = float(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
        return np.fromfile(folder / "draws.bin").reshape(_KEPT_DRAWS, attributes, -1), seconds


def bayesm(study, lines, draws):
    coefficients, seconds = bayesm_draws(study, lines, draws)
    new_people, new_design, _ = tasks_of(study, lines[lines["held_out"]])
    theirs = coefficients[:, :, np.searchsorted(np.unique(lines[study.person]), new_people)]
    return softmax(np.einsum("tak,dkt->dta", new_design, theirs), axis=2).mean(axis=0), seconds


def xlogit(study, lines):
    """A mixed logit with independent normal coefficients. A person's draws are weighted by their known choices."""
    from xlogit import MixedLogit

    people, design, best = tasks_of(study, lines[~lines["held_out"]])
    order = np.argsort(people, kind="stable")
    people, design, best = people[order], design[order], best[order]
    tasks, alternatives, attributes = design.shape
    names = [f"x{i}" for i in range(attributes)]
    start, model = time.process_time(), MixedLogit()
    model.fit(
        X=design.reshape(-1, attributes),
        y=np.eye(alternatives)[best].ravel(),
        varnames=names,
        alts=np.tile(np.arange(alternatives), tasks),
        ids=np.arange(tasks).repeat(alternatives),
        panels=people.repeat(alternatives),
        randvars=dict.fromkeys(names, "n"),
        n_draws=_XLOGIT_DRAWS,
        skip_std_errs=True,
        verbose=0,
    )
    seconds = time.process_time() - start
    means, deviations = model.coeff_.reshape(2, attributes)
    coefficients = means + deviations * np.random.default_rng(0).standard_normal((20_000, attributes))
    new_people, new_design, _ = tasks_of(study, lines[lines["held_out"]])
    chances = np.empty(new_design.shape[:2])
    for person in np.unique(new_people):
        own, new = people == person, new_people == person
        fits = softmax(design[own] @ coefficients.T, axis=1)[np.arange(own.sum()), best[own]]
        chances[new] = softmax(new_design[new] @ coefficients.T, axis=1) @ softmax(np.log(fits).sum(axis=0))
    return chances, seconds
