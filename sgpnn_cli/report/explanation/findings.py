"""What an explanation found, in a few plain sentences."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from scipy.special import expit

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.held_out import FEWEST_IDS
from sgpnn_cli.report.explanation.choices import choice_findings
from sgpnn_cli.report.explanation.people import people_finding
from sgpnn_cli.report.explanation.subgroups import (
    SubgroupTables,
    at_equal,
    baseline,
    segment_coefficients,
)
from sgpnn_cli.report.explanation.wording import MOST_NAMES, figure, name, names, percent

_LONGEST_RULE = 100
_MOST_COEFFICIENTS = 2
_LEVEL = 0.05  # the chance that any of the coefficients that are named is a false alarm
_PLACE_LEVEL = 0.01  # strict, since most trials show their labels in a random order that plays no part


def findings(found: Explanation, subgroups: Sequence[SubgroupTables]) -> list[str]:
    compared = [group for group in subgroups if len(group.worths)]
    texts = choice_findings(found)
    rows = "the rows with a preference" if found.tied_rows else "the rows"
    for group in compared:
        leader = "" if found.none_is_apart else _leader(group, at_equal(found))
        texts.append(group.titled(f"{leader} {_first_choices(group, rows)}".strip()))
    fades = found.half_life not in (None, np.inf)
    texts += [group.titled(text) for group in subgroups for text in _gaps(group, "Not lately" if fades else "Never")]
    texts += ["Recent rows count more, so these figures describe the present."] if fades else []
    texts += [_advantage(found), _coefficients(found.coefficients, "label")]
    texts += [_coefficients(found.coefficients, "line")] if len(found.attributes) < 2 else []
    texts += [_dependence(found), _division(found, compared), people_finding(found)]
    if found.ordinal:
        texts.append(f"Ordinal targets have no labels to compare, and are left out: {listed(found.ordinal)}.")
    return [*filter(None, texts), "These are associations in this data, not causes."]


def _leader(group: SubgroupTables, condition: str) -> str:
    """Which label has the highest worth."""
    if not group.separated.to_numpy().any():
        return "The comparisons cannot separate the worths of any two labels."
    best, worst = group.worths.index[[0, -1]]
    rivals = group.rivals(best)
    if not rivals:
        lead = "clearly ahead of the rest"
    elif len(rivals) <= MOST_NAMES:
        lead = f"but not clearly ahead of {names(rivals)}"
    else:
        lead = f"but not clearly ahead of {counted(len(rivals), 'other label')}"
    last = f" {name(worst)} has the lowest." if len(group.worths) > 2 else ""
    return f"Overall, {name(best)} has the highest worth{condition}, {lead}.{last}"


def _first_choices(group: SubgroupTables, rows: str) -> str:
    if not group.first_heading:
        return ""
    shares = group.worths["first"]
    best, favourite = shares.index[0], shares.idxmax()
    is_counted = group.worths["counted"].iloc[0]
    verb = "is" if is_counted else "would be"
    text = f"{name(favourite)} {verb} the first choice most often, in {percent(shares[favourite])} of {rows}"
    if favourite != best:
        text += f", against {percent(shares[best])} for {name(best)}"
    return f"{text}." if is_counted else f"With all labels on offer, {text}."


def _gaps(group: SubgroupTables, never: str) -> Iterator[str]:
    """What the comparisons leave open."""
    if group.uncompared:
        yield f"{never} compared with another label, and so without a worth: {names(group.uncompared)}."
    if apart := list(group.worths.index[group.worths["component"] > 1]):
        which = f"{names(apart)} with the other labels" if 2 * len(apart) < len(group.worths) else "all labels"
        yield (
            f"Wins and losses do not link {which} in both directions, so the data shows the direction of those gaps "
            "at most, and not their size."
        )


def _advantage(found: Explanation) -> str:
    """The best place against the worst. Nothing unless some place clearly differs from the reference."""
    table = found.coefficients.query("kind == 'place'")
    if not (table["p"] * len(table) < _PLACE_LEVEL).any():  # divided among them, as Bonferroni would
        return ""
    worths: dict[str, float] = {}
    for term, (place, reference) in found.places.items():
        worths |= {place: table["coefficient"][term], reference: 0}
    ends = pd.Series(worths).sort_values().iloc[[-1, 0]]
    better, worse = (f"place {place}" if place.isdigit() else name(place) for place in ends.index)
    share = percent(expit(np.ptp(ends.to_numpy())))
    return f"The place matters: between equals, {better} beats {worse} {share} of the time, ties aside."


def _coefficients(table: pd.DataFrame, kind: str) -> str:
    """The clearest coefficients of one kind. The level is divided among them all, as Bonferroni would."""
    table = table[table["kind"] == kind]
    if table.empty:
        return ""
    clear = table[table["p"] < _LEVEL / len(table)]
    if clear.empty:
        return f"No {kind} feature goes with the worths beyond chance."
    strength = (clear["coefficient"] / clear["se"]).abs().to_numpy()
    return " ".join(
        f"{name(row.Index)} goes with a {'higher' if row.coefficient > 0 else 'lower'} worth: its coefficient is "
        f"{figure(row.coefficient)} (standard error {figure(row.se)})."
        for row in clear.iloc[np.argsort(-strength)[:_MOST_COEFFICIENTS]].itertuples()
    )


def _dependence(found: Explanation) -> str:
    """Whether the features predict the rankings, and which of them."""
    held_out = found.held_out
    if not found.has_row_features and not found.line_features:
        return "The rows have no features, so nothing can be said on what the order depends on, or on segments."
    if held_out is None:
        return (
            f"Nothing can be said on what the order depends on: that needs {FEWEST_IDS} independent rows or ids, "
            "in at least two folds."
        )
    taus = f"held-out tau {held_out.tau:z.3f} against {held_out.constant_tau:z.3f}"
    if found.marks_picks:  # a wrong pick has a regret of 1
        hits = percent(1 - held_out.regret), percent(1 - held_out.constant_regret)
        taus = f"hit rate {hits[0]} against {hits[1]}, {taus}"
    if not held_out.better:
        return f"The features do not beat {baseline(found)} beyond chance ({taus})."
    text = f"The features predict the order better than {baseline(found)} does ({taus})."
    if found.line_features and found.has_row_features:
        most = f"it depends most on {names(found.leading)}" if found.leading else "none stands out"
        return f"{text} Of the row features, {most}."
    if found.leading:
        return f"{text} It depends most on {names(found.leading)}."
    return f"{text} No single feature stands out." if found.has_row_features else text


def _division(found: Explanation, subgroups: Sequence[SubgroupTables]) -> str:
    """The segments, and what differs most between them. Nothing where no split could be tested."""
    segments = found.segments
    if len(segments) == 1:
        return "No feature sets apart a segment of the rows beyond chance." if found.segments_tested else ""
    by_depth = zip_longest(*segments["conditions"])
    used = list(dict.fromkeys(each for rule in by_depth for each in rule if each is not None))
    text = f"The rows fall into {counted(len(segments), 'segment')} that differ, by {names(used)}."

    # Worths and coefficients have different units, so their ranges are compared in standard errors.
    coefficients = segment_coefficients(found)
    of_terms = _ranges(coefficients) / found.coefficients.query("kind != 'label'")["se"]
    of_labels = [(_ranges(group.segments) / group.worths["se"]).max() for group in subgroups]
    if len(of_terms) and of_terms.max() >= max(of_labels, default=0):
        high, low = _ends(segments, coefficients[of_terms.idxmax()])
        term = name(of_terms.idxmax())
        return f"{text} The coefficient of {term} varies most: it is highest in {high} and lowest in {low}."
    group = max(subgroups, key=lambda group: _ranges(group.segments).max())
    label = _ranges(group.segments).idxmax()
    high, low = _ends(segments, group.segments[label])
    title = f"{name(label)} ({group.name})" if group.name else name(label)
    return f"{text} {title} varies most: it does best in {high} and worst in {low}."


def _ranges(table: pd.DataFrame) -> pd.Series:
    return (table.max() - table.min()).fillna(0)


def _ends(segments: pd.DataFrame, values: pd.Series) -> list[str]:
    """The rules of the segments with the highest and the lowest value, or their numbers if the rules are long."""
    ends = [values.idxmax(), values.idxmin()]
    rules = segments.loc[ends, "rule"]
    if rules.str.len().max() > _LONGEST_RULE:
        return [f"segment {end}" for end in ends]
    return [f"“{rule}”" for rule in rules]
