"""From a spec to its loaded datasets and the models to fit on them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import Conjoint, Data, conjoin, feature_count, row_count, sources_of
from sgpnn_cli.datasets.describe import distinct_share
from sgpnn_cli.datasets.opening import open_file, renamed, unified
from sgpnn_cli.errors import DataUnavailable, InputError
from sgpnn_cli.experiment.jobs import Job
from sgpnn_cli.experiment.learners import piece_of
from sgpnn_cli.experiment.spec import DatasetEntry, Evaluation, MethodEntry, Spec
from sgpnn_cli.experiment.splits import Split, groups_of
from sgpnn_cli.rankings.forms import ranked_count, slices

MAX_SPLITS = 100_000


@dataclass(frozen=True)
class Cell:
    """One model to tune and fit, and the subgroups that it predicts."""

    dataset: str
    subgroups: tuple[str, ...]
    method: MethodEntry
    job: Job
    search_folds: int


@dataclass(frozen=True)
class Task:
    """A loaded dataset with its splits. `origins` names the independent data behind each source."""

    name: str
    data: Data
    family: str
    origins: tuple[str, ...]
    methods: list[MethodEntry]
    splits: list[Split]
    search_folds: int
    evaluation: dict[str, Any]

    @property
    def digest(self) -> str:
        return "+".join(source.digest for source in sources_of(self.data))

    def cells(self, curves: bool) -> Iterator[Cell]:
        sources = sources_of(self.data)
        for method in self.methods:
            learner = method.learner()
            for part in learner.parts(sources):
                names = tuple(group.name for i, index in part for group in piece_of(sources[i], index).subgroups)
                pieces = tuple((sources[i].digest, index) for i, index in part)
                for split in self.splits[: method.splits]:
                    yield Cell(self.name, names, method, Job(pieces, split, learner, curves), self.search_folds)

    def facts(self) -> dict[str, Any]:
        """What `run.json` says of the dataset."""
        subgroups = [
            {
                "name": group.name,
                "source": origin,
                "labels": len(group.labels),
                "levels": len(group.levels),
                "rankings": int((ranked_count(source.ranks[:, at]) > 0).sum()),
                "distinct": distinct_share(source.ranks[:, at]),
            }
            for source, origin in zip(sources_of(self.data), self.origins, strict=True)
            for group, at in zip(source.subgroups, slices(source.sizes), strict=True)
        ]
        return {
            "rows": row_count(self.data),
            "features": feature_count(self.data),
            "digest": self.digest,
            "family": self.family,
            "sources": list(dict.fromkeys(self.origins)),
            "missing": self.splits[0].missing,
            "split": "product-rows" if self.splits[0].leak else "sources",
            "evaluation": self.evaluation | {"search_folds": self.search_folds},
            "subgroups": subgroups,
            "methods": {method.name: len(self.splits[: method.splits]) for method in self.methods},
        }


def task_names(spec: Spec, entry: DatasetEntry) -> dict[str, float]:
    """The entry's name, or one name for each of its several rates of missing labels, such as `iris@30%`."""
    rates = spec.evaluation.overridden(entry.evaluation).missing
    return {f"{entry.name}@{100 * rate:g}%" if rate and len(rates) > 1 else entry.name: rate for rate in rates}


class Planner:
    """Loads each dataset of a spec once. Files are relative to `folder`."""

    def __init__(self, spec: Spec, folder: Path) -> None:
        self.spec = spec
        self.folder = folder
        self._loaded: dict[str, tuple[Data, str, tuple[str, ...]]] = {}

    def files(self) -> list[Path]:
        return [self.folder / Path(entry.file).expanduser() for entry in self.spec.datasets if entry.file]

    def load(self, entry: DatasetEntry) -> tuple[Data, str, tuple[str, ...]]:
        """The entry's data, its family, and the origin of each source."""
        if entry.name not in self._loaded:
            data, family, origins = self._read(entry)
            self._loaded[entry.name] = renamed(unified(data) if entry.unify else data, entry.name), family, origins
        return self._loaded[entry.name]

    def _read(self, entry: DatasetEntry) -> tuple[Data, str, tuple[str, ...]]:
        if entry.conjoint:
            members = [self.load(self.spec.entry(name)) for name in entry.conjoint]
            origins = tuple(origin for member in members for origin in member[2])
            return conjoin(entry.name, [member[0] for member in members]), "conjoint", origins
        if entry.file:
            path = self.folder / Path(entry.file).expanduser()
            if not path.exists():
                raise DataUnavailable(f"There is no file {path}.")
            data = open_file(path, entry.label_options())
            return data, "file", (entry.file,) * len(sources_of(data))
        known = catalogue.entry(entry.source or entry.name)
        data = catalogue.load(entry.source or entry.name)
        return data, known.family, tuple(known.origin or source.name for source in sources_of(data))

    def tasks(self, entry: DatasetEntry) -> Iterable[Task]:
        data, family, origins = self.load(entry)
        evaluation = self.spec.evaluation.overridden(entry.evaluation)
        is_product = isinstance(data, Conjoint)
        leak = is_product and evaluation.split == "product-rows"
        if not is_product and entry.evaluation.split == "product-rows":
            raise InputError(f"split: product-rows needs conjoint data, and '{entry.name}' is not.")
        folds, repeats = _folds_and_repeats(data, evaluation)
        test_size = None if evaluation.folds else evaluation.test_size or 0.2
        scheme = {"test_size": test_size} if test_size else {"folds": evaluation.folds}
        for name, missing in task_names(self.spec, entry).items():
            splits = [
                Split(self.spec.seed, repeat, fold, folds, test_size, missing, leak)
                for repeat in range(repeats)
                for fold in range(folds)
            ]
            search_folds = evaluation.search_folds or (2 if is_product else 5)
            methods = self.spec.methods_for(entry.name)
            yield Task(name, data, family, origins, methods, splits, search_folds, scheme | {"repeats": repeats})


def _folds_and_repeats(data: Data, evaluation: Evaluation) -> tuple[int, int]:
    smallest = min(sources_of(data), key=lambda source: groups_of(source).max())
    groups, unit = int(groups_of(smallest).max()) + 1, "row" if smallest.groups is None else "id"
    if evaluation.folds == "loo" and isinstance(data, Conjoint):
        raise InputError(
            f"Leave-one-out has no meaning for the conjoint dataset '{data.name}'. Give it a number of folds."
        )
    folds, repeats = (groups, 1) if evaluation.folds == "loo" else (evaluation.folds or 1, evaluation.repeats)
    if groups < max(folds, 2):
        has = f"{groups} {unit}{'s' * (groups != 1)}"
        raise InputError(f"'{smallest.name}' has {has}, and this evaluation needs {max(folds, 2)}.")
    if folds * repeats > MAX_SPLITS:
        raise InputError(f"'{data.name}' would have {folds * repeats:,} splits; the limit is {MAX_SPLITS:,}.")
    return folds, repeats
