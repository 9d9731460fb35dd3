"""What is preferred, what that depends on, and which segments of the rows differ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
import pandas as pd

from sgpnn_cli.errors import InputError
from sgpnn_cli.explanation.attributes import Attributes
from sgpnn_cli.explanation.caveats import Caveats
from sgpnn_cli.explanation.classes import find_classes
from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.effects import effects, those_that_matter
from sgpnn_cli.explanation.held_out import HeldOutMeans, held_out_summary, scored_folds
from sgpnn_cli.explanation.importance import importance
from sgpnn_cli.explanation.label_features import label_coefficients
from sgpnn_cli.explanation.people import People
from sgpnn_cli.explanation.ratings import fit_with_ratings
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.segments import SegmentTree
from sgpnn_cli.explanation.shares import first_shares, pair_shares
from sgpnn_cli.explanation.slopes import slopes_by_label
from sgpnn_cli.explanation.terms import LineTerms
from sgpnn_cli.explanation.traits import traits
from sgpnn_cli.explanation.trend import recency_of, trend
from sgpnn_cli.explanation.variables import line_features
from sgpnn_cli.explanation.willingness import require_price, willingness_to_pay
from sgpnn_cli.explanation.worths import estimates
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.rankings.metrics import is_pick_one
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.training.learners import each_subgroup
from sgpnn_cli.training.splits import repeated_people

Progress = Callable[[float, float], None]  # is told how much is done, and of how much

# The usual share of the time that has passed after each step, and that a fold takes, on data that takes long.
_AFTER_WORTHS, _FOR_A_FOLD, _AFTER_IMPORTANCE, _AFTER_SEGMENTS = 0.1, 0.04, 0.55, 0.7
_WORTH_COLUMNS = ["worth", "low", "high", "se", "first", "rows", "component", "counted"]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What `explain` found, as tables.

    Labels have the names of the columns of `Y`. Alternatives without names have no worths, so the tables by label are
    empty for them. All intervals are 95% intervals. Where a subgroup has more than 1,000 labels, only the best 100
    of each are in `beats`, in the columns of `separated` and `individuals`, and in a segment's `order`.

    Attributes
    ----------
    worths : a row per label, the best first within each subgroup. `worth` is the Plackett–Luce log-worth at equal line
        features and places, with mean 0, the interval `low` to `high` and the standard error `se`. `first` is the share
        of the rows with a preference that put it first. Where few rows rank all labels, it is not `counted`, but
        estimated as if all were on offer, or NaN if the data cannot tell that. `rows` counts the label's ranked lines.
        Labels of one `component` have all beaten each other, at least through others. A label that was never compared
        has NaN, and component 0.
    part_worths : a row per `attribute` and `level`: its `worth`, `low` and `high`, and the share of its lines that were
        `chosen` first. The attributes are the labels and the line features, and each one's worths add up to 0. A level
        of a number has that `number`; beyond twelve, only the two ends stand. "None" has one row, against a product
        whose worths are all 0.
    attributes : a row per attribute. `importance` is its share of the range of a person's utilities, on average.
    willingness_to_pay : with `price`, a row per `attribute` and `level`: its `value`, `low` and `high` in the price's
        units, for one more unit or `against` another level. Empty unless a higher price clearly puts people off.
    slopes : for each `attribute` whose effect clearly differs by `label`: the `slope` per unit, `low` and `high`.
    log_likelihood : that of the model behind the worths, with any weights. `null_log_likelihood` is for equal worths.
    beats : labels × labels. Of the rows that order the two, the share that puts the row's label above the column's.
    beats_counted : labels × labels, whether that share was counted. Otherwise it follows from the worths.
    separated : labels × labels, whether the interval of the difference of their worths leaves out 0.
    coefficients : a row per numeric line or label feature, and per category or place but the reference: its `kind`, the
        `coefficient` per unit, `se`, `low`, `high`, `p`, and whether its `model` was `joint` or held it `alone`.
    importance : a row per row feature, the most important first. `importance` is the held-out tau that is lost when the
        feature is shuffled, with `se`, `low` and `high`. On scores, `regret` is the regret that is gained.
    held_out : the held-out scores behind `importance`, and whether they are `better` than the constant ranking's.
        None without features, or with fewer than ten ids.
    effects : for the row features that matter, a row per `value` and `label`, with the mean `number` of those values.
        `standing` is the share of the other ranked labels that it beats there, and `first` how often it comes first.
        Where a feature moves the places more than the labels, `label` names a place.
    segments : a row per segment, and one row where the data shows none: its `rule`, `rows`, their `weight`, the `order`
        of its labels, the rule's `conditions` by feature, its last split's `p`, `worth.<label>` for each label, and
        `coefficient.<name>` for the line features and places.
    differences : a row per label and line coefficient: the `mean` of the ids' utilities, and their standard deviation
        `spread` beyond what the features explain, which is 0 where it could be chance. Empty if the ids do not differ,
        and None if the data cannot tell.
    individuals : a row per id, and a column per label and line coefficient: that id's utilities. Then its `class`.
        Here and in `classes`, a label or feature that is called `class` or `share` gets an underscore at its end.
    classes : a row per class of ids with like tastes, and one row if they are alike: its `share`, then its utilities.
    class_traits : for each of several classes, in words: the `tastes` and the row `features` that set it apart.
    classes_are_distinct : whether they predict held-out ids clearly better than a continuum of tastes.
    half_life : with `time`, the span over which a row's weight halves, so that the tables describe the present. It may
        be infinite. None without `time`.
    trend : with `time`, moments × labels: the worths then, from the rows up to then.
    """

    name: str
    subgroups: tuple[Subgroup, ...]
    ordinal: tuple[str, ...]  # the targets that were left out
    rows: int
    tied_rows: int  # those that prefer no label to another
    ids: int
    has_ids: bool  # otherwise rows stand for themselves
    people_may_repeat: bool  # though there are no ids
    people: int | None  # where the weights are counts
    picks: bool  # whether each row just picks one label
    marks_picks: bool  # with a score of 1
    has_row_features: bool
    line_features: list[str]
    places: dict[str, tuple[str, ...]]  # for each coefficient of a place: that place and the reference
    caveats: Caveats
    close_levels: list[tuple[str, str, str]]  # an attribute, and two levels that are not clearly apart
    price: str | None
    none: str | None
    worths: pd.DataFrame
    beats: pd.DataFrame
    beats_counted: pd.DataFrame
    separated: pd.DataFrame
    coefficients: pd.DataFrame
    part_worths: pd.DataFrame
    attributes: pd.DataFrame
    willingness_to_pay: pd.DataFrame
    slopes: pd.DataFrame
    log_likelihood: float
    null_log_likelihood: float
    importance: pd.DataFrame
    held_out: HeldOutMeans | None
    leading: list[str]  # the features that matter most
    effects: pd.DataFrame
    segments: pd.DataFrame
    segments_tested: bool
    differences: pd.DataFrame | None
    classes: pd.DataFrame
    class_traits: pd.DataFrame
    classes_are_distinct: bool
    half_life: float | None
    trend: pd.DataFrame
    time: str | None  # the column by which held-out rows are later
    dated: bool
    _people: People
    _members: np.ndarray  # each id's class

    @property
    def nameless(self) -> bool:
        return any(group.nameless for group in self.subgroups)

    @property
    def has_line_terms(self) -> bool:
        """Whether some line feature has a coefficient, as in a choice study."""
        return bool((self.coefficients["kind"] == "line").any())

    @property
    def none_is_apart(self) -> bool:
        """Whether "none" lacks the features that the labels' worths hold equal, so that only part-worths compare."""
        return bool(self.none) and self.has_line_terms

    @cached_property
    def individuals(self) -> pd.DataFrame:
        return self._people.individuals().rename_axis(index={"class": "class_"}).assign(**{"class": self._members})

    @classmethod
    def of(cls, data: Dataset, seed: int, price: str | None = None, progress: Progress | None = None) -> Self:
        progress = progress or (lambda done, total: None)
        if price is not None:
            require_price(data, price)
        progress(0, 1)
        rng = np.random.default_rng(seed)
        all_times = Sample.of(data)
        recency = recency_of(all_times)
        sample = all_times.faded(recency)
        line_terms = LineTerms.of(sample)
        if sample.nameless and not line_terms.terms:
            raise InputError("No line feature differs among the alternatives of a row, so there is nothing to explain.")
        model = fit_with_ratings(sample, line_terms)
        sandwich, people, attributes = Sandwich(model), People(sample, model), Attributes(model)
        estimated, contrasts = estimates(sandwich), sandwich.contrasts()
        as_weighted = 1 if sample.data.weights is None else sample.data.weights.sum() / sample.weights.sum()
        log_likelihood, null_log_likelihood = (as_weighted * value for value in model.log_likelihoods())
        worths = estimated.worths.join(first_shares(sample, cache(people.first_shares)))
        beats, beats_counted = pair_shares(sample, model.worths, model.leading)
        best_first = np.concatenate(model.orders)
        coefficients = [estimated.coefficients, *label_coefficients(sample.data, model.worths)]
        progress(_AFTER_WORTHS, 1)

        persons = all_times.person_by_person(rng) if data.X.shape[1] else all_times
        folds = []
        for scored in scored_folds(persons, seed):
            folds.append(scored)
            progress(_AFTER_WORTHS + _FOR_A_FOLD * len(folds), 1)
        held_out = held_out_summary(persons, folds)
        losses = importance(persons, folds, rng)
        progress(_AFTER_IMPORTANCE, 1)
        predicts = held_out is not None and held_out.better
        gain_of_lines = held_out.tau - held_out.constant_tau if held_out and line_terms.features else 0
        leading = those_that_matter(losses, gain_of_lines) if predicts else []

        # The segments' test takes each row for a person. If they may be copies, only held-out rows can vouch for it.
        people_may_repeat = not sample.counted and bool(repeated_people(sample.data))
        present_persons = persons.faded(recency)
        tree = SegmentTree(present_persons, line_terms, may_split=predicts or not people_may_repeat)
        segments = tree.segments(rng)
        progress(_AFTER_SEGMENTS, 1)
        rows_predict = predicts and (data.lines is None or bool(leading))
        classes = find_classes(people)
        return cls(
            name=data.name,
            subgroups=sample.data.subgroups,
            ordinal=tuple(group.name for group in data.subgroups if len(group.labels) == 1),
            rows=len(sample),
            tied_rows=int(sample.is_tied.sum()),
            ids=sample.id_count,
            has_ids=data.groups is not None,
            people_may_repeat=people_may_repeat,
            people=round(sample.weights.sum()) if sample.counted else None,
            picks=model.likelihood.only_picks,
            marks_picks=_marks_picks(sample.data),
            has_row_features=bool(data.X.shape[1]),
            line_features=line_features(data),
            places={term.name: term.contrast for term in line_terms.places},
            caveats=Caveats.of(sample, model),
            close_levels=attributes.close_levels(contrasts),
            price=price,
            none=data.recipe.get("none"),
            worths=worths[_WORTH_COLUMNS].iloc[best_first],
            beats=beats,
            beats_counted=beats_counted,
            separated=estimated.separated.iloc[best_first],
            coefficients=pd.concat([table for table in coefficients if len(table)] or coefficients),
            part_worths=attributes.part_worths(contrasts),
            attributes=attributes.importance(people),
            willingness_to_pay=willingness_to_pay(attributes.of_products, price, contrasts),
            slopes=slopes_by_label(model),
            log_likelihood=log_likelihood,
            null_log_likelihood=null_log_likelihood,
            importance=losses,
            held_out=held_out,
            leading=leading,
            effects=effects(present_persons, line_terms, leading, rng),
            segments=segments,
            segments_tested=bool(tree.variables),
            differences=people.differences((persons, folds) if rows_predict else None),
            classes=classes.table(people),
            class_traits=traits(classes, sample, attributes.with_none),
            classes_are_distinct=classes.distinct,
            half_life=None if recency is None else recency.half_life,
            trend=trend(all_times, model, recency),
            time=data.time_column,
            dated=bool(data.recipe.get("dated")),
            _people=people,
            _members=classes.members + 1,
        )


def _marks_picks(data: Dataset) -> bool:
    """Whether every row picks one label in each subgroup, so that 1 − regret is the hit rate."""
    offer = data.offer
    if data.line_scores is None or not offer.per_ranking(has_preference, data.line_ranks).all():
        return False
    return all(is_pick_one(each.line_ranks, each.line_scores, each.offer) for each in each_subgroup(data))
