"""More methods on the splits of a shipped spec: other libraries' peers, and our baselines that the spec leaves out.

python benchmarks/rivals.py [WORK...] [--jobs N]

Each work's means go to benchmarks/saved/WORK.csv, which `tables.py` sets beside the reference run of the same spec.
LightGBM and CatBoost come from PyPI. A run resumes from results/rivals-WORK. `aslib-further` has eight scenarios that
sgpnn-plus was not developed on: do not tune on them.
"""

import argparse
from pathlib import Path

from real_peers import PEERS
from saved_means import SAVED, means_of

from sgpnn_cli import compare
from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.experiment.spec_yaml import read_yaml

ROOT = Path(__file__).parents[1]
FAST = {"name": "sgpnn-plus-fast", "method": "sgpnn-plus", "params": {"fast": True}}
ON_RUN_TIMES = ["trees-on-rows", "trees-on-row-ranks", "forest-per-label", "lightgbm", "lrf"]


def shipped(name):
    return read_yaml(ROOT / "experiments" / f"{name}.yaml")


def family(name):
    return [dataset for dataset, entry in CATALOGUE.items() if entry.family == name]


def kebi():
    spec = shipped("kebi")
    entries = [entry if isinstance(entry, dict) else {"name": entry} for entry in spec["datasets"]]
    datasets = [entry for entry in entries if entry["name"] in family("semi-synthetic")]
    return spec | {"datasets": datasets, "methods": ["lightgbm", "catboost", "trees-on-row-ranks"]}


def aslib():
    return shipped("aslib") | {"methods": ON_RUN_TIMES}


def aslib_further():
    """No spec ships for these, so the methods of `aslib` run too."""
    spec = shipped("aslib")
    return spec | {"datasets": family("aslib-further"), "methods": [*spec["methods"], *ON_RUN_TIMES]}


def reactions():
    return shipped("reactions") | {"methods": [FAST, "trees-on-cells", "trees-on-cell-ranks", "forest-on-cells", "lrf"]}


def political():
    with_ties = {"name": "pairwise-forest", "params": {"ties": True}}
    return shipped("political") | {"methods": [FAST | {"params": {"fast": True, "ties": True}}, with_ties]}


WORKS = {"kebi": kebi, "aslib": aslib, "aslib-further": aslib_further, "reactions": reactions, "political": political}


def method_entry(method):
    if isinstance(method, str) and method in PEERS:
        return {"name": method, "estimator": "real_peers.Peer", "params": {"name": method}}
    return method


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("works", nargs="*", metavar="WORK", help=", ".join(WORKS))
    parser.add_argument("--jobs", type=int, default=0)
    asked = parser.parse_args()
    for work in asked.works or WORKS:
        spec = WORKS[work]()
        spec |= {"name": f"rivals-{work}", "methods": list(map(method_entry, spec["methods"])), "predictions": False}
        run = compare(spec, out=ROOT / "results" / spec["name"], jobs=asked.jobs)
        if not run.succeeded:
            raise SystemExit(f"{work} is incomplete, and was not saved.")
        means_of(run).to_csv(SAVED / f"{work}.csv", index=False, float_format="%.6g")


if __name__ == "__main__":
    main()
