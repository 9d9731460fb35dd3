"""How far a run can be trusted: what it lacks, and how to make it again."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import SPLIT, Run
from sgpnn_cli.report.document import Block, Command, Items, Paragraph, SectionHeading
from sgpnn_cli.report.parameters import fixed_note
from sgpnn_cli.report.targets import Target, base_name

_PAPER_RHO_NOTE = (
    "paper_rho is no measure of accuracy: it counts an unranked label as a 0 to predict, and rewards outputs near the "
    "middle rank, so a constant can score high. It scores every test row, and not only those under Rows."
)
_MOST_CAUSES = 12
_LONGEST_CAUSE = 300


def flags(run: Run) -> dict[str, str]:
    """The warnings that every format must carry."""
    found = {}
    if run.record.get("is_reference"):  # set by `locate.read_run`
        found["reference"] = "Reference run: these figures come with the package, and are not from a run of yours."
    if run.record["quick"]:
        found["quick"] = "Quick run: few epochs and one repeat. These figures are a smoke test, not results."
    lacks = []
    if run.record["absent"]:
        lacks.append(f"{counted(len(run.record['absent']), 'dataset')} without results")
    if failed := len(run.failures[["dataset", "method", "repeat", "fold"]].drop_duplicates()):
        lacks.append(counted(failed, "failed split"))
    if lost := _lost_rows(run):
        lacks.append(f"scores.csv lacks {counted(lost, 'planned row')}")
    if lacks or not run.record["complete"]:
        found["incomplete"] = f"Incomplete run: {listed(lacks or ['some planned results are missing'])}."
    return found


def remarks(targets: Sequence[Target]) -> list[str]:
    """What must be known to read the scores rightly, wherever they are shown."""
    names_by_remark: dict[str, dict[str, None]] = {}
    for target in targets:
        for remark in target.remarks:
            names_by_remark.setdefault(remark, {})[base_name(target.dataset, target.about)] = None
    texts = [f"{listed(list(names), most=3)}: {remark}" for remark, names in names_by_remark.items()]
    if any("paper_rho" in target.metrics for target in targets):
        texts.append(_PAPER_RHO_NOTE)
    if fixed := fixed_note(targets):
        texts.append(fixed)
    return texts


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
    items += _by_cause(run.failures, "Method {method} failed on {where}: {cause}", "failures.csv")
    items += skipped_candidates(run)
    items += _left_out(run)
    items += _limits(run)
    if unscored := [target.name for target in targets if not target.headline]:
        items.append(f"None of the spec's metrics applies to {listed(unscored)}.")
    if any(target.leave_one_out and "amae" in target.metrics for target in targets):
        items.append("A leave-one-out split of one row holds one level, so amae equals mae there.")
    return [SectionHeading("Gaps and limits"), Items(items)] if items else []


def skipped_candidates(run: Run) -> list[str]:
    """A sentence for each cause for which a search passed over a candidate."""
    sentence = "On {where}, the search for {method} skipped a candidate that failed {cause}"
    return _by_cause(run.search[run.search["cause"] != ""], sentence, "search.csv")


def _by_cause(failures: pd.DataFrame, sentence: str, file: str) -> list[str]:
    """The `sentence` for each method and cause, with the datasets and splits that it hit."""
    splits = failures[["method", "cause", "dataset", "repeat", "fold"]].drop_duplicates()
    causes: dict[tuple[str, str], Counter[str]] = {}
    for method, cause, dataset, *_ in splits.to_numpy().tolist():
        causes.setdefault((method, str(cause)), Counter())[dataset] += 1
    items = []
    for (method, cause), datasets in list(causes.items())[:_MOST_CAUSES]:
        where = listed([f"{name} ({counted(count, 'split')})" for name, count in datasets.items()])
        if len(cause) > _LONGEST_CAUSE:
            cause = f"{cause[:_LONGEST_CAUSE]}…"
        items.append(sentence.format(method=method, where=where, cause=cause))
    if len(causes) > _MOST_CAUSES:
        items.append(f"{file} has {counted(len(causes) - _MOST_CAUSES, 'more cause')}.")
    return items


def _left_out(run: Run) -> list[str]:
    """A sentence for each reason why methods could not run on some datasets."""
    found: dict[tuple[str, tuple[str, ...]], dict[str, None]] = {}
    for dataset, reasons in run.record.get("left_out", {}).items():
        about = run.record["datasets"].get(dataset)
        for reason in dict.fromkeys(reasons.values()):
            methods = tuple(method for method in reasons if reasons[method] == reason)
            found.setdefault((reason, methods), {})[base_name(dataset, about) if about else dataset] = None
    return [
        f"{listed(methods)} {'was' if len(methods) == 1 else 'were'} left out on {listed(list(datasets))}: {reason}"
        for (reason, methods), datasets in found.items()
    ]


def _limits(run: Run) -> list[str]:
    """Sentences on the methods that the spec runs on fewer datasets or splits than the others."""
    plans = {base_name(name, about): about["methods"] for name, about in run.record["datasets"].items()}
    datasets, reasons = run.record["datasets"], run.record.get("left_out", {})
    left_out = {base_name(name, about): reasons.get(name, ()) for name, about in datasets.items()}
    methods_by_limit: dict[str, list[str]] = {}
    for method in run.record["methods"]:
        on = [name for name, plan in plans.items() if plan.get(method)]
        off = [name for name in plans if name not in on and method not in left_out[name]]
        limits = []
        if 0 < len(on) < len(off):
            limits.append(f"only on {listed(on)}")
        elif off:
            limits.append(f"on all but {listed(off)}")
        fewer: dict[str, list[str]] = {}
        for name in on:
            if plans[name][method] < (most := max(plans[name].values())):
                fewer.setdefault(f"{plans[name][method]} of {most}", []).append(name)
        limits += [f"on only the first {count} splits of {listed(names)}" for count, names in fewer.items()]
        if limits:
            methods_by_limit.setdefault(", and ".join(limits), []).append(method)
    return [f"As the spec says, {listed(methods)} ran {limit}." for limit, methods in methods_by_limit.items()]


def _how_split(about: dict[str, Any]) -> str:
    evaluation = about["evaluation"]
    folds = evaluation.get("folds")
    if column := evaluation.get("later_in"):
        tested = f"each of the last {counted(folds, 'period')}" if folds else f"the last {evaluation['test_size']:.0%}"
        text = f"predicting {tested} in {column} from the rows before"
    elif folds:
        text = "leave-one-out" if folds == "loo" else f"{folds}-fold cross-validation"
        if evaluation.get("given"):
            text += " on the data's own folds"
    else:
        text = f"a random split with {evaluation['test_size'] * 100:g}% for testing"
    if about.get("weighted"):
        text += ", with weighted rows"
    if scarce := about.get("scarce"):
        text += f", where only {counted(scarce['rows'], 'training row')} answer {scarce['subgroup']}"
    return f"{counted(evaluation['repeats'], 'repeat')} of {text}"


def protocol(run: Run) -> list[Block]:
    """One sentence on how the data were split."""
    datasets: dict[str, dict[str, None]] = {}
    for name, about in run.record["datasets"].items():
        datasets.setdefault(_how_split(about), {})[base_name(name, about)] = None
    if not datasets:
        return []
    usual, *others = sorted(datasets, key=lambda how: -len(datasets[how]))
    parts = [usual, *(f"on {listed(list(datasets[how]))}, {how}" for how in others)]
    return [Paragraph(f"Evaluation: {'; '.join(parts)}. Seed {run.record['seed']}.")]


def rerun(run: Run) -> list[Block]:
    """The command and the versions behind a run."""
    versions = ", ".join(f"{package} {version}" for package, version in run.record["versions"].items())
    blocks: list[Block] = [SectionHeading("How to rerun")]
    if run.record["command"]:  # a run from Python has none
        blocks.append(Command(run.record["command"]))
    made = f"Made with {versions or 'unknown versions'}. run.json holds the resolved spec and the data hashes."
    return [*blocks, Paragraph(made)]
