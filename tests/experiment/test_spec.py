import pytest

from sgpnn_cli.errors import InputError
from sgpnn_cli.experiment.spec import load_spec
from sgpnn_cli.experiment.spec_files import spec_path
from sgpnn_cli.files import shipped

IRIS = "datasets: [iris]\n"
BASE = IRIS + "methods: [constant]\n"
BOMB = "a0: &a0 [x, x, x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}]\n" for i in range(30))


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "spec.yaml").write_text(text)
        return load_spec(tmp_path / "spec.yaml")

    return from_text


@pytest.mark.parametrize("path", sorted(shipped("experiments").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_specs_are_valid(path):
    if path.stem == "nclor":
        pytest.importorskip("skordinal")
    assert load_spec(spec_path(path.stem)).name == path.stem


def test_numbers_and_words_mean_what_people_expect(load):
    spec = load(
        "datasets: [{name: 2020, file: f.csv, ranks: [no, 007, on]}]\n"
        "methods: [{name: pnn, params: {learning_rate: 5e-3}}]"
    )
    assert [method.name for method in spec.methods] == ["constant", "pnn"]
    assert spec.methods[1].params == {"learning_rate": 0.005}
    assert (spec.datasets[0].name, spec.datasets[0].ranks) == ("2020", ["no", "007", "on"])


def test_a_dataset_is_named_after_its_file(load):
    assert load("datasets: [{file: in/survey.csv.gz, ranks: L*}]\nmethods: [pnn]").datasets[0].name == "survey"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "evaluaton: {}", "unknown key 'evaluaton'. Did you mean 'evaluation'"),
        (BASE + "evaluation: {repeat: 2}", "evaluation: unknown key 'repeat'. Did you mean 'repeats'"),
        (BASE + "evaluation: {folds: 5, test_size: 0.2}", "not both"),
        (BASE + "evaluation: {test_size: 20}", "evaluation.test_size: .* less than 1"),
        (BASE + "missing: 1", "missing"),
        (BASE + "metrics: [tua]", r"metrics\[0\]: unknown metric 'tua'. Did you mean 'tau'"),
        (BASE + "search_metric: tua", "search_metric: unknown metric 'tua'"),
        (BASE + "name: Reference", "kept for the project's own runs"),
        (BASE + "seed: 1\nseed: 2", "line 4: the key 'seed' is given twice"),
        (BASE + "seed: !!python/object/apply:os.getcwd []", "line 3"),
        ("datasets: [irsi]\nmethods: [pnn]", r"datasets\[0\]: .*Did you mean 'iris'"),
        ("datasets: [iris, iris]\nmethods: [pnn]", "two datasets"),
        ("datasets: [{name: a, conjoint: [a, iris]}]\nmethods: [pnn]", "contains itself"),
        ("datasets: [{name: iris, ranks: L*}]\nmethods: [pnn]", "'ranks' needs a file"),
        ("datasets: [d.csv]\nmethods: [pnn]", "as in {file: d.csv, ranks"),
        (BASE + "evaluation: {folds: x}", "evaluation.folds: give a number, or loo"),
        (IRIS, "methods: Field required"),
        (IRIS + "methods: [sgpn]", r"methods\[0\]: .*Did you mean 'sgpnn'"),
        (IRIS + "methods: [pnn, pnn]", "two methods"),
        (IRIS + "methods: [{name: pnn, params: {hiden: 3}}]", "Did you mean 'hidden'"),
        (IRIS + "methods: [{name: pnn, search: {dropout: [0, 2]}}]", "dropout=2 is not valid"),
        (IRIS + "methods: [{name: x, estimator: os.getcwd}]", "not a scikit-learn estimator class"),
        (IRIS + "methods: [{name: x, estimator: pathlib.Path}]", "not a scikit-learn estimator class"),
        (IRIS + "methods: [{name: x, estimator: not_installed.Ranker}]", "cannot be imported"),
        ("- a", "not a spec"),
        pytest.param("a: " + "[" * 5000, "nested deeper", id="deep"),
        pytest.param(BOMB, "aliases", id="aliases"),
        pytest.param("a: &a [*a]", "aliases", id="cycle"),
        pytest.param("#" * 2_000_000, "larger than the limit", id="large"),
    ],
)
def test_mistakes_are_named(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_missing_extra_is_refused_with_the_install_command(load, monkeypatch):
    from sgpnn_cli.training import learners

    learners._registered.cache_clear()
    monkeypatch.setattr("sgpnn_cli.models.registry.find_spec", lambda _: None)
    with pytest.raises(InputError, match=r"pip install '.\[ordinal\]'"):
        load(IRIS + "methods: [svor]")
