"""The figures that others have published for the catalogue's datasets."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import yaml

from sgpnn_cli.files import shipped
from sgpnn_cli.report.targets import COMPLETE, Target


@cache
def _entries() -> list[dict[str, Any]]:
    return yaml.safe_load(shipped("data/published.yaml").read_bytes())


def published_figures(targets: Sequence[Target], metric: str) -> tuple[dict[Target, str], list[str]]:
    """The published figure of each target that has one, and notes that give the sources.

    A user's own file has none, whatever its name. Nor has a target whose training data was cut down.
    """
    comparable = {t.name: t for t in targets if t.about["family"] != "file" and t.condition == COMPLETE}
    figures: dict[Target, str] = {}
    sources = []
    for entry in _entries():
        names = [name for name in entry["figures"] if name in comparable]
        if names and metric in entry["metrics"]:
            figures |= {comparable[name]: entry["figures"][name] for name in names}
            sources.append(f"For {', '.join(names)}: {entry['source']}.")
    if not figures:
        return {}, []
    return figures, [" ".join(["Published: the best figure that we know of, measured on other splits.", *sources])]
