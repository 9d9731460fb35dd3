"""What is preferred, what that depends on, and which segments of the rows differ."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sgpnn_cli.explanation.effects import effects, those_that_matter
from sgpnn_cli.explanation.importance import HeldOut, importance
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.explanation.segments import segments
from sgpnn_cli.explanation.worths import coefficients, overall
from sgpnn_cli.reading.dataset import Dataset, Subgroup


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What `explain` found, as tables.

    Labels have the names of the columns of `Y`. All intervals are 95% intervals.

    Attributes
    ----------
    worths : a row per label, the best first within each subgroup. `worth` is the Plackett–Luce log-worth, with mean 0,
        the interval `low` to `high` and the standard error `se`. `first` is the model's chance of being first, and
        `rows` counts the label's rankings. Labels of one `component` have all beaten each other, at least through
        others. A label that was never compared has NaN, and component 0.
    beats : labels × labels, the model's chance that the row's label is ranked above the column's.
    separated : labels × labels, whether the interval of the difference of their worths leaves out 0.
    coefficients : a row per line or label feature: its `kind`, the `coefficient` per unit, `se`, `low`, `high`, and
        whether its `model` was `joint` or held it `alone`.
    importance : a row per feature, the most important first. `importance` is the held-out tau that is lost when the
        feature is shuffled, with `se`, `low` and `high`. On scores, `regret` is the regret that is gained.
    held_out : the held-out scores behind `importance`, and whether they are `better` than the constant ranking's.
        None without features, or with fewer than ten ids.
    effects : for the features that matter, a row per `value` and `label`. `standing` is the share of the other ranked
        labels that it beats there.
    segments : a row per segment, and one row where the data shows none: its `rule`, `rows`, their `weight`, the `order`
        of its labels, the rule's `conditions` by feature, its last split's `p`, and `worth.<label>` for each label.
    """

    name: str
    subgroups: tuple[Subgroup, ...]
    ordinal: tuple[str, ...]  # the targets that were left out
    rows: int
    ids: int
    people: int | None  # where the weights are counts
    has_features: bool
    worths: pd.DataFrame
    beats: pd.DataFrame
    separated: pd.DataFrame
    coefficients: pd.DataFrame
    importance: pd.DataFrame
    held_out: HeldOut | None
    effects: pd.DataFrame
    segments: pd.DataFrame

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Self:
        sample = Sample.of(data)
        streams = np.random.default_rng(seed).spawn(4)
        people = sample.individuals(streams[0]) if data.X.shape[1] else sample
        found = overall(sample)
        losses, held_out = importance(people, streams[1])
        return cls(
            name=data.name,
            subgroups=sample.data.subgroups,
            ordinal=tuple(group.name for group in data.subgroups if len(group.labels) == 1),
            rows=len(sample),
            ids=int(sample.units.max()) + 1,
            people=round(sample.weights.sum()) if sample.counted else None,
            has_features=bool(data.X.shape[1]),
            worths=found.worths,
            beats=found.beats,
            separated=found.separated,
            coefficients=coefficients(sample),
            importance=losses,
            held_out=held_out,
            effects=effects(people, those_that_matter(losses) if held_out and held_out.better else [], streams[2]),
            segments=segments(people, streams[3]),
        )
