"""The part of a report that compares methods: mean ranks, and tests across and within datasets."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from math import comb, isnan

import numpy as np

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report.comparison import Comparison, comparable, comparisons, fullest, paired_tests, shared_splits
from sgpnn_cli.report.document import Block, Cell, Column, Heading, Paragraph, Picture, Table, cells, decimal, labels
from sgpnn_cli.report.figures.methods import critical_difference, score_against_time
from sgpnn_cli.report.statistics import ALPHA, MIN_SOURCES, MIN_SPLITS, friedman
from sgpnn_cli.report.targets import Target, direction

_NO_TEST = "(no test)"
_ALL_PAIRS = 4  # up to this many methods, a table has room for every pair


def significance(run: Run, targets: Sequence[Target]) -> list[Block]:
    """Ranks and tests across datasets, then tests within each."""
    fair = comparable(targets)
    found = comparisons(fair)
    rates = len({target.about["missing"] for target in fair}) > 1
    blocks: list[Block] = [Heading("Across datasets")]
    outside = [f"{name} (no results)" for name in run.record["absent"]]
    outside += [f"{target.dataset} (leaks)" for target in targets if target.leaks]
    outside += [f"{target.name} (no metric applies)" for target in targets if not target.headline]
    if outside:
        blocks.append(Paragraph(f"In no rank or test: {listed(list(dict.fromkeys(outside)))}."))
    for comparison in found:
        rate = comparison.targets[0].about["missing"]
        scope = f", {rate * 100:g}% of training labels missing" if rate else ", complete labels" * rates
        blocks += [_ranks(comparison, scope), *_tests(comparison), *_pictures(run, comparison, scope)]
    if not found:
        blocks.append(Paragraph("There are no ranks: no two methods have scores on the same datasets and splits."))
    return blocks + _within([target for target in fair if len(target.scored_methods()) > 1])


def _ranks(comparison: Comparison, scope: str) -> Table:
    metric, ranks = comparison.metric, comparison.ranks
    families = list(dict.fromkeys(target.about["family"] for target in comparison.targets))
    means = {f"Mean {metric}": comparison.scores()}
    if len(families) > 1:
        means |= {f"{name} ({len(scores)})": scores for name in families for scores in [comparison.scores(name)]}
    firsts = (ranks == ranks.min(axis=1, keepdims=True)).sum(axis=0)
    rows = [
        cells(comparison.methods[i], f"{ranks[:, i].mean():.2f}", firsts[i])
        + cells(*(decimal(scores[:, i].mean()) for scores in means.values()))
        for i in comparison.order
    ]
    columns = [*labels("Method"), *map(Column, ["Mean rank", "Best on", *means])]
    caption = f"Mean ranks by {metric} over {counted(len(ranks), 'independent source')}{scope}"
    notes = [f"The last columns give the mean {metric} in each family (its number of sources)."] * (len(families) > 1)
    return Table(caption, columns, rows, notes=notes + _basis(comparison))


def _basis(comparison: Comparison) -> list[str]:
    """Notes on everything that the ranks merge, borrow or leave out."""
    targets, methods, notes = comparison.targets, comparison.methods, []
    if len(comparison.ranks) < len(targets):
        notes.append("Subgroups and datasets that rest on one source are averaged, and count once.")
    for method in methods:
        if lenders := [name for target in targets for name in target.borrowed.get(method, ())]:
            notes.append(
                f"{method} counts with its subgroups of {listed(list(dict.fromkeys(lenders)))}, on the same splits of each source."
            )
    if comparison.other_methods:
        notes.append(f"Without {listed(comparison.other_methods)}, for lack of scores on some datasets or splits.")
    if comparison.other_targets:
        names = listed([target.name for target in comparison.other_targets])
        notes.append(f"Without {names}, where these methods share no scored split.")
    fewer: dict[str, list[str]] = {}
    for target in targets:
        shared, some = shared_splits(target, methods).sum(), (target.n_scored > 0).any(axis=0).sum()
        if shared < some:
            fewer.setdefault(f"{shared} of {some}", []).append(target.name)
    if fewer:
        counts = "; ".join(f"{count} on {listed(names)}" for count, names in fewer.items())
        notes.append(f"Only the splits that all these methods share are used: {counts}.")
    return notes


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _p_is(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {_p(value)}"


def _tests(comparison: Comparison) -> list[Block]:
    sources, count = comparison.ranks.shape
    if not comparison.testable:
        have = counted(sources, "independent source")
        return [Paragraph(f"Too few datasets for a test across them: {have}, and it takes {MIN_SOURCES}.")]
    blocks: list[Block] = []
    if count > 2:
        statistic, p = friedman(comparison.ranks)
        verdict = "The methods differ." if p < ALPHA else "No difference is shown, so no pair is tested."
        blocks.append(Paragraph(f"Friedman's test: χ²({count - 1}) = {statistic:.2f}, {_p_is(p)}. {verdict}"))
    if (p_values := comparison.pairwise) is None:
        return blocks
    names = [comparison.methods[i] for i in comparison.order]
    numbered = count > 7
    rows = [
        [Cell(f"({i + 1}) {names[i]}" if numbered else names[i])]
        + [Cell(_p(p), strong=p < ALPHA) if j < i else Cell() for j, p in enumerate(p_values[i, :-1])]
        for i in range(0 if numbered else 1, count)
    ]
    columns = [*labels("Method"), *(Column(f"({i + 1})" if numbered else names[i]) for i in range(count - 1))]
    notes = [f"Bold: significant at {ALPHA}."]
    if comb(count, 2) * 2.0 ** (1 - sources) >= ALPHA:
        notes = [f"Too few datasets for so many pairs: with {sources} sources, no pair can reach {ALPHA}."]
    caption = f"Wilcoxon's signed-rank test: p-values, Holm-corrected for {counted(comb(count, 2), 'pair')}"
    return [*blocks, Table(caption, columns, rows, notes=notes)]


def _pictures(run: Run, comparison: Comparison, scope: str) -> list[Block]:
    if comparison.testable:
        bars = f"A bar joins methods that the tests above do not tell apart at {ALPHA}."
    else:
        bars = "With too few datasets for a test, it has no bars and shows no significance."
    pictures: list[Block] = [
        Picture(f"Critical-difference diagram{scope}. {bars}", partial(critical_difference, comparison))
    ]
    if len(run.timings):
        caption = f"Mean {comparison.metric} against time{scope}. Blue: the methods that no faster one beats."
        pictures.append(Picture(caption, partial(score_against_time, run, comparison)))
    return pictures


def _pair(difference: float, p: float) -> Cell:
    if isnan(difference):
        return Cell()
    return Cell(f"{difference:+z.3f}", _NO_TEST if isnan(p) else f"({_p(p)})", strong=p < ALPHA)


def _within(targets: Sequence[Target]) -> list[Block]:
    if not targets:
        return []
    heading, methods = Heading("Within each dataset"), targets[0].methods
    most = max(int(np.sort((target.n_scored > 0).sum(axis=1))[-2]) for target in targets)
    if most < MIN_SPLITS:
        have = counted(most, "shared split")
        return [heading, Paragraph(f"Too few repeats for a test within a dataset: {have}, and it takes {MIN_SPLITS}.")]
    used = [i for i, method in enumerate(methods) if any(target.scored(method).any() for target in targets)]
    results = [paired_tests(target) for target in targets]
    if len(used) <= _ALL_PAIRS:
        pairs = [(j, i) for i, j in combinations(used, 2)]
        across = [f"{methods[i]} − {methods[j]}" for i, j in pairs]
        grid = [[_pair(differences[pair], p[pair]) for pair in pairs] for differences, p in results]
        caption = "Differences between methods (p-value)"
    else:
        across = [methods[i] for i in used]
        grid = [_against_best(target, used, *result) for target, result in zip(targets, results, strict=True)]
        caption = "Differences from the best method that has all splits (p-value)"
    names = [f"{t.name} ({t.headline})" if t.headline != targets[0].headline else t.name for t in targets]
    key = "Dataset"
    if len(across) > max(6, len(names)):
        key, names, across, grid = "Method", across, names, [list(line) for line in zip(*grid, strict=True)]
    notes = [
        f"Mean difference in {targets[0].headline} on the splits that the two share. Nadeau and Bengio's corrected "
        f"paired test, Holm-corrected for all pairs within a dataset's subgroup. Bold: significant at {ALPHA}."
    ]
    if any(cell.detail == _NO_TEST for line in grid for cell in line):
        notes.append(f"No test: too few shared splits (it takes {MIN_SPLITS}), or the same difference on every one.")
    rows = [[Cell(name), *line] for name, line in zip(names, grid, strict=True)]
    return [heading, Table(caption, [*labels(key), *map(Column, across)], rows, notes=notes)]


def _against_best(target: Target, used: Sequence[int], differences: np.ndarray, p: np.ndarray) -> list[Cell]:
    methods, metric = fullest(target), target.headline
    best = target.methods.index(max(methods, key=lambda method: direction(metric) * target.score(method, metric)[0]))
    return [Cell("best") if i == best else _pair(differences[i, best], p[i, best]) for i in used]
