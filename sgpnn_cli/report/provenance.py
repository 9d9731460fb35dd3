"""How far a run can be trusted: what it lacks, and how to make it again."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.document import Block, Command, Items, Paragraph, SectionHeading
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.parameters import fixed_note
from sgpnn_cli.report.targets import Target, base_name, targets_of

_PAPER_RHO_NOTE = (
    "paper_rho is no measure of accuracy: it counts an unranked label as a 0 to predict, and rewards outputs near the "
    "middle rank, so a constant can score high. It scores every test row, and not only those under Rows."
)
_MOST_CAUSES = 12


def flags(run: Run) -> dict[str, str]:
    """The warnings that every format must carry."""
    found = {}
    if run.record.get("is_reference"):  # set by `locate.read_run`
        found["reference"] = "Reference run: these figures come with the package, and are not from a run of yours."
    if run.record["quick"]:
        found["quick"] = "Quick run: few epochs and one repeat. These figures are a smoke test, not results."
    lacks = [f"no results for {listed(list(run.record['absent']), most=3)}"] if run.record["absent"] else []
    if failed := len(run.failures.drop_duplicates(["dataset", "method", "repeat", "fold"])):
        lacks.append(counted(failed, "failed split"))
    # As after the file was cut short.
    if lost := sum(max(0, t.planned(m) - t.finished(m) - t.failed[m]) for t in targets_of(run) for m in t.methods):
        lacks.append(f"scores.csv lacks {counted(lost, 'planned row')}")
    if lacks or not run.record["complete"]:
        found["incomplete"] = f"Incomplete run: {'; '.join(lacks) or 'some planned results are missing'}."
    return found


def remarks(targets: Sequence[Target]) -> list[str]:
    """What must be known to read the scores rightly, wherever they are shown."""
    datasets = grouped((remark, base_name(t.dataset, t.about)) for t in targets for remark in t.remarks)
    texts = [f"{listed(names, most=3)}: {remark}" for remark, names in datasets.items()]
    if any("paper_rho" in target.metrics for target in targets):
        texts.append(_PAPER_RHO_NOTE)
    return texts + fixed_note(targets)


def gaps(run: Run, targets: Sequence[Target]) -> list[Block]:
    """Absent datasets, failures, and the default methods that could not take the data."""
    items = [f"Dataset {name} has no results: {reason}" for name, reason in run.record["absent"].items()]
    items += failures(run) + skipped_candidates(run) + left_out(run.record.get("left_out", {}))
    if unscored := [target.name for target in targets if not target.headline]:
        items.append(f"None of the spec's metrics applies to {listed(unscored)}.")
    if any(target.leave_one_out and "amae" in target.metrics for target in targets):
        items.append("A leave-one-out split of one row holds one level, so amae equals mae there.")
    return [SectionHeading("Gaps and limits"), Items(items)] if items else []


def failures(run: Run) -> list[str]:
    """A sentence for each cause for which a method lacks splits. Those that --fail-fast did not run come last."""
    ordered = run.failures.sort_values("cause", key=lambda causes: causes == "not run", kind="stable")
    return _by_cause(ordered, "Method {method} failed on {where}: {cause}", "failures.csv")


def skipped_candidates(run: Run) -> list[str]:
    """A sentence for each cause for which a search passed over a candidate."""
    sentence = "On {where}, the search for {method} skipped a candidate that failed {cause}"
    return _by_cause(run.search[run.search["cause"] != ""], sentence, "search.csv")


def _by_cause(failed: pd.DataFrame, sentence: str, file: str) -> list[str]:
    """The `sentence` for each method and cause, with the datasets and splits that it hit."""
    splits = failed.drop_duplicates(["method", "cause", "dataset", "repeat", "fold"])
    items = []
    for (method, cause), datasets in splits.groupby(["method", "cause"], sort=False)["dataset"]:
        where = listed([f"{name} ({counted(count, 'split')})" for name, count in Counter(datasets).items()])
        items.append(sentence.format(method=method, where=where, cause=cause))
    return items if len(items) <= _MOST_CAUSES else [*items[:_MOST_CAUSES], f"{file} has more causes."]


def left_out(reasons: Mapping[str, Mapping[str, str]]) -> list[str]:
    """Sentences from `reasons`, which says for each dataset why default methods cannot take it."""
    methods = grouped(((dataset, why), method) for dataset in reasons for method, why in reasons[dataset].items())
    datasets = grouped(((listed(names), why), dataset) for (dataset, why), names in methods.items())
    return [f"On {listed(where)}, the run leaves out {names}. {why}" for (names, why), where in datasets.items()]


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
    datasets = grouped((_how_split(about), base_name(name, about)) for name, about in run.record["datasets"].items())
    if not datasets:
        return []
    usual, *others = sorted(datasets, key=lambda how: -len(datasets[how]))
    parts = [usual, *(f"on {listed(datasets[how])}, {how}" for how in others)]
    return [Paragraph(f"Evaluation: {'; '.join(parts)}. Seed {run.record['seed']}.")]


def rerun(run: Run) -> list[Block]:
    """The command and the versions behind a run."""
    versions = ", ".join(f"{package} {version}" for package, version in run.record["versions"].items())
    blocks: list[Block] = [SectionHeading("How to rerun")]
    if run.record["command"]:  # a run from Python has none
        blocks.append(Command(run.record["command"]))
    made = f"Made with {versions or 'unknown versions'}. run.json holds the resolved spec and the data hashes."
    return [*blocks, Paragraph(made)]
