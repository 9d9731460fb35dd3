from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, logsumexp
from simulated import TASTES, choice_lines, choice_study, dataset, draw, model_of

from sgpnn_cli import explain, read
from sgpnn_cli.explanation.classes import find_classes
from sgpnn_cli.explanation.mixture import MixtureLikelihood
from sgpnn_cli.explanation.people import People
from sgpnn_cli.explanation.sample import Sample

pytestmark = pytest.mark.filterwarnings("ignore:.*only number the tasks")
CAMPS = np.array([[2, 1, 0, -1, -2], [-2, 2, 1, 0, -1], [0, -2, -1, 2, 1]])


def people_of(data):
    model = model_of(data)
    return People(model.sample, model)


def test_planted_classes_are_found_with_their_shares_members_and_features():
    rng, camp = np.random.default_rng(0), np.repeat([0, 1, 2], [200, 120, 80])
    X = pd.DataFrame({"age": rng.integers(20, 50, 400) + 20 * (camp == 1), "town": rng.choice(list("abc"), 400)})
    person = np.arange(400).repeat(3)
    found = explain(dataset(draw(CAMPS[camp[person]], rng), X.iloc[person].reset_index(drop=True), groups=person))
    np.testing.assert_allclose(found.classes["share"], [0.5, 0.3, 0.2], atol=0.01)
    np.testing.assert_allclose(found.classes.drop(columns="share"), CAMPS, atol=0.3)
    assert (found.individuals["class"] == camp + 1).mean() > 0.98
    assert found.classes_are_distinct and "3 classes, of 50%, 30% and 20%" in repr(found)
    assert "likes L0 less" in found.class_traits.loc[2, "tastes"]
    assert found.class_traits.loc[2, "features"].startswith("age: 5") and "town" not in str(found.class_traits)


@pytest.mark.parametrize("answer", ["pick", "best and worst", "top 2"])
def test_classes_are_found_in_other_answers(answer):
    rng, person = np.random.default_rng(0), np.arange(300).repeat(8)
    ranks = draw(CAMPS[(person % 3 == 0) * 1], rng)
    ranks = np.minimum(ranks, 3) if answer == "top 2" else np.minimum(ranks, 2) + (answer != "pick") * (ranks == 5)
    classes = find_classes(people_of(dataset(ranks, groups=person)))
    np.testing.assert_allclose(classes.mixture.shares, [2 / 3, 1 / 3], atol=0.02)


def test_a_class_that_wants_the_opposite_is_described_so():
    found = explain(choice_study(0, 300, tastes=[[0, 0, 1.5, -0.3], [0, 0, 1.5, -0.3], [0, 0, -1.5, -0.3]]))
    assert found.class_traits["tastes"].tolist() == ["cares more for high size", "cares more for low size"]


def test_weights_move_the_shares():
    rng, camp = np.random.default_rng(0), np.arange(600) % 2
    data = dataset(draw(2 * CAMPS[camp], rng))
    for weights in (1 + 2.0 * camp, 1.5 + 3.0 * camp):  # counts, and survey weights
        np.testing.assert_allclose(explain(replace(data, weights=weights)).classes["share"], [0.75, 0.25], atol=0.02)


def test_people_who_are_alike_are_one_class():
    counts = [len(find_classes(people_of(choice_study(seed, 60))).mixture.shares) for seed in range(20)]
    assert counts == [1] * 20
    found = explain(choice_study(0, 60))
    assert found.classes.iloc[0].to_dict() == pytest.approx({"share": 1, **found.coefficients["coefficient"]})
    assert (found.individuals["class"] == 1).all() and "classes" not in repr(found)


def test_classes_of_a_continuum_are_called_a_summary():
    found = explain(choice_study(0, 300, spread=[2, 2, 2, 0.5]))
    assert len(found.classes) > 1 and not found.classes_are_distinct and "only a summary" in repr(found)


def test_the_mixture_has_the_likelihood_of_its_table():
    lines = choice_lines(0, 150, tastes=TASTES * [[1, 1, 1, 1], [-1, -2, 1, 0.3]])
    data = read(lines, long_key="task", id="person", scores="chosen", line_features="brand,size,price")
    people = people_of(data)
    classes = find_classes(people)
    table = classes.table(people)
    columns = [lines["brand"] == name.split()[1] if ":" in name else lines[name] for name in table.columns[1:]]
    utilities = (np.transpose(columns) @ table.iloc[:, 1:].to_numpy().T).reshape(150, 10, 3, -1)
    of_people = (log_softmax(utilities, axis=2) * lines["chosen"].to_numpy().reshape(150, 10, 3, 1)).sum(axis=(1, 2))
    expected = logsumexp(of_people, b=table["share"].to_numpy(), axis=1).sum()
    assert MixtureLikelihood(people.sample, people.model).log_likelihood(classes.mixture) == pytest.approx(expected)


def test_the_continuum_gives_all_answers_together_the_probability_1():
    rng, person = np.random.default_rng(0), np.arange(200).repeat(6)
    people = people_of(dataset(draw(rng.normal(0, 1.5, (200, 3))[person], rng), groups=person))
    orders = np.array([[1, 2, 3], [1, 3, 2], [2, 1, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]])
    pairs = np.stack([orders.repeat(6, axis=0), np.tile(orders, (6, 1))], axis=1).reshape(-1, 3)
    log_chances = people.log_chances(Sample.of(dataset(pairs, groups=np.arange(36).repeat(2))))
    assert np.exp(log_chances).sum() == pytest.approx(1, abs=0.03)


def test_known_likelihood_of_three_classes_on_camera(public_file):
    """That of R's flexmix."""
    features = "brand,pixels,zoom,video,swivel,wifi,price"
    path = public_file("choice/camera.csv")
    people = people_of(
        read(path, long_key="resp,task", id="resp", scores="choice", line_features=features, none="none")
    )
    likelihood = MixtureLikelihood(people.sample, people.model)
    mixture = likelihood.grown(likelihood.grown(likelihood.one_class))
    assert likelihood.log_likelihood(mixture) == pytest.approx(-5420.1, abs=0.2)


def test_a_feature_or_id_with_the_name_of_a_column_gets_an_underscore():
    lines = pd.read_csv(Path(__file__).parents[2] / "data" / "examples" / "coffee.csv")
    options = {"long_label": "brand", "scores": "chosen"}
    named = lines.rename(columns={"price": "class", "organic": "share"})
    found = explain(read(named, long_key="shopper,task", id="shopper", line_features="class,share", **options))
    assert list(found.individuals)[4:] == ["class_", "share_", "class"] and found.individuals["class_"].mean() < 0
    assert set(found.individuals["class"]) == set(found.classes.index)
    assert found.classes["share"].sum() == pytest.approx(1) and "share_" in found.classes

    named = lines.rename(columns={"shopper": "class"}).drop(columns=["price", "organic"])
    assert explain(read(named, long_key="class,task", id="class", **options)).individuals.index.name == "class_"
