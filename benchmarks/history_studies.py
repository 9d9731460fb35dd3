"""Four choice studies as plain arrays, with each person's last tasks held out. They lie in SGPNN_DATA/choice."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Study:
    """The columns of a long-form file. `coded` are those whose categories the peers get as 0/1 attributes."""

    file: str
    person: str
    task: str
    answer: str
    attributes: tuple[str, ...]
    coded: str | None = None
    label: str | None = None


STUDIES = {
    "camera": Study(
        "camera.csv", "resp", "task", "choice", ("brand", "pixels", "zoom", "video", "swivel", "wifi", "price"), "brand"
    ),
    "electricity": Study("electricity_long.csv", "id", "chid", "choice", ("pf", "cl", "loc", "wk", "tod", "seas")),
    "yogurt": Study("yogurt_long.csv", "id", "chid", "choice", ("feat", "price"), "alt", "alt"),
    "maxdiff": Study("maxdiff.csv", "id", "block", "value", (), "issue", "issue"),
}


def lines_of(study):
    """The file's lines, with `held_out`: a person's last three tasks, the last of four to seven, and none of fewer."""
    lines = pd.read_csv(Path(os.environ["SGPNN_DATA"]) / "choice" / study.file)
    if study.coded:
        lines[study.coded] = lines[study.coded].astype("category")
    from_last = lines.groupby(study.person)[study.task].rank(method="dense", ascending=False)
    tasks = lines.groupby(study.person)[study.task].transform("nunique")
    lines["held_out"] = from_last <= np.select([tasks >= 8, tasks >= 4], [3, 1], 0)
    return lines.sort_values([study.person, study.task], kind="stable", ignore_index=True)


def tasks_of(study, lines):
    """Each task's person, its alternatives × attributes, and its best alternative, as the peers take them.

    A worst pick is a further task: the best of the negated attributes, which is MaxDiff's usual coding.
    """
    attributes = lines[[name for name in study.attributes if name != study.coded]]
    if study.coded:
        categories = pd.get_dummies(lines[study.coded])
        attributes = attributes.join(categories.drop(columns="none" if "none" in categories else categories.columns[0]))
    alternatives = lines.groupby([study.person, study.task]).size().max()
    people = lines[study.person].to_numpy()[::alternatives]
    design = attributes.to_numpy(float).reshape(len(people), alternatives, -1)
    answers = lines[study.answer].to_numpy().reshape(len(people), alternatives)
    if answers.min() < 0 and not lines["held_out"].any():
        people, design, answers = np.r_[people, people], np.r_[design, -design], np.r_[answers, -answers]
    return people, design, answers.argmax(axis=1)


def calibration_error(chances, outcomes):
    """The mean gap between the chances and how often they came true, in ten bins."""
    bins = np.minimum(10 * chances, 9).astype(int).ravel()
    return np.abs(np.bincount(bins, (chances - outcomes).ravel())).sum() / chances.size
