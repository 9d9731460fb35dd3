"""The answer with which a comparison opens."""

from collections import Counter
from collections.abc import Sequence
from math import isnan

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.comparison import MethodComparison
from sgpnn_cli.report.document import decimal, places_for_all
from sgpnn_cli.report.grouping import grouped
from sgpnn_cli.report.statistics import ALPHA, can_reach_alpha, signed_ranks
from sgpnn_cli.report.targets import Target

_MOST_FINDINGS = 3  # of more, the first and the last are told
_BETTER, _WORSE, _UNDECIDED = "significantly better", "significantly worse", "not shown to be better or worse"


def findings(analysis: Analysis) -> list[str]:
    """Who leads, and what the tests support."""
    return [text for each in _few(analysis.leading) for text in (_leader(analysis, each), _verdict(analysis, each))]


def hit_rates(targets: Sequence[Target]) -> list[str]:
    """For data in which each row picks one label: the best hit rate in plain words, beside the constant choice's."""
    texts = []
    for target in targets:
        rates = {m: target.score(m, "top1")[0] for m in target.methods if target.scored(m, "top1").any()}
        constant = rates.pop("constant", None)
        if target.group.get("pick_one") and rates:
            best = max(rates, key=rates.__getitem__)
            text = f"On {target.name}, {best} picks the chosen one in {rates[best]:.0%} of the test rows."
            if constant is not None:
                text += f" The constant choice, which ignores the features, does so in {constant:.0%}."
            texts.append(text)
    return _few(texts)


def outcome(lead: float, p: float) -> str:
    """What a test shows about a method with this lead."""
    if p < ALPHA:
        return _BETTER if lead > 0 else _WORSE
    return _UNDECIDED


def sources_text(targets: Sequence[Target]) -> str:
    """Such as `on iris`, or `over 6 independent sources`."""
    if (sources := len({target.source for target in targets})) > 1:
        return f"over {sources:,} independent sources"
    return f"on {listed([target.base for target in targets], most=3)}"


def _few(items: list) -> list:
    return [items[0], items[-1]] if len(items) > _MOST_FINDINGS else items


def _leader(analysis: Analysis, comparison: MethodComparison) -> str:
    """Who ranks first, and the scores of the first two and the constant."""
    ranks, means = comparison.standings["mean_rank"], comparison.standings["score"]
    best = list(ranks.index[ranks == ranks.min()])
    named = [method for place, method in enumerate(means.index) if place < 2 or method == "constant"]
    figures = ", ".join(f"{decimal(means[method], places_for_all(means))} for {method}" for method in named)
    text = (
        f"{listed(best)} {'ranks' if len(best) == 1 else 'rank'} first by {comparison.metric} "
        f"{sources_text(comparison.targets)}{analysis.scope(comparison)}. The mean is {figures}."
    )
    if comparison.left_out:
        text += f" For lack of scores, this leaves out {listed(comparison.left_out, most=7)}."
    return text


def _verdict(analysis: Analysis, comparison: MethodComparison) -> str:
    """What the subject's tests show: those across datasets if they can show anything, and else those within each."""
    subject, direction = analysis.subject, comparison.direction
    across = can_reach_alpha(len(comparison.scores), len(comparison.methods) - 1)
    if across:
        results = [
            (outcome(direction * signed_ranks(comparison.differences(method, other)).sum(), test.p_against), other)
            for (method, other), test in comparison.tests.items()
            if method == subject
        ]
    else:
        results = [
            (outcome(direction * test.difference, analysis.corrected_p(test)), other)
            for target in comparison.targets
            for (method, other), test in analysis.within[target].items()
            if method == subject and not isnan(test.p)
        ]
    if not results:
        return f"No test tells {subject} from the other methods."
    if across or len(comparison.targets) == 1:
        return " ".join(
            f"{subject} is {kind} than {listed(names, most=6)}." for kind, names in grouped(results).items()
        )
    results = [(kind, other) for kind, other in results if other != "constant"] or results  # it is easy to beat
    counts = Counter(kind for kind, _ in results)
    return (
        f"There are too few datasets to test {subject} across them. Within datasets, it is {_BETTER} in "
        f"{counts[_BETTER]} of its {counted(len(results), 'test')}, and {_WORSE} in {counts[_WORSE]}. Those tests are "
        f"against {listed(sorted({other for _, other in results}), most=6)}."
    )
