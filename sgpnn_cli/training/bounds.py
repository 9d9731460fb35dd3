"""Bounds on mean scores, which let a script fail when a method gets worse: `--fail-under` and `--fail-over`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite, isnan, nan
from typing import Any

from sgpnn_cli.errors import InputError, for_caller, suggest

# `"tau=0.8"`, `["tau=0.8", "rpc:top1=0.5"]` or `{"tau": 0.8}`
GivenBounds = str | Iterable[str] | Mapping[str, float] | None
# An entry for each dataset, subgroup and method, with those three keys and each metric's mean.
Summary = Sequence[Mapping[str, Any]]


class BoundMissed(Exception):
    """A mean score missed `fail_under` or `fail_over`. `result` is what the call would have returned.

    A comparison's results have been written. The command line exits with status 3, and `train` saves no model.
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


@dataclass(frozen=True)
class Bound:
    """The least or the most that a metric's mean may be. Without a `method`, it holds for all but `constant`."""

    option: str
    method: str | None
    metric: str
    limit: float

    def __str__(self) -> str:
        method = f"{self.method}:" if self.method else ""
        return f"{self.option} {method}{self.metric}={self.limit:g}"

    def judges(self, method: str) -> bool:
        return method == self.method if self.method else method != "constant"

    def allows(self, mean: float) -> bool:
        return mean >= self.limit if self.option == "--fail-under" else mean <= self.limit


def parse_bounds(fail_under: GivenBounds, fail_over: GivenBounds) -> list[Bound]:
    """The bounds that were given as `[METHOD:]METRIC=VALUE`."""
    given = {"--fail-under": fail_under, "--fail-over": fail_over}
    return [_parse(option, text) for option, bounds in given.items() for text in _texts(bounds)]


def require_matches(bounds: Iterable[Bound], methods: Collection[str], metrics: Collection[str]) -> None:
    """Refuse a bound that can match none of these methods or metrics. Call it before the work."""
    for bound in bounds:
        if bound.metric not in metrics:
            raise InputError(f"{bound} names a metric that is not measured here. {suggest(bound.metric, metrics)}")
        if any(map(bound.judges, methods)):
            continue
        if bound.method:
            raise InputError(f"{bound} names a method that is not run here. {suggest(bound.method, methods)}")
        raise InputError(f"{bound} judges every method but constant, and there is none. Write constant:{bound.metric}.")


def verdicts(bounds: Iterable[Bound], summary: Summary) -> list[dict[str, Any]]:
    """For each bound and each mean that it judges, whether it `held`: the `bounds` of `--json`.

    A bound that finds no mean to judge has one entry without a mean, and has not held.
    """
    found = []
    for bound in bounds:
        judged = [entry for entry in summary if bound.judges(entry["method"]) and _has_mean(entry, bound.metric)]
        for entry in judged or [{"method": bound.method}]:
            mean = entry.get(bound.metric)
            about = {key: entry.get(key) for key in ("dataset", "subgroup", "method")}
            held = mean is not None and bound.allows(mean)
            found.append({"bound": str(bound), **about, "metric": bound.metric, "mean": mean, "held": held})
    return found


def enforce(bounds: Iterable[Bound], summary: Summary, result: Any = None) -> None:
    """Raise `BoundMissed`, with a line for each mean that misses a bound.

    A bound that found no mean to judge is an error, or else a script would pass without having checked anything.
    """
    lines = []
    for verdict in verdicts(bounds, summary):
        if verdict["mean"] is None:
            raise InputError("{bound} matches nothing: no method that it judges has a mean {metric}.".format(**verdict))
        if not verdict["held"]:
            lines.append(
                "Missed {bound}: {method} has {metric} {mean:.6g} on {dataset} ({subgroup}).".format(**verdict)
            )
    if lines:
        raise BoundMissed(for_caller("\n".join(lines)), result)


def _texts(given: GivenBounds) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{name}={limit}" for name, limit in given.items()]
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(map(str, given))
    return [] if given is None else [str(given)]


def _parse(option: str, text: str) -> Bound:
    name, _, value = text.rpartition("=")
    method, _, metric = name.rpartition(":")
    try:
        limit = float(value)
    except ValueError:
        limit = nan
    if not metric.strip() or not isfinite(limit):
        raise InputError(f"{option} takes [METHOD:]METRIC=VALUE, such as tau=0.8, not '{text}'.")
    return Bound(option, method.strip() or None, metric.strip(), limit)


def _has_mean(entry: Mapping[str, Any], metric: str) -> bool:
    return entry.get(metric) is not None and not isnan(entry[metric])
