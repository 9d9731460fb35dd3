"""The parameters behind a run's scores: those that the spec fixed, and those that the search chose."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from sgpnn_cli.errors import listed
from sgpnn_cli.experiment.results import Run, value_text
from sgpnn_cli.report.document import DATASET, Block, ReportColumn, SectionHeading, tabulate
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.targets import Target, fixed_parameters

TALLY_NOTE = "Where splits chose differently, the number of splits follows each value in brackets."


def parameters_text(parameters: dict[str, Any]) -> str:
    """Such as `fast=true, hidden=50`."""
    return ", ".join(f"{name}={value_text(value)}" for name, value in parameters.items())


def fixed_note(targets: Sequence[Target]) -> list[str]:
    """A sentence that names each method's fixed parameters, unless all methods ran with their defaults."""
    having = grouped((method, target) for target in targets for method in target.methods)
    alike = grouped((_common_text([t.parameters[method] for t in having[method]]), method) for method in having)
    parts = [f"{text} for {listed(methods)}" for text, methods in alike.items() if text]
    return [f"Fixed parameters: {'; '.join(parts)}."] if parts else []


def _common_text(settings: Sequence[dict[str, Any]]) -> str:
    """The parameters that a method has on every dataset, and whether it has others."""
    common = {name: value for name, value in settings[0].items() if all(s.get(name) == value for s in settings)}
    if all(setting == common for setting in settings):
        return parameters_text(common)
    return f"{parameters_text(common)} (others differ by dataset)" if common else "different ones by dataset"


def chosen(run: Run, method: str) -> pd.DataFrame:
    """The lines of search.csv that the method's searches chose."""
    return run.search[(run.search["method"] == method) & (run.search["chosen"] == 1)]


def tallies(choices: pd.DataFrame) -> dict[str, str]:
    """For each parameter, how often it took each value, such as `10 (3), 20 (2)`."""
    found = {}
    for parameter, values in choices.groupby("parameter", sort=False)["value"]:
        counts = Counter(values.replace("null", "2n") if parameter == "boundary" else values).most_common()
        found[parameter] = counts[0][0] if len(counts) == 1 else ", ".join(f"{value} ({n})" for value, n in counts)
    return found


def by_metric(choices: pd.DataFrame) -> str:
    """Such as `, by tau`: what the searches optimised. A folder before format 3 does not say."""
    metrics = " or ".join(filter(None, choices["metric"].value_counts().index))
    return metrics and f", by {metrics}"


def usual_parameters(run: Run, dataset: str, method: str) -> dict[str, Any]:
    """A method's parameters in the spec, with each searched one at the value that most splits of the dataset chose."""
    parameters, choices = fixed_parameters(run, dataset, method), chosen(run, method)
    for name, values in choices[choices["dataset"] == dataset].groupby("parameter")["value"]:
        parameters[name] = values.mode().iloc[0]
        with suppress(ValueError):  # search.csv holds a word without quotes
            parameters[name] = json.loads(parameters[name])
    return parameters


def chosen_tables(run: Run, targets: Sequence[Target]) -> list[Block]:
    """A table for each method that searched."""
    names = {}
    for target in targets:
        names[target.dataset, ""] = target.dataset  # search.csv gives no subgroup for a model of several
        names[target.dataset, target.subgroup] = target.name
    tables = []
    for method in run.record["methods"]:
        choices = chosen(run, method)
        found = {key: tallies(of_model) for key, of_model in choices.groupby(["dataset", "subgroup"])}
        lines = [
            {DATASET: name} | {ReportColumn(parameter, numeric=False): text for parameter, text in found[key].items()}
            for key, name in names.items()
            if key in found
        ]
        if lines:
            tables.append(tabulate(f"Chosen for {method}{by_metric(choices)}", lines, name=f"chosen-{method}"))
    return [SectionHeading("Hyperparameters"), *tables[:-1], replace(tables[-1], notes=[TALLY_NOTE])] if tables else []
