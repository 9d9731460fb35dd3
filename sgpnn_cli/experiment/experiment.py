"""A spec together with all that it names: its datasets, each loaded once, and the user's own metrics."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sgpnn_cli.datasets import catalogue
from sgpnn_cli.datasets.conjoint import Conjoint, Data, conjoin, sources_of
from sgpnn_cli.datasets.opening import open_file, renamed, unified
from sgpnn_cli.datasets.prepared import input_files
from sgpnn_cli.errors import DataUnavailable
from sgpnn_cli.experiment.own_metric import OwnMetric
from sgpnn_cli.experiment.spec import DatasetEntry, Spec
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.training.own_code import imported, is_import_path


@dataclass(frozen=True)
class Loaded:
    """A dataset of a spec. `family` is the catalogue's, `file` or `conjoint`.

    `origins` names the independent data behind each source, so that a test across datasets counts it once.
    """

    data: Data
    family: str
    origins: tuple[str, ...]


@dataclass
class Experiment:
    """The files that `spec` names are relative to `folder`. Some datasets and metrics may be given as Python objects.

    `left_out` has, for each dataset, the default methods that cannot take it, and why.
    """

    spec: Spec
    folder: Path = Path()
    given_data: Mapping[str, Data] = field(default_factory=dict)
    given_metrics: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    left_out: dict[str, dict[str, str]] = field(default_factory=dict)
    _loaded: dict[str, Loaded] = field(default_factory=dict)

    @property
    def holds_objects(self) -> bool:
        """Whether some part exists in this process only, so that no spec file can repeat the run."""
        return bool(self.given_data or self.given_metrics or any(method.is_object for method in self.spec.methods))

    def files(self) -> list[Path]:
        """Every file that the datasets are read from."""
        files: list[Path] = []
        for entry in self.spec.datasets:
            if entry.file:
                files += input_files(self._path(entry.file))
                files += entry.label_options().relative_to(self.folder).sheets()
        return [file for file in files if file.is_file()]

    def own_metrics(self) -> dict[str, OwnMetric]:
        return {
            name: OwnMetric(name, self.given_metrics.get(name) or imported(name, "metric"))
            for name in self.spec.named_metrics()
            if name in self.given_metrics or is_import_path(name)
        }

    def load(self, entry: DatasetEntry) -> Loaded:
        if entry.name not in self._loaded:
            loaded = self._read(entry)
            if loaded.family == "file":
                loaded = replace(loaded, origins=tuple(map(self._origin, sources_of(loaded.data), loaded.origins)))
            data = unified(loaded.data) if entry.unify else loaded.data
            self._loaded[entry.name] = replace(loaded, data=renamed(data, entry.name))
        return self._loaded[entry.name]

    def _path(self, file: str) -> Path:
        return self.folder / Path(file).expanduser()

    def _origin(self, source: Dataset, fallback: str) -> str:
        """Datasets with the same features have one origin, as two questions of a survey do."""
        for earlier in self._loaded.values():
            for other, origin in zip(sources_of(earlier.data), earlier.origins, strict=True):
                if source.X.shape[1] and other.X.equals(source.X):
                    return origin
        return fallback

    def _read(self, entry: DatasetEntry) -> Loaded:
        if entry.name in self.given_data:
            data = self.given_data[entry.name]
            if data.name in catalogue.CATALOGUE and all(source.published for source in sources_of(data)):
                return _catalogued(data.name, data)
            family = "conjoint" if isinstance(data, Conjoint) else "file"
            return Loaded(data, family, (entry.name,) * len(sources_of(data)))
        if entry.conjoint:
            factors = [self.load(self.spec.entry(name)) for name in entry.conjoint]
            origins = tuple(origin for factor in factors for origin in factor.origins)
            return Loaded(conjoin(entry.name, [factor.data for factor in factors]), "conjoint", origins)
        if entry.file:
            path = self._path(entry.file)
            if not path.exists():
                raise DataUnavailable(f"There is no file {path}.")
            data = open_file(path, entry.label_options().relative_to(self.folder))
            return Loaded(data, "file", (entry.file,) * len(sources_of(data)))
        name = entry.source or entry.name
        return _catalogued(name, catalogue.load(name))


def _catalogued(name: str, data: Data) -> Loaded:
    known = catalogue.entry(name)
    return Loaded(data, known.family, tuple(known.origin or source.name for source in sources_of(data)))
