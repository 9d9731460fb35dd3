"""The paper's printed figures, and what its tables share."""

from collections.abc import Iterable
from functools import cache
from math import nan
from statistics import fmean
from typing import Any

import yaml

from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.files import shipped
from sgpnn_cli.report.scores import summary_line
from sgpnn_cli.report.targets import Target

AUTHORS_TAU = (
    "What the authors' code calls tau is Spearman's rho: calcAvrTau in SGPN/SGPN.py of ayman-elgharabawy/PNN on GitHub "
    "calls spearmanr. So their figures for PNN and SGPNN are probably rho."
)


@cache
def printed(part: str) -> Any:
    """One part of the paper's figures. Numbers are text, as printed."""
    return yaml.safe_load(shipped("data/paper.yaml").read_bytes())[part]


def average(values: Iterable[float]) -> float:
    """The mean, or NaN of nothing."""
    return fmean(list(values) or [nan])


def lacking(run: Run, **wanted: Iterable[str]) -> str:
    """Such as `the datasets iris, wine`: what the run's spec lacks of the wanted datasets, methods or metrics."""
    known = run.record | {"datasets": [*run.record["datasets"], *run.record["absent"]]}
    for key, names in wanted.items():
        if absent := [name for name in names if name not in known[key]]:
            return f"the {key if len(absent) > 1 else key.removesuffix('s')} {listed(absent, most=5)}"
    return ""


def require(run: Run, what: str, **wanted: Iterable[str]) -> None:
    """Refuse a run of another spec. A dataset that `--only` left out, or that could not be had, is no reason."""
    if absent := lacking(run, **wanted):
        raise InputError(f"The run '{run.record['name']}' cannot fill {what}: its spec lacks {absent}.")


def mean_score(target: Target | None, method: str, metric: str) -> float:
    return target.score(method, metric)[0] if target else nan


def measured(target: Target | None, method: str, metrics: Iterable[str]) -> dict[str, Any]:
    """A method's line in a table's CSV."""
    results = summary_line(target, method, metrics) if target and target.finished(method) else {}
    return {"method": method, "leaks": 0} | results
