"""From a spec to its loaded datasets and the models to fit on them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import Conjoint, Data, conjoin, feature_count, row_count, sources_of
from sgpnn_cli.datasets.describe import distinct_share
from sgpnn_cli.datasets.opening import open_file, renamed, unified
from sgpnn_cli.datasets.prepared import input_files
from sgpnn_cli.errors import DataUnavailable, InputError, counted
from sgpnn_cli.experiment.jobs import FEW_LABELS, Job
from sgpnn_cli.experiment.own_metric import OwnMetric
from sgpnn_cli.experiment.spec import DatasetEntry, Evaluation, MethodEntry, Spec
from sgpnn_cli.rankings.forms import ranked_count, slices
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.learners import piece_of
from sgpnn_cli.training.own_code import imported, is_import_path
from sgpnn_cli.training.splits import Split, groups_of, uncounted

MAX_SPLITS = 100_000


@dataclass(frozen=True)
class Cell:
    """One model to tune and fit, and the subgroups that it predicts."""

    dataset: str
    data: Data
    subgroups: tuple[str, ...]
    method: MethodEntry
    job: Job
    search_folds: int


@dataclass(frozen=True)
class Task:
    """A loaded dataset with its splits. `origins` names the independent data behind each source."""

    name: str
    base: str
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

    def cells(self, curves: bool, calibrate: bool) -> Iterator[Cell]:
        sources = sources_of(self.data)
        calibrate = calibrate or all(sum(source.sizes) <= FEW_LABELS for source in sources)
        for method in self.methods:
            learner = method.learner()
            for part in learner.parts(sources):
                names = tuple(group.name for i, index in part for group in piece_of(sources[i], index).subgroups)
                pieces = tuple((sources[i].digest, index) for i, index in part)
                for split in self.splits[: method.splits]:
                    job = Job(pieces, split, learner, curves, calibrate)
                    yield Cell(self.name, self.data, names, method, job, self.search_folds)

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
            "base": self.base,
            "weighted": any(source.weights is not None for source in sources_of(self.data)),
            "missing": self.splits[0].missing,
            "train_size": self.splits[0].train_size,
            "split": "product-rows" if self.splits[0].leak else "sources",
            "evaluation": self.evaluation | {"search_folds": self.search_folds},
            "subgroups": subgroups,
            "methods": {method.name: len(self.splits[: method.splits]) for method in self.methods},
        }


def task_names(spec: Spec, entry: DatasetEntry) -> dict[str, tuple[float, float | None]]:
    """The entry's name with its rate of missing labels and its training size, or a name for each of several."""
    evaluation = spec.evaluation.overridden(entry.evaluation)
    rates = {f"@{100 * rate:g}%" if rate and len(evaluation.missing) > 1 else "": rate for rate in evaluation.missing}
    sizes: dict[str, float | None] = {
        f"@train={100 * size:g}%" if size <= 1 else f"@train={size:.0f}": size for size in evaluation.train_size or ()
    }
    if len(sizes) < 2:
        sizes = {"": next(iter(sizes.values()), None)}
    return {entry.name + rate + size: (rates[rate], sizes[size]) for rate in rates for size in sizes}


class Planner:
    """Loads each dataset of a spec once. Files are relative to `folder`. Some datasets and metrics may be `given`."""

    def __init__(
        self,
        spec: Spec,
        folder: Path,
        given: Mapping[str, Data] | None = None,
        functions: Mapping[str, Callable[..., Any]] | None = None,
    ) -> None:
        self.spec = spec
        self.folder = folder
        self.given = given or {}
        self.functions = functions or {}
        self.left_out: dict[str, dict[str, str]] = {}  # by dataset: the default methods that cannot take it, and why
        self._loaded: dict[str, tuple[Data, str, tuple[str, ...]]] = {}

    def files(self) -> list[Path]:
        """Every file that the datasets are read from."""
        return [
            file
            for entry in self.spec.datasets
            if entry.file
            for path in [self.folder / Path(entry.file).expanduser()]
            for file in (*input_files(path), *entry.label_options().relative_to(self.folder).sheets())
            if file.is_file()
        ]

    def own_metrics(self) -> dict[str, OwnMetric]:
        return {
            name: OwnMetric(name, self.functions.get(name) or imported(name, "metric"))
            for name in self.spec.metrics or ()
            if name in self.functions or is_import_path(name)
        }

    def load(self, entry: DatasetEntry) -> tuple[Data, str, tuple[str, ...]]:
        """The entry's data, its family, and the origin of each source."""
        if entry.name not in self._loaded:
            data, family, origins = self._read(entry)
            if family == "file":
                origins = tuple(map(self._origin, sources_of(data), origins))
            self._loaded[entry.name] = renamed(unified(data) if entry.unify else data, entry.name), family, origins
        return self._loaded[entry.name]

    def _origin(self, source: Dataset, name: str) -> str:
        """Datasets with the same features are one source, such as two questions of a survey."""
        if source.X.shape[1]:
            for data, _, origins in self._loaded.values():
                for other, origin in zip(sources_of(data), origins, strict=True):
                    if other.X.equals(source.X):
                        return origin
        return name

    def _read(self, entry: DatasetEntry) -> tuple[Data, str, tuple[str, ...]]:
        if entry.name in self.given:
            data = self.given[entry.name]
            if data.name in catalogue.CATALOGUE and all(source.published for source in sources_of(data)):
                return data, *_catalogued(data.name, data)
            return data, "conjoint" if isinstance(data, Conjoint) else "file", (entry.name,) * len(sources_of(data))
        if entry.conjoint:
            members = [self.load(self.spec.entry(name)) for name in entry.conjoint]
            origins = tuple(origin for member in members for origin in member[2])
            return conjoin(entry.name, [member[0] for member in members]), "conjoint", origins
        if entry.file:
            path = self.folder / Path(entry.file).expanduser()
            if not path.exists():
                raise DataUnavailable(f"There is no file {path}.")
            data = open_file(path, entry.label_options().relative_to(self.folder))
            return data, "file", (entry.file,) * len(sources_of(data))
        data = catalogue.load(entry.source or entry.name)
        return data, *_catalogued(entry.source or entry.name, data)

    def tasks(self, entry: DatasetEntry) -> Iterable[Task]:
        data, family, origins = self.load(entry)
        data = data if isinstance(data, Conjoint) else uncounted(data)
        evaluation = self.spec.evaluation.overridden(entry.evaluation)
        is_product = isinstance(data, Conjoint)
        leak = is_product and evaluation.split == "product-rows"
        if not is_product and entry.evaluation.split == "product-rows":
            raise InputError(f"split: product-rows needs conjoint data, and '{entry.name}' is not.")
        given = _given_folds(data, evaluation)
        folds, repeats = (given, evaluation.repeats) if given else _folds_and_repeats(data, evaluation)
        if folds * repeats > MAX_SPLITS:
            raise InputError(f"'{data.name}' would have {folds * repeats:,} splits; the limit is {MAX_SPLITS:,}.")
        test_size = None if given or evaluation.folds else evaluation.test_size or 0.2
        scheme: dict[str, Any] = {"test_size": test_size} if test_size else {"folds": evaluation.folds}
        if given:
            scheme = {"folds": given, "given": True}
        for name, (missing, train_size) in task_names(self.spec, entry).items():
            splits = [
                Split(self.spec.seed, repeat, fold, folds, test_size, missing, leak, train_size=train_size)
                for repeat in range(repeats)
                for fold in range(folds)
            ]
            search_folds = evaluation.search_folds or (2 if is_product else 5)
            methods, about = self.spec.methods_for(entry.name), scheme | {"repeats": repeats}
            yield Task(name, entry.name, data, family, origins, methods, splits, search_folds, about)


def _catalogued(name: str, data: Data) -> tuple[str, tuple[str, ...]]:
    known = catalogue.entry(name)
    return known.family, tuple(known.origin or source.name for source in sources_of(data))


def _given_folds(data: Data, evaluation: Evaluation) -> int:
    """How many of the data's own folds to run, or 0 for random splits.

    A user's fold column always holds. Published folds yield to the spec: fewer folds merge them, and other schemes
    ignore them.
    """
    having = [(int(source.folds.max()) + 1, source) for source in sources_of(data) if source.folds is not None]
    if not having:
        return 0
    count = min(count for count, _ in having)
    if count < 2:
        raise InputError(f"The --fold column of '{data.name}' holds one fold, and cross-validation needs two.")
    if not all(source.published for _, source in having) or not (evaluation.folds or evaluation.test_size):
        return count
    return evaluation.folds if isinstance(evaluation.folds, int) and evaluation.folds <= count else 0


def _folds_and_repeats(data: Data, evaluation: Evaluation) -> tuple[int, int]:
    smallest = min(sources_of(data), key=lambda source: groups_of(source).max())
    groups, unit = int(groups_of(smallest).max()) + 1, "row" if smallest.groups is None else "id"
    unit = "distinct row" if unit == "row" and groups < len(smallest) else unit
    if evaluation.folds == "loo" and isinstance(data, Conjoint):
        raise InputError(
            f"Leave-one-out has no meaning for the conjoint dataset '{data.name}'. Give it a number of folds."
        )
    folds, repeats = (groups, 1) if evaluation.folds == "loo" else (evaluation.folds or 1, evaluation.repeats)
    if groups < max(folds, 2):
        raise InputError(f"'{smallest.name}' has {counted(groups, unit)}, and this evaluation needs {max(folds, 2)}.")
    return folds, repeats
