"""How far a run can be trusted: what it lacks, and how to make it again."""

from collections import Counter
from collections.abc import Sequence

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import SPLIT, Run
from sgpnn_cli.report.document import Block, Command, Heading, Items, Paragraph
from sgpnn_cli.report.targets import Target, base_name

_MOST_CAUSES = 12
_LONGEST_CAUSE = 300


def flags(run: Run) -> dict[str, str]:
    """The warnings that every format must carry."""
    found = {}
    if run.record["quick"]:
        found["quick"] = "Quick run: few epochs and one repeat. These figures are a smoke test, not results."
    lacks = [f"{counted(len(run.record['absent']), 'dataset')} without results"] * bool(run.record["absent"])
    failed = len(run.failures[["dataset", "method", "repeat", "fold"]].drop_duplicates())
    lacks += [counted(failed, "failed split")] * bool(failed)
    if lost := _lost_rows(run):
        lacks.append(f"scores.csv lacks {counted(lost, 'planned row')}")
    if lacks or not run.record["complete"]:
        found["incomplete"] = f"Incomplete run: {listed(lacks or ['some planned results are missing'])}."
    return found


def _lost_rows(run: Run) -> int:
    """The planned results that are neither among the scores nor among the failures, as after a file was cut short."""
    scores = Counter(map(tuple, run.scores.drop_duplicates(SPLIT)[["dataset", "subgroup", "method"]].to_numpy()))
    failures = run.failures.drop_duplicates(["dataset", "method", "repeat", "fold"])
    failed = Counter(map(tuple, failures[["dataset", "method"]].to_numpy()))
    return sum(
        max(0, planned - scores[name, group["name"], method] - failed[name, method])
        for name, about in run.record["datasets"].items()
        for method, planned in about["methods"].items()
        for group in about["subgroups"]
    )


def absent(run: Run) -> list[str]:
    """A sentence for each dataset that has no results."""
    return [f"Dataset {name} has no results: {reason}" for name, reason in run.record["absent"].items()]


def gaps(run: Run, targets: Sequence[Target]) -> list[Block]:
    """Absent datasets, failures, and the methods that the spec runs on only a part of the data."""
    items = absent(run)
    failures = run.failures[["method", "cause", "dataset", "repeat", "fold"]].drop_duplicates()
    causes: dict[tuple[str, str], Counter[str]] = {}
    for method, cause, dataset, *_ in failures.to_numpy().tolist():
        causes.setdefault((method, str(cause)), Counter())[dataset] += 1
    for (method, cause), datasets in list(causes.items())[:_MOST_CAUSES]:
        where = listed([f"{name} ({counted(count, 'split')})" for name, count in datasets.items()])
        items.append(
            f"Method {method} failed on {where}: {cause[:_LONGEST_CAUSE]}{'…' * (len(cause) > _LONGEST_CAUSE)}"
        )
    if len(causes) > _MOST_CAUSES:
        items.append(f"failures.csv has {counted(len(causes) - _MOST_CAUSES, 'more cause')}.")
    reasons: dict[tuple[str, str], list[str]] = {}
    for dataset, methods in run.record.get("left_out", {}).items():
        for method, reason in methods.items():
            reasons.setdefault((method, reason), []).append(dataset)
    items += [f"Method {method} was left out on {listed(names)}: {why}" for (method, why), names in reasons.items()]
    items += _limits(run)
    if unscored := [target.name for target in targets if not target.headline]:
        items.append(f"None of the spec's metrics applies to {listed(unscored)}.")
    if any(target.leave_one_out and "amae" in target.metrics for target in targets):
        items.append("A leave-one-out split of one row holds one level, so amae equals mae there.")
    return [Heading("Gaps and limits"), Items(items)] if items else []


def _limits(run: Run) -> list[str]:
    plans = {base_name(name, about): about["methods"] for name, about in run.record["datasets"].items()}
    datasets, reasons = run.record["datasets"], run.record.get("left_out", {})
    left_out = {base_name(name, about): reasons.get(name, ()) for name, about in datasets.items()}
    methods_by_limit: dict[str, list[str]] = {}
    for method in run.record["methods"]:
        on = [name for name, plan in plans.items() if plan.get(method)]
        off = [name for name in plans if name not in on and method not in left_out[name]]
        limits = [f"only on {listed(on)}" if 0 < len(on) < len(off) else f"on all but {listed(off)}"] if off else []
        fewer: dict[str, list[str]] = {}
        for name in on:
            if plans[name][method] < (most := max(plans[name].values())):
                fewer.setdefault(f"{plans[name][method]} of {most}", []).append(name)
        limits += [f"on only the first {count} splits of {listed(names)}" for count, names in fewer.items()]
        if limits:
            methods_by_limit.setdefault(", and ".join(limits), []).append(method)
    return [f"As the spec says, {listed(methods)} ran {limit}." for limit, methods in methods_by_limit.items()]


def protocol(run: Run) -> list[Block]:
    """One sentence on how the data were split."""
    datasets: dict[str, dict[str, None]] = {}
    for name, about in run.record["datasets"].items():
        evaluation = about["evaluation"]
        if folds := evaluation.get("folds"):
            kind = "leave-one-out" if folds == "loo" else f"{folds}-fold cross-validation"
            kind += " on the data's own folds" * bool(evaluation.get("given"))
        else:
            kind = f"a random split with {evaluation['test_size'] * 100:g}% for testing"
        kind += ", with weighted rows" * bool(about.get("weighted"))
        datasets.setdefault(f"{counted(evaluation['repeats'], 'repeat')} of {kind}", {})[base_name(name, about)] = None
    usual, *others = sorted(datasets, key=lambda kind: -len(datasets[kind])) or [""]
    parts = [usual, *(f"on {listed(list(datasets[kind]))}, {kind}" for kind in others)] if usual else []
    return [Paragraph(f"Evaluation: {'; '.join(parts)}. Seed {run.record['seed']}.")] if parts else []


def rerun(run: Run) -> list[Block]:
    """The command and the versions behind a run."""
    versions = ", ".join(f"{package} {version}" for package, version in run.record["versions"].items())
    return [
        Heading("How to rerun"),
        *[Command(run.record["command"])] * bool(run.record["command"]),  # a run from Python has none
        Paragraph(f"Made with {versions or 'unknown versions'}. run.json holds the resolved spec and the data hashes."),
    ]
