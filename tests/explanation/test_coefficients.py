import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from simulated import dataset, draw

from sgpnn_cli import explain, read
from sgpnn_cli.explanation.label_features import label_coefficients

BRANDS = {"Acme": 0.0, "Bolt": 1.0, "Cosmo": -1.0}


def choices(tasks=1500):
    """Choices among three places on a screen. Students mind the price three times as much."""
    rng = np.random.default_rng(0)
    task = np.arange(tasks).repeat(3)
    lines = pd.DataFrame({"task": task, "place": ["left", "middle", "right"] * tasks, "person": task // 5})
    lines["student"] = np.where(lines["person"] % 2, "yes", "no")
    lines["brand"] = rng.choice(list(BRANDS), len(lines), p=[0.5, 0.25, 0.25])
    lines["price"] = rng.integers(100, 300, len(lines))
    utility = lines["brand"].map(BRANDS) - np.where(lines["student"] == "yes", 0.03, 0.01) * lines["price"]
    lines["chosen"] = (draw(utility.to_numpy().reshape(-1, 3), rng) == 1).ravel().astype(int)
    return lines


def test_nameless_alternatives_are_explained_by_their_attributes():
    lines = choices().drop(columns="place")
    found = explain(read(lines, long_key="task", id="person", scores="chosen", line_features="brand,price"))
    assert list(found.coefficients.index) == ["brand: Bolt against Acme", "brand: Cosmo against Acme", "price"]
    assert found.coefficients["coefficient"].tolist() == pytest.approx([1, -1, -0.018], rel=0.25)
    assert list(found.importance.index) == ["student"] and found.worths.empty
    slopes = found.segments.set_index("rule")["coefficient.price"]
    assert slopes.to_dict() == pytest.approx({"student is no": -0.01, "student is yes": -0.03}, rel=0.2)
    assert list(found.individuals) == [*found.coefficients.index, "class"]
    assert "The coefficient of price varies most" in repr(found) and not re.search("label|place", repr(found))


def test_segments_of_named_labels_can_differ_in_a_coefficient():
    found = explain(
        read(
            choices(600), long_key="task", long_label="place", id="person", scores="chosen", line_features="brand,price"
        )
    )
    assert "The coefficient of price varies most: it is highest in “student is no”" in repr(found)


def test_worths_beside_line_features_are_those_at_equal_values():
    rng = np.random.default_rng(0)
    price = rng.normal([5, 2], 1, (2000, 2))
    chosen = draw([1, 0] - price, rng) == 1
    lines = pd.DataFrame({"task": np.arange(2000).repeat(2), "brand": ["dear", "cheap"] * 2000})
    lines = lines.assign(price=price.ravel(), tier=[1, 0] * 2000, chosen=chosen.ravel().astype(int))
    found = explain(read(lines, long_key="task", long_label="brand", scores="chosen", line_features="price,tier"))
    assert found.worths["worth"].to_dict() == pytest.approx({"dear": 0.5, "cheap": -0.5}, abs=0.2)
    assert found.worths.loc["dear", "first"] == pytest.approx(chosen[:, 0].mean())
    assert "tier cannot be told apart from brand" in repr(
        found
    ) and "dear has the highest worth at equal price and tier" in repr(found)


def test_known_coefficients_of_yogurt(public_file):
    path = public_file("choice/yogurt_long.csv")
    found = explain(read(path, long_key="chid", long_label="alt", id="id", scores="choice", line_features="price,feat"))
    assert found.coefficients["coefficient"].to_dict() == pytest.approx({"price": -0.367, "feat": 0.491}, abs=1e-3)
    assert found.worths.loc["yoplait", "worth"] - found.worths.loc["dannon", "worth"] == pytest.approx(0.735, abs=1e-3)


def test_known_coefficient_of_camera(public_file):
    path, attributes = public_file("choice/camera.csv"), "brand,pixels,zoom,video,swivel,wifi,price"
    table = explain(read(path, long_key="resp,task", id="resp", scores="choice", line_features=attributes)).coefficients
    brands = table["coefficient"].filter(like="brand").rename(lambda name: name.split()[1])
    assert brands.get("canon", 0) - brands.get("sony", 0) == pytest.approx(0.227, abs=2e-3)
    assert table["se"].max() < 0.2


def regressed(features, worths):
    data = dataset([np.arange(len(worths))], label_features=pd.DataFrame(features))
    return pd.concat(label_coefficients(data, worths))


def test_label_features_are_in_their_own_units():
    described = pd.DataFrame({"size": [1.0, 2, 3, 4, 5, 9], "colour": list("rrrggr")})
    log_worths = (0.2 * described["size"] + (described["colour"] == "g")).to_numpy()
    data = dataset(draw(np.tile(log_worths, (3000, 1)), np.random.default_rng(0)), label_features=described)
    table = explain(data).coefficients
    assert table["coefficient"].to_dict() == pytest.approx({"size": 0.2, "colour: g against r": 1}, rel=0.1)
    assert (table["model"] == "joint").all() and (table["low"] > 0).all()
    many = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 8))).add_prefix("z")
    assert explain(replace(data, label_features=many)).coefficients["model"].tolist() == ["alone"] * 8


@pytest.mark.parametrize("of_parts", [False, True])
def test_random_label_features_are_significant_once_in_twenty(of_parts):
    rng, base = np.random.default_rng(0), np.arange(24) % 6
    significant = []
    for _ in range(40):
        worths = rng.normal(size=6)[base] + 0.3 * rng.normal(size=24)
        random = rng.normal(size=(6, 20))[base] if of_parts else rng.normal(size=(24, 20))
        table = regressed(pd.DataFrame(random).add_prefix("z").assign(base=base.astype(str)), worths)
        significant += list((table["low"] * table["high"] > 0).filter(like="z"))
    assert 0.025 < np.mean(significant) < 0.08
