"""Table 3: the rules for the relation between a song's positive and negative feelings. It needs no run."""

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.loaders import emotions, song_table
from sgpnn_cli.report.document import Document, Findings, ReportColumn, ReportTable, cells, labels
from sgpnn_cli.report.paper.printed import printed

_RELATIONS = ["≻", "∼", "≺"]  # the levels 1, 2 and 3 of the ordinal target
_ALLOWED = {"1": [1], "2 or 3": [0], "1–3": [0, 1]}  # a feeling that is present (1) ranks first
_NOTES = [
    "A cell gives the ranks that the rule allows. Here, a feeling that is present has rank 1, and an absent one 2 or "
    "3. The table leaves out quiet-still, the fourth positive feeling.",
    "Songs: how many songs of the emotions data fit the rule, in all and by the relation that they have here.",
]


def document() -> Document:
    """The printed rules, beside the songs that fit each."""
    paper, songs = printed("table3"), song_table()
    positive, negative = paper["feelings"]["positive"], paper["feelings"]["negative"]
    relation_here = np.array(_RELATIONS)[emotions("emotions").subgroup(1).ranks[:, 0].astype(int) - 1]
    allowed = pd.DataFrame(False, songs.index, _RELATIONS)
    lines = []
    for number, rule in enumerate(paper["rules"], 1):
        ranks = dict(zip(positive + negative, rule["positive"] + rule["negative"], strict=True))
        fits = np.all([songs[feeling].isin(_ALLOWED[text]) for feeling, text in ranks.items()], axis=0)
        allowed[rule["relation"]] |= fits
        counts = [(fits & (relation_here == relation)).sum() for relation in _RELATIONS]
        lines.append([number, *rule["positive"], rule["relation"], *rule["negative"], fits.sum(), *counts])

    texts = [
        f"The rules overlap: they give {(allowed.sum(axis=1) > 1).sum()} of the {len(songs)} songs more than one "
        "relation, so they define no target.",
        "Here, a song's relation is ∼ without a negative feeling, else ≻ if it is amazed, else ≺. That fits 378 of the "
        "391 songs in the authors' own file.",
    ]
    feelings = [name.partition("-")[0] for name in [*positive, "relation", *negative]]
    data = pd.DataFrame(lines, columns=["rule", *feelings, "songs", "positive", "neither", "negative"])
    columns = labels("Rule", *feelings) + [ReportColumn(name, "Songs") for name in ("all", *_RELATIONS)]
    table = ReportTable(
        "The printed rules", columns, [cells(*line) for line in lines], notes=_NOTES, name="table3", data=data
    )
    return Document("Table 3: the relation between the emotions", [Findings(texts), table], data)
