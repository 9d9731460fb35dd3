"""The parameters behind a run's scores: those that the spec fixed, and those that the search chose."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sgpnn_cli.errors import listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import Block, ReportTable, SectionHeading, cells, labels
from sgpnn_cli.report.targets import Target, base_name, fixed_parameters

TALLY_NOTE = "Where splits chose differently, the number of splits follows each value in brackets."


def parameters_text(parameters: dict[str, Any]) -> str:
    """Such as `fast=true, hidden=50`."""
    values = {name: value if isinstance(value, str) else json.dumps(value) for name, value in parameters.items()}
    return ", ".join(f"{name}={value}" for name, value in values.items())


def fixed_note(targets: Sequence[Target]) -> str:
    """A sentence that names each method's fixed parameters. Empty if all methods ran with their defaults."""
    settings: dict[str, list[dict[str, Any]]] = {}
    for target in targets:
        for method in filter(target.planned, target.methods):
            settings.setdefault(method, []).append(target.parameters[method])
    methods_by_text: dict[str, list[str]] = {}
    for method, (first, *others) in settings.items():
        common = {name: value for name, value in first.items() if all(other.get(name) == value for other in others)}
        text = parameters_text(common)
        if any(setting != common for setting in (first, *others)):
            text = f"{text} and others by dataset" if text else "by dataset"
        if text:
            methods_by_text.setdefault(text, []).append(method)
    parts = [f"{text} for {listed(methods)}" for text, methods in methods_by_text.items()]
    return f"Fixed parameters: {'; '.join(parts)}." if parts else ""


def choices(run: Run) -> dict[tuple[str, str, str], dict[str, str]]:
    """By dataset, subgroup (empty for a model of several) and method: how often each parameter took each value."""
    chosen = run.search.loc[run.search["chosen"] == 1, ["dataset", "subgroup", "method", "parameter", "value"]]
    tallies: dict[tuple[str, str, str], dict[str, Counter[str]]] = {}
    for dataset, subgroup, method, parameter, value in chosen.to_numpy().tolist():
        shown = "2n" if (parameter, value) == ("boundary", "null") else value
        tallies.setdefault((dataset, subgroup, method), {}).setdefault(parameter, Counter())[shown] += 1
    return {key: {name: _tally(values) for name, values in found.items()} for key, found in tallies.items()}


def _tally(values: Counter[str]) -> str:
    if len(values) == 1:
        return next(iter(values))
    return ", ".join(f"{value} ({count})" for value, count in values.most_common())


def usual_parameters(run: Run, dataset: str, method: str) -> dict[str, Any]:
    """A method's parameters in the spec, with each searched one at the value that most splits of the dataset chose."""
    parameters = fixed_parameters(run, base_name(dataset, run.record["datasets"][dataset]), method)
    search = run.search[(run.search["dataset"] == dataset) & (run.search["method"] == method)]
    for name, values in search[search["chosen"] == 1].groupby("parameter")["value"]:
        text = values.mode().iloc[0]
        try:
            parameters[str(name)] = json.loads(text)
        except ValueError:  # a word, which search.csv holds without quotes
            parameters[str(name)] = text
    return parameters


def by_metric(run: Run, method: str) -> str:
    """Such as `, by tau`: what the method's search optimised. A folder before format 3 does not say."""
    search = run.search[(run.search["method"] == method) & (run.search["metric"] != "")]
    places = (search["dataset"] + " / " + search["subgroup"]).str.removesuffix(" / ")
    where = {metric: list(names.unique()) for metric, names in places.groupby(search["metric"])}
    if not where:
        return ""
    usual, *others = sorted(where, key=lambda metric: -len(where[metric]))
    return f", by {usual}" + "".join(f", and by {metric} on {listed(where[metric], most=3)}" for metric in others)


def chosen_tables(run: Run) -> list[Block]:
    """A table for each method that searched."""
    found, tables = choices(run), []
    for method in run.record["methods"]:
        by_row = {}
        for dataset, about in run.record["datasets"].items():
            for subgroup in ["", *(group["name"] for group in about["subgroups"])]:
                name = f"{dataset} / {subgroup}" if subgroup and len(about["subgroups"]) > 1 else dataset
                if (dataset, subgroup, method) in found:
                    by_row[name] = found[dataset, subgroup, method]
        searched = list(dict.fromkeys(parameter for chosen in by_row.values() for parameter in chosen))
        rows = [cells(name, *(chosen.get(parameter, "") for parameter in searched)) for name, chosen in by_row.items()]
        if rows:
            caption = f"Chosen for {method}{by_metric(run, method)}"
            tables.append(ReportTable(caption, labels("Dataset", *searched), rows, name=f"chosen-{method}"))
    if not tables:
        return []
    return [SectionHeading("Hyperparameters"), *tables[:-1], replace(tables[-1], notes=[TALLY_NOTE])]
