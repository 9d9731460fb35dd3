from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import dataset, draw, simulate

from sgpnn_cli import explain, load_dataset, read
from sgpnn_cli.errors import InputError
from sgpnn_cli.explanation.sample import Sample
from sgpnn_cli.rankings.forms import canonical
from sgpnn_cli.rankings.offers import Lines
from sgpnn_cli.reading.dataset import Subgroup
from sgpnn_cli.report.explanation.page import document


def test_a_planted_feature_leads_and_its_effect_is_shown():
    data = simulate(0, ids=400, shift=2)[0]
    found = explain(data)
    assert found.held_out.better and found.importance.index[0] == "age" and set(found.importance.index) == set(data.X)
    assert found.importance["low"].iloc[0] > found.importance["high"].iloc[1]
    standing = found.effects.query("label == 'L0'")["standing"]
    assert set(found.effects["feature"]) == {"age"} and standing.iloc[0] > 0.65 > 0.35 > standing.iloc[-1]
    assert list(found.worths.columns[:3]) == ["worth", "low", "high"] and abs(found.worths["worth"].mean()) < 1e-9
    pd.testing.assert_frame_equal(explain(data).importance, found.importance)


@pytest.mark.parametrize("with_ids", [True, False])
def test_repeated_rows_of_noise_explain_nothing(with_ids):
    data = simulate(0, ids=60, repeats=5)[0]
    found = explain(data if with_ids else replace(data, groups=None))
    assert not found.held_out.better and found.effects.empty and len(found.segments) == 1
    assert found.ids == (60 if with_ids else 300)
    assert "do not beat the constant ranking" in repr(found)
    assert not [name for name in document(found).parts() if name.startswith(("importance", "effect"))]


def test_a_molecule_counts_as_one_feature_and_scores_give_regret():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 7)), columns=["m.a", "m.b", "m.c", "noise", "p.0", "p.1", "p.2"])
    scores = 10 * (np.outer(X["m.b"], [1, 0, -1]) - X.iloc[:, 4:].to_numpy())
    lines = Lines(*np.divmod(np.arange(900), 3), pd.DataFrame({"price": X.iloc[:, 4:].to_numpy().ravel()}))
    molecule = {"molecule": list(X)[:3]}
    found = explain(dataset(canonical(-scores), X.iloc[:, :4], line_scores=scores, listed=lines, feature_sets=molecule))
    assert list(found.importance.index) == ["molecule", "noise"] and found.attributes.index[0] == "price"
    assert found.importance["regret_low"].iloc[0] > 1 and abs(found.importance.loc["noise", "regret"]) < 0.3
    assert set(found.effects["column"]) == {"m.b"}
    assert found.coefficients.loc["price", "coefficient"] < 0
    assert "regret gained" in repr(found)


def test_a_cross_table_of_counts_is_held_out_person_by_person():
    table = pd.DataFrame({"town": list("aabb"), "order": ["x>y", "y>x"] * 2, "people": [90, 10, 30, 70]})
    found = explain(read(table, ordering="order", weight="people"))
    assert found.people == found.held_out.rows == 200 and found.held_out.tau == pytest.approx(0.6)
    assert found.segments["rule"].tolist() in (["town is a", "town is b"], ["town is b", "town is a"])


def test_rankings_without_features_have_worths_and_one_segment():
    found = explain(read(pd.DataFrame({"order": ["a>b>c", "a>b", "a>c=b", "c>a"]}), ordering="order"))
    assert found.worths.index[0] == "a" and found.importance.empty and found.segments["rows"].tolist() == [4]
    assert "no features" in repr(found)


def test_subgroups_have_their_own_worths_and_ordinal_targets_are_left_out():
    first, second = simulate(0, ids=8)[0], simulate(1, ids=8, labels=3)[0]
    groups = (
        Subgroup("taste", tuple("abcde")),
        Subgroup("stars", ("stars",), ("1", "2")),
        Subgroup("look", tuple("abc")),
    )
    ranks = np.hstack([first.ranks, np.ones((8, 1)), second.ranks])
    found = explain(replace(first, line_ranks=ranks, subgroups=groups))
    alone = explain(second).worths
    np.testing.assert_allclose(found.worths.iloc[5:].astype(float), alone.astype(float), atol=1e-4)
    assert np.isnan(found.beats.loc["taste.a", "look.a"]) and "left out: stars" in repr(found)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("era", "only an ordinal target"),
        ("iris-wine", "Explain each by itself: iris, wine"),
        (dataset([[1, 1], [1, np.nan]]), "No row prefers"),
        (pd.DataFrame(), "read or load_dataset"),
    ],
    ids=["ordinal", "product", "ties", "frame"],
)
def test_what_cannot_be_explained_gets_one_message(data, message):
    with pytest.raises(InputError, match=message):
        explain(data)


def test_sushi_is_one_question_to_5000_people(public_file):
    public_file("sushi")
    data = Sample.of(load_dataset("sushi")).data
    assert data.ranks.shape == (5000, 10) and not np.isnan(data.ranks).any()


def test_known_worths_of_cassava(public_file):
    data = read(public_file("surveys/cassava.csv"), shown="option_*", best="overall_pos", worst="overall_neg")
    data = replace(data, X=data.X.iloc[:, :0])
    worths = explain(replace(data, listed=data.offer.bare().listed)).worths["worth"]  # the known fit has no places
    known = {"TMS6": 0.856, "Sape": 0.554, "TMEB1": 0.362, "Akpu": -0.954}
    assert worths.iloc[[0, 1, 2, -1]].to_dict() == pytest.approx(known, abs=1e-3)


def test_known_coefficient_of_owning_a_platform(public_file):
    data = read(
        public_file("surveys/game.csv"), long_key="chid", long_label="platform", ranks="ch", line_features="own"
    )
    assert explain(data).coefficients.loc["own", "coefficient"] == pytest.approx(0.966, abs=1e-3)


def test_a_category_with_many_levels_is_shuffled_as_one():
    rng = np.random.default_rng(0)
    city = rng.integers(90, size=400)
    X = {"zone": rng.choice(list("ns"), 400), "city": [f"c{number}" for number in city], "age": rng.random(400)}
    importance = explain(dataset(draw(2 * rng.normal(size=(90, 4))[city], rng), X)).importance["importance"]
    assert importance["city"] > 0.3
    assert importance[["zone", "age"]].abs().max() < 0.03


def test_long_names_leave_the_matrix_in_one_piece():
    names = [f"{name} {'of a very long name ' * 3}".strip() for name in ("first", "second", "third")]
    text = str(explain(read(pd.DataFrame([[1, 2, 3], [2, 1, 3], [1, 3, 2]], columns=names), ranks=names)))
    assert f"1. {names[0]}" in text
    assert "(continued)" not in text.partition("The chance that")[2]


def test_categories_are_spelt_as_in_the_file():
    table = pd.DataFrame({"country": ["USA", "Peru"] * 40, "tea": [1, 2] * 40, "mate": [2, 1] * 40, "id": range(80)})
    found = explain(read(table, ranks="tea,mate", id="id"))
    assert set(found.segments["rule"]) == {"country is USA", "country is Peru"}
    assert set(found.effects["value"]) == {"USA", "Peru"}


def test_names_keep_their_case_in_the_findings():
    ranks = np.tile([[1, 2, 3]] * 9 + [[3, 2, 1]], (5, 2))
    groups = (Subgroup("Taste", ("IPA", "Ale", "Stout")), Subgroup("Look", ("IPA", "Ale", "Stout")))
    text = repr(explain(replace(dataset(ranks), subgroups=groups)))
    assert "Taste: Overall, IPA has" in text and "iPA" not in text


def test_given_folds_are_held_out_whole():
    rng = np.random.default_rng(0)
    site = np.arange(300) // 30
    X = rng.normal(size=(10, 3))[site] + rng.normal(size=(300, 3)) / 100
    data = dataset(draw(np.zeros((10, 5)), rng)[site], pd.DataFrame(X).add_prefix("x"), groups=np.arange(300))
    assert explain(data).held_out.tau > 0.9
    held_out = explain(replace(data, folds=site)).held_out
    assert held_out.tau < 0.35 and not held_out.better


@pytest.mark.parametrize("X", [{"wave": np.ones(60)}, {"rare": np.arange(60.0) < 3}], ids=["constant", "rare"])
def test_nothing_is_said_of_segments_where_none_could_be_tested(X):
    data = dataset(draw(np.zeros((60, 4)), np.random.default_rng(0)), X, groups=np.arange(60))
    assert "segment" not in repr(explain(data)).lower()


def test_among_many_features_those_that_matter_get_a_close_look():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 150))).add_prefix("x")
    log_worths = X[["x7", "x99"]].to_numpy() @ rng.normal(size=(2, 30)) * 2
    found = explain(dataset(draw(log_worths, rng), X))
    assert set(found.leading) == {"x7", "x99"} and len(found.importance) == 150


def test_ids_with_tastes_of_their_own_are_told_from_those_without():
    rng = np.random.default_rng(0)
    tastes, person = rng.normal(size=(150, 5)) * [3, 1, 1, 1, 1], np.arange(150).repeat(6)
    ids = np.char.add("p", person.astype(str))
    found = explain(dataset(draw(tastes[person], rng), groups=ids))
    centred = tastes - tastes.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(found.differences["spread"], centred.std(axis=0), rtol=0.25)
    assert "The ids differ, most on L0" in repr(found)
    assert np.corrcoef(found.individuals.loc[ids[::6], "L0":"L4"].to_numpy().ravel(), centred.ravel())[0, 1] > 0.9
    assert explain(dataset(draw(np.zeros((900, 5)), rng), groups=ids)).differences.empty


def test_a_better_constant_is_not_credited_to_the_features():
    """On best and worst of four, the model's worths order close labels better than the consensus does."""
    for seed in range(6):
        data = simulate(seed, ids=110, repeats=9, labels=12, shown=4, best_worst=True)[0]
        noise = pd.DataFrame({"age": np.random.default_rng(seed).integers(20, 70, len(data))})
        assert not explain(replace(data, X=noise)).held_out.better
