"""The answer with which a comparison opens."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.comparison import MethodComparison
from sgpnn_cli.report.document import decimal, places_for_all
from sgpnn_cli.report.statistics import ALPHA, Tests, can_reach_alpha, signed_ranks
from sgpnn_cli.report.targets import Target

_MOST_COMPARISONS = 3
_BETTER, _WORSE, _UNDECIDED = (
    "is significantly better than",
    "is significantly worse than",
    "is not shown to differ from",
)


def findings(analysis: Analysis) -> list[str]:
    """Who leads, and what the tests support. Of many conditions, the first and the last."""
    leading = analysis.leading
    if len(leading) > _MOST_COMPARISONS:
        leading = [leading[0], leading[-1]]
    answers = [(_leader(comparison, analysis.varied), _verdict(analysis, comparison)) for comparison in leading]
    if len(answers) == 1:
        return [sentence for sentence in answers[0] if sentence]
    return [" ".join(sentences).strip() for sentences in answers]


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
    return [texts[0], texts[-1]] if len(texts) > _MOST_COMPARISONS else texts


def _leader(comparison: MethodComparison, varied: bool) -> str:
    metric, methods, sources = comparison.metric, comparison.methods, len(comparison.ranks)
    means, ranks = comparison.scores().mean(axis=0), comparison.ranks.mean(axis=0)
    places = places_for_all(means)
    shown = [decimal(mean, places) for mean in means]
    best = [i for i in comparison.order if ranks[i] == ranks.min()]
    rest = [i for i in comparison.order if i not in best]

    figures = f"a mean {metric} of {listed(list(dict.fromkeys(shown[i] for i in best)))}"
    if sources == 1:
        scope = f"On {listed([target.base for target in comparison.targets], most=3)}"
    else:
        scope = f"Over {counted(sources, 'independent source')}"
        figures = f"a mean rank of {ranks.min():.2f} and {figures}"
    if varied or not comparison.condition.is_complete:
        scope += f" with {comparison.condition}"
    verb = "ranks" if len(best) == 1 else "rank"
    text = f"{scope}, {listed([methods[i] for i in best])} {verb} first by {metric}, with {figures}."
    if rest:
        text += f" {'Next' if sources == 1 else 'Next by rank'} is {methods[rest[0]]} ({shown[rest[0]]})"
        for i in rest[1:]:
            if methods[i] == "constant":
                text += f", and the baseline is constant ({shown[i]})"
        text += "."
    if comparison.other_methods:
        text += f" For lack of scores, this leaves out {listed(comparison.other_methods, most=7)}."
    return text


def _outcomes(tests: Tests, subject: str, p: np.ndarray, merit: np.ndarray) -> dict[str, str]:
    """What each test of the subject shows. `merit` is positive where the subject leads."""
    outcomes = {}
    for i, other in enumerate(tests.methods):
        if other == subject or np.isnan(p[i]):
            continue
        if p[i] >= ALPHA:
            outcomes[other] = _UNDECIDED
        else:
            outcomes[other] = _BETTER if merit[i] > 0 else _WORSE
    return outcomes


def _sentence(subject: str, outcomes: dict[str, str]) -> str:
    groups = {kind: [name for name in outcomes if outcomes[name] == kind] for kind in (_BETTER, _WORSE, _UNDECIDED)}
    if len(groups[_BETTER]) == len(outcomes) > 2:
        return f"{subject} {_BETTER} each of the other {len(outcomes)}."
    clauses = [f"{kind} {listed(names, most=6)}" for kind, names in groups.items() if names]
    return f"{subject} {'; it '.join(clauses)}."


def _verdict(analysis: Analysis, comparison: MethodComparison) -> str:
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


def _verdict_within(analysis: Analysis, comparison: MethodComparison) -> str:
    subject, found = analysis.subject, []
    for target in comparison.targets:
        if (tests := analysis.within.get(target)) and subject in tests.methods:
            merit = comparison.direction * tests.differences[tests.methods.index(subject)]
            found.append(_outcomes(tests, subject, analysis.subject_p(tests), merit))
    if not any(found):
        return "No test supports this order."
    if len(comparison.targets) == 1:
        return _sentence(subject, found[0])
    rivals = {name for outcomes in found for name in outcomes}
    if len(rivals) > 1:
        rivals.discard("constant")  # it is easy to beat
    counts = Counter(kind for outcomes in found for name, kind in outcomes.items() if name in rivals)
    return (
        f"The sources are too few for a test across them. Within datasets, {subject} wins {counts[_BETTER]} and loses "
        f"{counts[_WORSE]} of its {counted(counts.total(), 'test')} against {listed(sorted(rivals), most=4)}."
    )
