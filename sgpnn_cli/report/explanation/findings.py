"""What an explanation found, in a few plain sentences."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd
from scipy.special import expit

from sgpnn_cli.errors import counted, listed
from sgpnn_cli.explanation.answers import Explanation
from sgpnn_cli.explanation.held_out import FEWEST_IDS
from sgpnn_cli.report.explanation.subgroups import (
    SubgroupTables,
    at_equal,
    baseline,
    clear_places,
    figure,
    percent,
    segment_coefficients,
)
from sgpnn_cli.report.figures.canvas import short

_MOST_NAMES, _LONGEST_NAME, _LONGEST_RULE = 4, 60, 100
_MOST_COEFFICIENTS = 2
_LEVEL = 0.05  # the chance that any of the coefficients that are named is a false alarm


def findings(found: Explanation, subgroups: Sequence[SubgroupTables]) -> list[str]:
    compared = [group for group in subgroups if len(group.worths)]
    texts = [group.titled(_leader(group, at_equal(found))) for group in compared]
    fades = found.half_life not in (None, np.inf)
    texts += [group.titled(text) for group in subgroups for text in _gaps(group, "Not lately" if fades else "Never")]
    texts += ["Recent rows count more, so these figures describe the present."] if fades else []
    texts += [_advantage(found), _coefficients(found.coefficients, "line"), _coefficients(found.coefficients, "label")]
    texts += [_dependence(found), _division(found, compared), _differences(found)]
    if found.ordinal:
        texts.append(f"Ordinal targets have no labels to compare, and are left out: {listed(found.ordinal)}.")
    return [*filter(None, texts), "These are associations in this data, not causes."]


def _name(name: object) -> str:
    """The name, in quotes unless it is one word."""
    text = short(name, _LONGEST_NAME)
    return text if re.fullmatch(r"[^\W\d][\w.-]*", text) else f"“{text}”"


def _names(names: Sequence[str]) -> str:
    """Such as `a, b and c`. Of many names, or long ones, only the first."""
    shown = [_name(name) for name in names]
    most = _MOST_NAMES if sum(map(len, shown[:_MOST_NAMES])) < 2 * _LONGEST_NAME else 2
    if len(shown) == 1 or len(shown) > most:
        return listed(shown, most)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def _leader(group: SubgroupTables, condition: str) -> str:
    """Which label has the highest worth, and which is first most often."""
    if not group.separated.to_numpy().any():
        return f"The comparisons cannot separate the worths of any two labels. {_first_choices(group)}"
    best, worst = group.worths.index[[0, -1]]
    rivals = group.rivals(best)
    if not rivals:
        lead = "clearly ahead of the rest"
    elif len(rivals) <= _MOST_NAMES:
        lead = f"but not clearly ahead of {_names(rivals)}"
    else:
        lead = f"but not clearly ahead of {counted(len(rivals), 'other label')}"
    last = f" {_name(worst)} has the lowest." if len(group.worths) > 2 else ""
    return f"Overall, {_name(best)} has the highest worth{condition}, {lead}.{last} {_first_choices(group)}"


def _first_choices(group: SubgroupTables) -> str:
    shares = group.worths["first"]
    best, favourite = shares.index[0], shares.idxmax()
    is_counted = group.worths["counted"].iloc[0]
    verb = "is" if is_counted else "would be"
    text = f"{_name(favourite)} {verb} the first choice most often, in {percent(shares[favourite])} of the rows"
    if favourite != best:
        text += f", against {percent(shares[best])} for {_name(best)}"
    return f"{text}." if is_counted else f"With all labels on offer, {text}."


def _gaps(group: SubgroupTables, never: str) -> Iterator[str]:
    """What the comparisons leave open."""
    if group.uncompared:
        yield f"{never} compared with another label, and so without a worth: {_names(group.uncompared)}."
    if apart := list(group.worths.index[group.worths["component"] > 1]):
        which = f"{_names(apart)} with the other labels" if 2 * len(apart) < len(group.worths) else "all labels"
        yield (
            f"Wins and losses do not link {which} in both directions, so the data shows the direction of those gaps "
            "at most, and not their size."
        )


def _advantage(found: Explanation) -> str:
    """The clearest advantage of one place over another. Nothing where there is none."""
    clear = clear_places(found)
    if clear.empty:
        return ""
    name = (clear["coefficient"] / clear["se"]).abs().idxmax()
    lead = clear.loc[name, "coefficient"]
    places = [f"place {place}" if place.isdigit() else _name(place) for place in found.places[name]]
    better, worse = places if lead > 0 else places[::-1]
    share = percent(expit(abs(lead)))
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
        f"{_name(row.Index)} goes with a {'higher' if row.coefficient > 0 else 'lower'} worth: its coefficient is "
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
    if not held_out.better:
        return f"The features do not beat {baseline(found)} beyond chance ({taus})."
    most = f"It depends most on {_names(found.leading)}." if found.leading else "No single feature stands out."
    return f"The features predict the order better than {baseline(found)} does ({taus}). {most}"


def _division(found: Explanation, subgroups: Sequence[SubgroupTables]) -> str:
    """The segments, and what differs most between them. Nothing where no split could be tested."""
    segments = found.segments
    if len(segments) == 1:
        return "No segment of the rows differs from the rest beyond chance." if found.segments_tested else ""
    by_depth = zip_longest(*segments["conditions"])
    used = list(dict.fromkeys(name for names in by_depth for name in names if name is not None))
    text = f"The rows fall into {counted(len(segments), 'segment')} that differ, by {_names(used)}."

    # Worths and coefficients have different units, so their ranges are compared in standard errors.
    coefficients = segment_coefficients(found)
    of_terms = _ranges(coefficients) / found.coefficients.query("kind != 'label'")["se"]
    of_labels = [(_ranges(group.segments) / group.worths["se"]).max() for group in subgroups]
    if len(of_terms) and of_terms.max() >= max(of_labels, default=0):
        high, low = _ends(segments, coefficients[of_terms.idxmax()])
        name = _name(of_terms.idxmax())
        return f"{text} The coefficient of {name} varies most: it is highest in {high} and lowest in {low}."
    group = max(subgroups, key=lambda group: _ranges(group.segments).max())
    label = _ranges(group.segments).idxmax()
    high, low = _ends(segments, group.segments[label])
    name = f"{_name(label)} ({group.name})" if group.name else _name(label)
    return f"{text} {name} varies most: it does best in {high} and worst in {low}."


def _ranges(table: pd.DataFrame) -> pd.Series:
    return (table.max() - table.min()).fillna(0)


def _ends(segments: pd.DataFrame, values: pd.Series) -> list[str]:
    """The rules of the segments with the highest and the lowest value, or their numbers if the rules are long."""
    ends = [values.idxmax(), values.idxmin()]
    rules = segments.loc[ends, "rule"]
    if rules.str.len().max() > _LONGEST_RULE:
        return [f"segment {end}" for end in ends]
    return [f"“{rule}”" for rule in rules]


def _differences(found: Explanation) -> str:
    """How much the ids differ beyond their features. Nothing where the data cannot tell."""
    table = found.differences
    if table is None:
        return ""
    who = "ids" if found.has_ids else "rows"
    beyond = " beyond what their features explain" if found.has_row_features else ""
    if table.empty:
        return f"The {who} show no clear tastes of their own{beyond}."
    is_label = np.arange(len(table)) < len(found.worths)
    spreads = table["spread"][is_label & (table["spread"] > 0)]
    if not table["spread"].any():
        return f"The {who} differ{beyond}, but it is not clear on what."
    if len(spreads):
        return (
            f"The {who} differ{beyond}, most on {_name(spreads.idxmax())}. A label's utility typically varies by "
            f"{spreads.median():.2f} among them, while the labels' means vary by {table['mean'][is_label].std():.2f} "
            "(standard deviations)."
        )
    name = (table["spread"] / found.coefficients["se"]).idxmax()
    mean, spread = table.loc[name, ["mean", "spread"]]
    return (
        f"The {who} differ{beyond}, most on {_name(name)}: its utility has a mean of {figure(mean)}, and a standard "
        f"deviation of {figure(spread)} among them."
    )
