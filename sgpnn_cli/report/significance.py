"""The part of a report that compares methods: mean ranks, and tests across and within datasets."""

from functools import partial
from itertools import combinations, islice
from math import comb, isnan

import pandas as pd

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.comparison import MethodComparison
from sgpnn_cli.report.document import (
    DATASET,
    METHOD,
    Block,
    Cell,
    Download,
    Line,
    Paragraph,
    Picture,
    ReportTable,
    SectionHeading,
    decimal,
    p_text,
    places_for_all,
    signed,
    slug,
    tabulate,
)
from sgpnn_cli.report.figures.methods import critical_difference, score_against_time, scores_by_split
from sgpnn_cli.report.findings import sources_text
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.statistics import ALPHA, MIN_SOURCES, MIN_SPLITS, can_reach_alpha, friedman
from sgpnn_cli.report.targets import source_means

_NO_TEST = "(no test)"
_MOST_PANELS = 12
_SMALL_MATRIX = 4  # methods


def main_picture(analysis: Analysis) -> Picture:
    """The critical-difference diagram where there are sources enough for its tests, and else the scores themselves."""
    if analysis.across[0].can_separate_pairs:
        return _diagram(analysis, analysis.across[0])
    shown = list(islice(analysis.within, _MOST_PANELS))
    caption = (
        "Test scores" if len(shown) == len(analysis.within) else f"Test scores on the first {len(shown)} subgroups"
    )
    caption += ". Dots: the means, the best in blue. Strokes: single splits."
    if any(target.leave_one_out for target in shown):
        caption += " With leave-one-out, lines show ± one standard error instead."
    return Picture(caption, partial(scores_by_split, shown), "scores-by-split")


def significance(analysis: Analysis) -> list[Block]:
    """Ranks and tests across datasets, then tests within each."""
    blocks: list[Block] = [SectionHeading("Across datasets")]
    for comparison in analysis.across:
        blocks.append(_ranks(analysis, comparison))
        if comparison.tests:
            blocks.append(_all_pairs(analysis, comparison))
        if comparison.can_separate_pairs:  # otherwise its bars would say nothing about the methods
            blocks.append(_diagram(analysis, comparison))
        if comparison in analysis.leading and len(analysis.run.timings):
            caption = f"Mean {comparison.metric} against time{analysis.scope(comparison)}. "
            caption += "Blue: the methods that no faster one beats."
            draw = partial(score_against_time, analysis.run, comparison)
            blocks.append(Picture(caption, draw, _name("score-against-time", analysis, comparison)))
    if not analysis.across:
        blocks.append(Paragraph("There are no ranks: no two methods have scores on the same datasets and splits."))
    if analysis.within:
        blocks += [SectionHeading("Within each dataset"), _differences(analysis)]
    if (p_values := analysis.p_values())["p"].notna().any():
        blocks.append(Download("All p-values, with and without correction", p_values, "p-values"))
    return blocks


def difference_cell(difference: float, p: float) -> Cell:
    if isnan(difference):
        return Cell()
    return Cell(signed(difference), _NO_TEST if isnan(p) else f"({p_text(p)})", strong=p < ALPHA)


def _p_cell(p: float) -> Cell:
    return Cell(p_text(p), strong=p < ALPHA)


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
    metric, subject, standings = comparison.metric, analysis.subject, comparison.standings
    notes = [*_basis(comparison), *_friedman(comparison)]
    means = {f"Mean {metric}": comparison.scores}
    families = grouped((target.about["family"], target) for target in comparison.targets)
    if len(families) > 1:
        notes.insert(0, f"After the mean {metric} comes that of each family of datasets, with its number of sources.")
        for family, targets in families.items():
            scores = source_means(targets, comparison.methods, metric, shared=True)
            means[f"{family} ({len(scores)})"] = scores
    places = places_for_all(comparison.scores)
    lines = {
        method: {METHOD: method, "Mean rank": f"{rank:.2f}", "Best on": best_on}
        | {heading: decimal(scores[method].mean(), places) for heading, scores in means.items()}
        for method, rank, best_on, _ in standings.itertuples()
    }
    data = standings.rename(columns={"score": metric})
    if against := {other: test.p_against for (method, other), test in comparison.tests.items() if method == subject}:
        for other, p in against.items():
            lines[other][f"p against {subject}"] = _p_cell(p)
        data["p_against"] = pd.Series(against)
        notes.append(_wilcoxon_note(comparison, len(against)))
    return tabulate(
        f"Mean ranks by {metric} {sources_text(comparison.targets)}{analysis.scope(comparison)}",
        list(lines.values()),
        notes=notes,
        name=_name("ranks", analysis, comparison),
        data=data.reset_index(names="method"),
        folded=len(analysis.targets) == 1 and not _basis(comparison),  # it only repeats the scores
    )


def _basis(comparison: MethodComparison) -> list[str]:
    """Notes on everything that the ranks merge, borrow or leave out."""
    targets, notes = comparison.targets, []
    if len(comparison.scores) < len(targets):
        notes.append("Subgroups and datasets that rest on one source are averaged, and count once.")
    lenders = grouped((method, name) for t in targets for method, names in t.borrowed.items() for name in names)
    for method, names in lenders.items():
        notes.append(
            f"Where {method} did not run alone on a dataset, its score on that part of {listed(names)} counts."
        )
    if comparison.left_out:
        notes.append(f"For lack of scores on some datasets or splits, this leaves out {listed(comparison.left_out)}.")
    fewer = []
    for target in targets:
        shared = target.shared_splits(comparison.methods).sum()
        if shared < (most := max(target.scored(method).sum() for method in target.methods)):
            fewer.append(f"{shared} of {most} on {target.name}")
    if fewer:
        notes.append(f"Only the splits that all these methods share are used: {listed(fewer)}.")
    return notes


def _friedman(comparison: MethodComparison) -> list[str]:
    sources, count = comparison.scores.shape
    if sources < MIN_SOURCES:
        return [f"Too few datasets for a test across them, which needs {MIN_SOURCES} independent sources."]
    if count == 2:
        return []
    statistic, p = friedman(comparison.scores.to_numpy())
    verdict = "The methods differ." if p < ALPHA else "No difference is shown, so no pair is tested."
    return [f"Friedman's test gives χ²({count - 1}) = {statistic:.2f} (p-value: {p_text(p)}). {verdict}"]


def _wilcoxon_note(comparison: MethodComparison, tests: int) -> str:
    note = f"p: Wilcoxon's signed-rank test, Holm-corrected for {counted(tests, 'test')}."
    if can_reach_alpha(len(comparison.scores), tests):
        return f"{note} Bold: significant at {ALPHA}."
    return f"{note} The datasets are too few for any of so many tests to reach {ALPHA}."


def _all_pairs(analysis: Analysis, comparison: MethodComparison) -> ReportTable:
    names = list(comparison.standings.index)
    p = pd.Series({pair: test.p_all_pairs for pair, test in comparison.tests.items()}).unstack().loc[names, names]
    lines = [{METHOD: name} | dict(p.loc[name, names[:i]].map(_p_cell)) for i, name in enumerate(names)]
    return tabulate(
        f"Tests of every pair of {len(names)} methods{analysis.scope(comparison)}",
        lines[1:],
        notes=[_wilcoxon_note(comparison, comb(len(names), 2))],
        name=_name("pairs", analysis, comparison),
        data=p.reset_index(names="method", allow_duplicates=True),
        folded=len(names) > _SMALL_MATRIX,
    )


def _diagram(analysis: Analysis, comparison: MethodComparison) -> Picture:
    caption = f"Critical-difference diagram of {len(comparison.methods)} methods{analysis.scope(comparison)}. "
    caption += f"A bar joins methods that the tests of every pair do not tell apart at {ALPHA}."
    return Picture(
        caption, partial(critical_difference, comparison), _name("critical-difference", analysis, comparison)
    )


def _differences(analysis: Analysis) -> Block:
    subject, within = analysis.subject, analysis.within
    if all(target.shared_splits(pair).sum() < MIN_SPLITS for target in within for pair in within[target]):
        return Paragraph(f"Too few repeats for a test within a dataset, which needs {MIN_SPLITS} shared splits.")
    if analysis.shows_every_pair:
        pairs = {f"{later} − {earlier}": (earlier, later) for earlier, later in combinations(analysis.tested, 2)}
        caption, family = "Differences between methods (p-value)", "all pairs"
    else:
        pairs = {method: (subject, method) for method in analysis.tested if method != subject}
        caption, family = f"Each method minus {subject} (p-value)", f"the tests against {subject}"
    metric = analysis.headline
    lines: list[Line] = []
    for target, tests in within.items():
        shown = {pair: difference_cell(-test.difference, analysis.corrected_p(test)) for pair, test in tests.items()}
        name = target.name if target.headline == metric else f"{target.name} ({target.headline})"
        lines.append({DATASET: name} | {heading: shown.get(pair, "") for heading, pair in pairs.items()})
    note = (
        f"Mean difference in {metric} on the splits that the two share. Nadeau and Bengio's corrected paired test, "
        f"Holm-corrected for {family} within a dataset's subgroup. Bold: significant at {ALPHA}. There is no test with "
        f"fewer than {MIN_SPLITS} shared splits, or the same difference on every one."
    )
    return tabulate(caption, lines, notes=[note], name="differences").upright()
