"""The part of a report that compares methods: mean ranks, and tests across and within datasets."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from math import comb, isnan

import numpy as np
import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.comparison import MethodComparison, shared_splits
from sgpnn_cli.report.document import (
    Block,
    Cell,
    Download,
    Paragraph,
    Picture,
    ReportColumn,
    ReportTable,
    SectionHeading,
    cells,
    decimal,
    labels,
    p_text,
    places_for_all,
    signed,
    slug,
)
from sgpnn_cli.report.figures.methods import critical_difference, score_against_time, scores_by_split
from sgpnn_cli.report.scores import MOST_ACROSS
from sgpnn_cli.report.statistics import ALPHA, MIN_SOURCES, MIN_SPLITS, Tests, can_reach_alpha, friedman
from sgpnn_cli.report.targets import Target

_NO_TEST = "(no test)"
_MOST_PANELS = 12
_SMALL_MATRIX = 4  # methods
_NAMED_COLUMNS = 7  # with more methods, a matrix fits the page only with numbers for headings


def main_picture(analysis: Analysis) -> list[Block]:
    """The critical-difference diagram where there are sources enough for its tests, and else the scores themselves."""
    if not analysis.leading:
        return []
    if analysis.leading[0].can_separate_pairs:
        return list(_diagram(analysis, analysis.leading[0]))
    shown = analysis.fair[:_MOST_PANELS]
    caption = "Test scores" if len(shown) == len(analysis.fair) else f"Test scores on the first {len(shown)} subgroups"
    caption += ". Dots: the means, the best in blue."
    if not all(target.leave_one_out for target in shown):
        caption += " Strokes: single splits."
    if any(target.leave_one_out for target in shown):
        caption += " Lines: ± one standard error."
    return [Picture(caption, partial(scores_by_split, shown), "scores-by-split")]


def significance(analysis: Analysis, shown: Sequence[Block] = ()) -> list[Block]:
    """Ranks and tests across datasets, then tests within each. Pictures that are `shown` already are left out."""
    run, targets = analysis.run, analysis.targets
    blocks: list[Block] = [SectionHeading("Across datasets")]
    outside = [f"{name} (no results)" for name in run.record["absent"]]
    outside += [f"{target.dataset} (leaks)" for target in targets if target.leaks]
    outside += [f"{target.name} (no metric applies)" for target in targets if not target.headline]
    if outside:
        blocks.append(Paragraph(f"In no rank or test: {listed(list(dict.fromkeys(outside)))}."))
    names = {block.name for block in shown if isinstance(block, Picture)}
    for comparison in analysis.across:
        blocks += [_ranks(analysis, comparison), *_all_pairs(analysis, comparison)]
        pictures = [*_diagram(analysis, comparison), *_time_plot(analysis, comparison)]
        blocks += [picture for picture in pictures if picture.name not in names]
    if not analysis.across:
        blocks.append(Paragraph("There are no ranks: no two methods have scores on the same datasets and splits."))
    blocks += _within(analysis)
    if (p_values := analysis.p_values())["p"].notna().any():
        blocks.append(Download("All p-values, with and without correction", p_values, "p-values"))
    return blocks


def _scope(analysis: Analysis, comparison: MethodComparison) -> str:
    if analysis.varied or not comparison.condition.is_complete:
        return f", with {comparison.condition}"
    return ""


def _name(stem: str, analysis: Analysis, comparison: MethodComparison) -> str:
    """The parts of a run's first comparison have plain names. The others' names say how they differ."""
    words, condition = [stem], comparison.condition
    if comparison.metric != analysis.across[0].metric:
        words.append(comparison.metric)
    if analysis.varied:
        levels = {"missing": condition.missing * 100, "size": condition.train_size, "known": condition.known}
        words += [f"{name} {level:g}" for name, level in levels.items() if level]
        if condition.scarce:
            words.append("scarce")
    if comparison not in analysis.leading:
        words.append(f"{len(comparison.methods)} methods")
    return slug(" ".join(words))


def _ranks(analysis: Analysis, comparison: MethodComparison) -> ReportTable:
    metric, ranks, order = comparison.metric, comparison.ranks, comparison.order
    families = list(dict.fromkeys(target.about["family"] for target in comparison.targets))
    means = {f"Mean {metric}": comparison.scores()}
    if len(families) > 1:
        means |= {f"{family} ({len(comparison.scores(family))})": comparison.scores(family) for family in families}
    firsts = (ranks == ranks.min(axis=1, keepdims=True)).sum(axis=0)
    places = places_for_all(comparison.scores())
    rows = [
        cells(comparison.methods[i], f"{ranks[:, i].mean():.2f}", firsts[i])
        + cells(*(decimal(scores[:, i].mean(), places) for scores in means.values()))
        for i in order
    ]
    columns = [*labels("Method"), *map(ReportColumn, ["Mean rank", "Best on", *means])]
    data = {"method": comparison.methods, "mean_rank": ranks.mean(axis=0), "best_on": firsts}
    frame = pd.DataFrame(data | {metric: comparison.scores().mean(axis=0)}).iloc[order]
    notes = [*_basis(comparison), *_friedman(comparison)]
    if len(families) > 1:
        notes.insert(0, f"After the mean {metric} comes that of each family (its number of sources).")
    if (tests := comparison.tests) and (subject := analysis.subject) in tests.methods:
        frame["p_against"] = against = tests.against(subject)
        rows = [[*row, _p_cell(p)] for row, p in zip(rows, against, strict=True)]
        columns.append(ReportColumn(f"p against {subject}"))
        notes.append(_wilcoxon_note(comparison, len(order) - 1, "test"))
    caption = f"Mean ranks by {metric} over {counted(len(ranks), 'independent source')}{_scope(analysis, comparison)}"
    name = _name("ranks", analysis, comparison)
    only_repeats_scores = len(analysis.targets) == 1 and not _basis(comparison)
    return ReportTable(caption, columns, rows, notes=notes, name=name, data=frame, folded=only_repeats_scores)


def _basis(comparison: MethodComparison) -> list[str]:
    """Notes on everything that the ranks merge, borrow or leave out."""
    targets, methods, notes = comparison.targets, comparison.methods, []
    if len(comparison.ranks) < len(targets):
        notes.append("Subgroups and datasets that rest on one source are averaged, and count once.")
    for method in methods:
        if lenders := sorted({name for target in targets for name in target.borrowed.get(method, ())}):
            notes.append(f"{method} counts with its subgroups of {listed(lenders)}, on the same splits of each source.")
    if comparison.other_methods:
        notes.append(f"Without {listed(comparison.other_methods)}, for lack of scores on some datasets or splits.")
    if comparison.other_targets:
        names = listed([target.name for target in comparison.other_targets])
        notes.append(f"Without {names}, where these methods share no scored split.")
    fewer: dict[str, list[str]] = {}
    for target in targets:
        shared, some = shared_splits(target, methods).sum(), (target.layers["n_scored"] > 0).any(axis=0).sum()
        if shared < some:
            fewer.setdefault(f"{shared} of {some}", []).append(target.name)
    if fewer:
        counts = "; ".join(f"{count} on {listed(names)}" for count, names in fewer.items())
        notes.append(f"Only the splits that all these methods share are used: {counts}.")
    return notes


def _p_cell(p: float) -> Cell:
    return Cell() if isnan(p) else Cell(p_text(p), strong=p < ALPHA)


def _friedman(comparison: MethodComparison) -> list[str]:
    sources, count = comparison.ranks.shape
    if not comparison.testable:
        have = counted(sources, "independent source")
        return [f"Too few datasets for a test across them: {have}, and it takes {MIN_SOURCES}."]
    if count == 2:
        return []
    statistic, p = friedman(comparison.ranks)
    verdict = "The methods differ." if p < ALPHA else "No difference is shown, so no pair is tested."
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return [f"Friedman's test: χ²({count - 1}) = {statistic:.2f}, {shown}. {verdict}"]


def _wilcoxon_note(comparison: MethodComparison, count: int, noun: str) -> str:
    sources = len(comparison.ranks)
    note = f"p: Wilcoxon's signed-rank test, Holm-corrected for {counted(count, noun)}."
    if not can_reach_alpha(sources, count):
        return f"{note} Too few datasets for so many {noun}s: with {sources} sources, none can reach {ALPHA}."
    return f"{note} Bold: significant at {ALPHA}."


def _all_pairs(analysis: Analysis, comparison: MethodComparison) -> list[Block]:
    if not (tests := comparison.tests):
        return []
    names, count, p_values = tests.methods, len(tests.methods), tests.all_pairs()
    numbered = count > _NAMED_COLUMNS
    rows = [
        [Cell(f"({i + 1}) {names[i]}" if numbered else names[i])]
        + [_p_cell(p) if j < i else Cell() for j, p in enumerate(p_values[i, :-1])]
        for i in range(0 if numbered else 1, count)
    ]
    columns = [*labels("Method"), *(ReportColumn(f"({i + 1})" if numbered else names[i]) for i in range(count - 1))]
    caption = f"Tests of every pair of {count} methods{_scope(analysis, comparison)}"
    notes, name = [_wilcoxon_note(comparison, comb(count, 2), "pair")], _name("pairs", analysis, comparison)
    data = pd.DataFrame(p_values, pd.Index(names, name="method"), names).reset_index(allow_duplicates=True)
    return [ReportTable(caption, columns, rows, notes=notes, name=name, data=data, folded=count > _SMALL_MATRIX)]


def _diagram(analysis: Analysis, comparison: MethodComparison) -> list[Picture]:
    """Nothing where no test could succeed: its bars would then say nothing about the methods."""
    if not comparison.can_separate_pairs:
        return []
    caption = f"Critical-difference diagram of {len(comparison.methods)} methods{_scope(analysis, comparison)}. "
    caption += f"A bar joins methods that the tests of every pair do not tell apart at {ALPHA}."
    name = _name("critical-difference", analysis, comparison)
    return [Picture(caption, partial(critical_difference, comparison), name)]


def _time_plot(analysis: Analysis, comparison: MethodComparison) -> list[Picture]:
    if not len(analysis.run.timings) or comparison not in analysis.leading:
        return []
    caption = f"Mean {comparison.metric} against time{_scope(analysis, comparison)}. "
    caption += "Blue: the methods that no faster one beats."
    name = _name("score-against-time", analysis, comparison)
    return [Picture(caption, partial(score_against_time, analysis.run, comparison), name)]


def _difference(tests: Tests, method: str, other: str, p_values: np.ndarray) -> Cell:
    """`p_values` has one for each method against `other`."""
    if method not in tests.methods:
        return Cell()
    i = tests.methods.index(method)
    value, p = tests.differences[i, tests.methods.index(other)], p_values[i]
    if isnan(value):
        return Cell()
    return Cell(signed(value), _NO_TEST if isnan(p) else f"({p_text(p)})", strong=p < ALPHA)


def _most_shared_splits(target: Target, methods: Sequence[str]) -> int:
    """At most how many splits two methods share: those of the method with the second most."""
    return sorted(int(target.scored(method).sum()) for method in methods)[-2]


def _within(analysis: Analysis) -> list[Block]:
    targets, methods, subject = analysis.fair, analysis.tested, analysis.subject
    if not targets:
        return []
    heading = SectionHeading("Within each dataset")
    most = max(_most_shared_splits(target, methods) for target in targets)
    if most < MIN_SPLITS:
        have = counted(most, "shared split")
        return [heading, Paragraph(f"Too few repeats for a test within a dataset: {have}, and it takes {MIN_SPLITS}.")]
    if analysis.every_pair:
        pairs = [(later, earlier) for earlier, later in combinations(methods, 2)]
        across = [f"{method} − {other}" for method, other in pairs]
        caption, family = "Differences between methods (p-value)", "all pairs"
    else:
        across = [method for method in methods if method != subject]
        pairs = [(method, subject) for method in across]
        caption, family = f"Each method minus {subject} (p-value)", f"the tests against {subject}"
    grid = []
    for tests in analysis.within.values():
        p = dict(zip(tests.methods, tests.all_pairs(), strict=True))
        if not analysis.every_pair and subject in p:
            p[subject] = tests.against(subject)
        grid.append([_difference(tests, method, other, p[other]) if other in p else Cell() for method, other in pairs])
    names = [f"{t.name} ({t.headline})" if t.headline != targets[0].headline else t.name for t in targets]
    key = "Dataset"
    if len(across) > max(MOST_ACROSS, len(names)):
        key, names, across, grid = "Method", across, names, [list(line) for line in zip(*grid, strict=True)]
    notes = [
        f"Mean difference in {targets[0].headline} on the splits that the two share. Nadeau and Bengio's corrected "
        f"paired test, Holm-corrected for {family} within a dataset's subgroup. Bold: significant at {ALPHA}."
    ]
    if any(cell.detail == _NO_TEST for line in grid for cell in line):
        notes.append(f"No test: too few shared splits (it takes {MIN_SPLITS}), or the same difference on every one.")
    rows = [[Cell(name), *line] for name, line in zip(names, grid, strict=True)]
    return [
        heading,
        ReportTable(caption, [*labels(key), *map(ReportColumn, across)], rows, notes=notes, name="differences"),
    ]
