"""The answer with which a comparison opens."""

from collections import Counter

import numpy as np

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.comparison import Comparison
from sgpnn_cli.report.document import Block, Findings, decimal, places_for
from sgpnn_cli.report.statistics import ALPHA, Tests, can_reach_alpha, signed_ranks

_MOST_COMPARISONS = 3
_BETTER, _WORSE, _UNDECIDED = (
    "is significantly better than",
    "is significantly worse than",
    "is not shown to differ from",
)


def findings(analysis: Analysis) -> list[Block]:
    """Who leads, and what the tests support. Of many conditions, the first and the last."""
    leading = analysis.leading
    if len(leading) > _MOST_COMPARISONS:
        leading = [leading[0], leading[-1]]
    texts: list[str] = []
    for comparison in leading:
        sentences = [_leader(comparison, analysis.varied), _verdict(analysis, comparison)]
        texts += [" ".join(sentences).strip()] if len(leading) > 1 else filter(None, sentences)
    return [Findings(texts)] if texts else []


def _leader(comparison: Comparison, varied: bool) -> str:
    means, ranks, metric = comparison.scores().mean(axis=0), comparison.ranks.mean(axis=0), comparison.metric
    places, sources = places_for(np.abs(means).max() / 10), len(comparison.ranks)
    best = [i for i in comparison.order if ranks[i] == ranks.min()]
    rest = [i for i in comparison.order if i not in best]
    named = {i: f"{comparison.methods[i]} ({decimal(means[i], places)})" for i in rest}
    scope = f"On {listed([target.base for target in comparison.targets], most=3)}"
    if sources > 1:
        scope = f"Over {counted(sources, 'independent source')}"
    scope += f" with {comparison.condition}" * (varied or any(comparison.condition))
    leaders = listed([comparison.methods[i] for i in best])
    text = f"{scope}, {leaders} {'ranks' if len(best) == 1 else 'rank'} first by {metric}, with "
    text += f"a mean rank of {ranks.min():.2f} and " * (sources > 1)
    text += f"a mean {metric} of {listed(list(dict.fromkeys(decimal(means[i], places) for i in best)))}."
    if rest:
        last = [named[i] for i in rest[1:] if comparison.methods[i] == "constant"]
        text += (
            f" Next {'by rank ' * (sources > 1)}is {named[rest[0]]}"
            + "".join(f", and the baseline is {name}" for name in last)
            + "."
        )
    if comparison.other_methods:
        text += f" For lack of scores, this leaves out {listed(comparison.other_methods, most=7)}."
    return text


def _outcomes(tests: Tests, subject: str, p: np.ndarray, merit: np.ndarray) -> dict[str, str]:
    """What each test of the subject shows. `merit` is positive where the subject leads."""
    return {
        other: _UNDECIDED if p[i] >= ALPHA else _BETTER if merit[i] > 0 else _WORSE
        for i, other in enumerate(tests.methods)
        if other != subject and not np.isnan(p[i])
    }


def _sentence(subject: str, outcomes: dict[str, str]) -> str:
    groups = {kind: [name for name in outcomes if outcomes[name] == kind] for kind in (_BETTER, _WORSE, _UNDECIDED)}
    if len(groups[_BETTER]) == len(outcomes) > 2:
        return f"{subject} {_BETTER} each of the other {len(outcomes)}."
    return f"{subject} {'; it '.join(f'{kind} {listed(names, most=6)}' for kind, names in groups.items() if names)}."


def _verdict(analysis: Analysis, comparison: Comparison) -> str:
    subject = analysis.subject
    if not can_reach_alpha(len(comparison.ranks), len(comparison.methods) - 1):
        return _verdict_within(analysis, comparison)
    if not (tests := comparison.tests):
        return "Friedman's test shows no difference between the methods."
    if subject not in tests.methods:
        return ""
    scores = comparison.scores()[:, comparison.order]
    merit = [signed_ranks(scores[:, tests.methods.index(subject)] - other).sum() for other in scores.T]
    return _sentence(subject, _outcomes(tests, subject, tests.against(subject), comparison.direction * np.array(merit)))


def _verdict_within(analysis: Analysis, comparison: Comparison) -> str:
    subject, found = analysis.subject, []
    for target in comparison.targets:
        if (tests := analysis.within.get(target)) and subject in tests.methods:
            merit = comparison.direction * tests.differences[tests.methods.index(subject)]
            found.append(_outcomes(tests, subject, analysis.subject_p(tests), merit))
    if not any(found):
        return "No test supports this order."
    if len(comparison.targets) == 1:
        return _sentence(subject, found[0])
    rivals = {name for outcomes in found for name in outcomes} - {"constant"} or {"constant"}  # which is easy to beat
    counts = Counter(kind for outcomes in found for name, kind in outcomes.items() if name in rivals)
    return (
        f"The sources are too few for a test across them. Within datasets, {subject} wins {counts[_BETTER]} and loses "
        f"{counts[_WORSE]} of its {counted(counts.total(), 'test')} against {listed(sorted(rivals), most=4)}."
    )
