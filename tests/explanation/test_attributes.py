import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import log_softmax
from simulated import TASTES, choice_lines, choice_study, dataset, draw, model_of

from sgpnn_cli import InputError, explain, read
from sgpnn_cli.explanation.attributes import Attributes
from sgpnn_cli.explanation.covariance import Sandwich
from sgpnn_cli.explanation.slopes import slopes_by_label
from sgpnn_cli.explanation.willingness import willingness_to_pay
from sgpnn_cli.report.explanation.page import document

pytestmark = pytest.mark.filterwarnings("ignore:.*only number the tasks")
OPTIONS = {"long_key": "task", "id": "person", "scores": "chosen"}


def worths_of(found):
    return found.part_worths.set_index(["attribute", "level"])


def with_none(lines, utility=-2.0):
    """The tasks with a fourth line, which has zeros for its numbers."""
    none = lines[::3].assign(brand="none", size=0, price=0)
    lines = pd.concat([lines, none]).sort_values("task", kind="stable", ignore_index=True)
    utilities = np.c_[lines["brand"] == "B", lines["brand"] == "C", lines["size"], lines["price"]] @ TASTES
    utilities[3::4] = utility
    return lines.assign(chosen=(draw(utilities.reshape(-1, 4), np.random.default_rng(1)) == 1).ravel().astype(int))


def test_part_worths_are_centred_and_a_number_is_a_slope_over_its_range():
    lines = choice_lines(0, 400)
    found = explain(read(lines, line_features="brand,size,price", **OPTIONS))
    table = worths_of(found)
    np.testing.assert_allclose(table.groupby("attribute")["worth"].sum(), 0, atol=1e-9)
    brands, prices = np.r_[0, TASTES[:2]], np.array([5, 6, 8, 11, 15])
    np.testing.assert_allclose(table.loc["brand", "worth"], brands - brands.mean(), atol=0.08)
    slope = found.coefficients.loc["price"]
    np.testing.assert_allclose(table.loc["price", "worth"], slope["coefficient"] * (prices - prices.mean()))
    np.testing.assert_allclose(table.loc[("price", "15"), ["low", "high"]], 6 * slope[["low", "high"]].astype(float))
    np.testing.assert_allclose(table.loc["price", "chosen"], lines.groupby("price")["chosen"].mean())
    ranges = pd.Series({"price": 3, "brand": 1.5, "size": 0.8})
    assert found.attributes["importance"].to_dict() == pytest.approx((ranges / ranges.sum()).to_dict(), abs=0.03)

    design = np.c_[lines["brand"] == "B", lines["brand"] == "C", lines["size"], lines["price"]]
    levels = table["worth"]
    slopes = [*(levels["brand"][["B", "C"]] - levels["brand"]["A"]), levels["size"]["3"], slope["coefficient"]]
    log_chances = log_softmax((design @ slopes).reshape(-1, 3), axis=1).ravel()
    assert found.log_likelihood == pytest.approx(log_chances @ lines["chosen"])
    assert found.null_log_likelihood == pytest.approx(4000 * np.log(1 / 3))
    assert not [part for part in document(found).parts() if part.startswith("effect")]


def test_none_is_a_line_of_its_own_whether_or_not_the_brand_is_the_label():
    lines = with_none(choice_lines(0, 300))
    nameless = explain(read(lines, line_features="brand,size,price", none="none", **OPTIONS), price="price")
    named = explain(read(lines, long_label="brand", line_features="size,price", none="none", **OPTIONS), price="price")
    pd.testing.assert_frame_equal(worths_of(nameless).sort_index(), worths_of(named).sort_index(), atol=0.005)
    average_product = TASTES[:2].sum() / 3 + 2 * TASTES[2] + 9 * TASTES[3]
    none = worths_of(named).loc[("none", "none")]
    assert none["low"] < -2 - average_product < none["high"] and none["chosen"] == lines["chosen"][3::4].mean()
    assert worths_of(named).loc["price"].index[0] == "5"
    for found in (nameless, named):
        assert set(found.attributes.index) == {"brand", "size", "price"} and "--none" not in repr(found)
        assert "none" not in found.willingness_to_pay[["attribute", "level", "against"]].to_numpy()
    assert '"none of these"' in repr(explain(read(lines, line_features="brand,size,price", **OPTIONS)))
    unpicked = lines[lines["brand"] != "none"]
    text = repr(explain(read(unpicked, line_features="brand,size,price", **OPTIONS)))
    assert f"No alternative was picked in {lines['chosen'][3::4].sum():,} rows" in text


def test_empty_numbers_are_named_and_weights_count_as_given():
    lines = choice_lines(0, 50).assign(weight=lambda lines: 0.5 + lines["person"] % 2)
    lines["size"] = lines["size"].mask(lines.index < 7)
    found = explain(read(lines, line_features="brand,size,price", weight="weight", **OPTIONS))
    assert "mean: size in 7 lines" in repr(found) and found.null_log_likelihood == pytest.approx(500 * np.log(1 / 3))


def test_levels_that_cannot_be_told_apart_are_named():
    lines = choice_lines(0, 200, tastes=TASTES * [1, 0, 1, 1])
    lines["warranty"] = np.where(
        lines["brand"] == "B", "long", np.where(lines["size"] * lines["price"] % 2, "no", "short")
    )
    found = explain(read(lines, line_features="brand,size,price,warranty", **OPTIONS), price="price")
    assert "“warranty long” cannot be told apart from “brand B”. It counts as" in repr(
        found
    ) and "brand A and C" in repr(found)
    warranty = worths_of(found).loc["warranty", "worth"]
    assert warranty.isna().tolist() == [True, False, False] and warranty.sum() == pytest.approx(0)
    assert "long" not in set(found.willingness_to_pay["level"])


def test_an_attribute_on_which_people_disagree_is_important():
    found = explain(choice_study(0, 200, tastes=[[4, 0, 0.4, -0.2], [-4, 0, 0.4, -0.2]]))
    assert found.attributes.index[0] == "brand" and found.attributes["importance"].sum() == pytest.approx(1)
    own = found.individuals
    brands = np.ptp(np.c_[np.zeros(len(own)), own.filter(like="brand")], axis=1)
    total = brands + 2 * own["size"].abs() + 10 * own["price"].abs()
    assert found.attributes.loc["brand", "importance"] == pytest.approx((brands / total).mean(), abs=0.005)


def test_intervals_cover_the_true_willingness_to_pay():
    held, worths = [], {"A": 0, "B": TASTES[0], "C": TASTES[1], "+1": TASTES[2], "": 0}
    for seed in range(150):
        model = model_of(choice_study(seed, 60, tasks=6, spread=[0.5, 0.5, 0.5, 0]))
        table = willingness_to_pay(Attributes(model).of_products, "price", Sandwich(model).contrasts())
        truth = (table["level"].map(worths) - table["against"].map(worths)) / -TASTES[3]
        held += list((table["low"] <= truth) & (truth <= table["high"]))
    assert len(held) == 450 and 0.93 <= np.mean(held) <= 0.97


@pytest.mark.parametrize("slope", [0, 0.2])
def test_there_is_no_willingness_to_pay_unless_the_price_puts_people_off(slope):
    found = explain(choice_study(0, 50, tastes=[1, 0, 0.4, slope]), price="price")
    assert found.willingness_to_pay.empty and "a higher price does not clearly put people off" in repr(found)


@pytest.mark.parametrize(("price", "message"), [("Price", "Did you mean 'price'"), ("brand", "holds categories")])
def test_the_price_must_be_a_numeric_line_feature(price, message):
    with pytest.raises(InputError, match=message):
        explain(choice_study(0, 20), price=price)


def test_known_value_of_travel_time(public_file):
    """A conditional logit gives 11.6 guilders an hour. Prices are in cents, and times in minutes."""
    data = read(public_file("choice/Train.csv"), best="choice", line_features="price*,time*,change*,comfort*", id="id")
    table = explain(data, price="price").willingness_to_pay.set_index("attribute")
    assert table.loc["time", "value"] * 60 / 100 == pytest.approx(-11.6, abs=0.05)


def trips(seed, slopes, count):
    rng = np.random.default_rng(seed)
    minutes, cost = rng.uniform(10, 60, (2, count, 3))
    chosen = draw(np.multiply(slopes, minutes) - 0.03 * cost, rng) == 1
    lines = pd.DataFrame({"trip": np.arange(count).repeat(3), "mode": ["bus", "car", "rail"] * count})
    lines = lines.assign(time=minutes.ravel(), cost=cost.ravel(), chosen=chosen.ravel().astype(int))
    return read(lines, long_key="trip", long_label="mode", scores="chosen", line_features="time,cost")


def test_slopes_are_given_by_label_only_where_they_differ():
    found = explain(trips(0, [-0.09, -0.01, -0.04], 8000))
    slopes = found.slopes.set_index(["attribute", "label"])["slope"].to_dict()
    assert slopes == pytest.approx({("time", "bus"): -0.09, ("time", "car"): -0.01, ("time", "rail"): -0.04}, abs=0.012)
    assert "The slope of time differs by label" in repr(found)
    assert sum(len(slopes_by_label(model_of(trips(seed, -0.04, 400)))) > 0 for seed in range(200)) <= 6


def test_first_choices_count_the_rows_that_lack_a_label_too():
    found = explain(dataset([[1, 2, 2]] * 50 + [[2, 1, 2]] * 10 + [[2, 2, 1]] * 10 + [[np.nan, 1, 2]] * 30))
    assert found.worths["first"].to_dict() == pytest.approx({"L0": 0.5, "L1": 0.4, "L2": 0.1})


def test_an_effect_on_picks_is_drawn_to_scale_as_the_share_chosen():
    rng = np.random.default_rng(0)
    age = rng.choice([15.0, 18, 23, 32, 50, np.nan], 1500)
    ranks = np.minimum(draw(np.outer(np.nan_to_num(age, nan=30) - 30, [0.1, 0, 0]), rng), 2)
    figure = Figure()
    document(explain(dataset(ranks, {"age": age}))).parts()["effect-age"].draw(figure)
    chosen = pd.Series(ranks[:, 0] == 1).groupby(age).mean()
    line = next(each for each in figure.axes[0].lines if np.allclose(each.get_ydata()[:5], chosen))
    assert list(line.get_xdata()) == list(chosen.index)
    assert figure.axes[0].get_xticklabels()[-1].get_text() == "empty"


@pytest.mark.parametrize("part", ["part-worths", "attributes", "willingness-to-pay", "classes", "slopes"])
def test_each_table_is_a_part(sgpnn, part):
    choice_lines(0, 30).to_csv("study.csv", index=False)
    options = ["--long-key=task", "--id=person", "--scores=chosen", "--line-features=brand,size,price", "--price=price"]
    printed = pd.read_csv(
        io.StringIO(sgpnn("explain", "study.csv", *options, "--part", part, "--format", "csv").stdout)
    )
    table = getattr(explain(choice_study(0, 30), price="price"), part.replace("-", "_"))
    numbers = table.select_dtypes("number")
    assert set(table) <= set(printed) and len(printed) == len(table)
    np.testing.assert_allclose(printed[list(numbers)], numbers, atol=1e-6)
