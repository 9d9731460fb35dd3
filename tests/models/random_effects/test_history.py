"""History through a fitted method, on generated people whose tastes are known."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import PlackettLuce, SGPNNPlus, explain, metrics, read
from sgpnn_cli.models.contract import Forecast, Known, Training
from sgpnn_cli.models.fitted import History
from sgpnn_cli.models.random_effects.fitting import fit_random_effects
from sgpnn_cli.models.random_effects.population import fit_population
from sgpnn_cli.models.random_effects.state import Past
from sgpnn_cli.rankings.forms import canonical, has_preference, slices
from sgpnn_cli.rankings.offers import Lines, Offer, chances

ORDER = {"costs", "first", "pairwise", "utilities"}


def nothing(rows):
    return np.zeros((rows, 0))


def two_camps(rng, people, labels, strength=2.0):
    """People × labels of utilities: who likes an even label likes the other even ones, and dislikes the odd."""
    return np.linspace(0.5, -0.5, labels) + strength * rng.normal(size=(people, 1)) * (-1) ** np.arange(labels)


def ranked(rng, utilities):
    return canonical(-utilities - rng.gumbel(size=utilities.shape))


def known_rows(X, ranks, scores, offer, ids, new_ids):
    """A history from rows × labels of answers."""
    offer = Offer(ranks.shape[1:], len(X)) if offer is None else offer
    return History(X, ranks.ravel(), None if scores is None else scores.ravel(), offer, ids, new_ids)


def predicted(fitted, X, wanted, offer=None, history=None):
    """The prediction as rows × labels."""
    if history is not None:
        history = replace(history, offer=replace(history.offer, sizes=fitted.sizes))
    found = fitted.predict(X, wanted, offer=offer, history=history)
    for name in ("ranks", "first", "scores", "interval"):
        if (values := getattr(found, name)) is not None:
            setattr(found, name, values.reshape(len(X), -1, *values.shape[1:]))
    return found


def given(model, ranks, wanted=ORDER, scores=None):
    """The prediction for rows without features, each of which is its own id with these known answers."""
    X, ids = nothing(len(ranks)), np.arange(len(ranks))
    return predicted(model.fitted_, X, wanted, history=known_rows(X, ranks, scores, None, ids, ids))


def tasks(rng, tastes, count, alternatives=3):
    """Each person's picks among nameless alternatives: the ids, the offer, the ranks and the true chances."""
    ids = np.arange(len(tastes)).repeat(count)
    attributes = rng.uniform(-1.5, 1.5, size=(len(ids), alternatives, tastes.shape[1]))
    utilities = np.einsum("rak,rk->ra", attributes, tastes[ids])
    rows, labels = np.indices(utilities.shape).reshape(2, -1)
    lines = Lines(rows, labels, pd.DataFrame(attributes.reshape(len(rows), -1)).add_prefix("x"))
    return ids, Offer((alternatives,), len(ids), lines, True), np.minimum(ranked(rng, utilities), 2), chances(utilities)


@cache
def conjoint():
    """A model, and new people's tastes and history."""
    rng = np.random.default_rng(0)
    tastes = np.array([1, -0.5]) + 1.5 * rng.normal(size=(400, 2))
    ids, offer, ranks, _ = tasks(rng, tastes[:200], 8)
    model = PlackettLuce().fit(nothing(len(ids)), ranks, groups=ids, offer=offer)
    ids, offer, ranks, _ = tasks(rng, tastes[200:], 10)
    return model.fitted_, tastes[200:], known_rows(nothing(len(ids)), ranks, None, offer, ids, np.arange(200))


def test_history_brings_chances_near_a_new_persons_own_even_with_more_alternatives():
    fitted, tastes, history = conjoint()
    _, offer, _, truth = tasks(np.random.default_rng(1), tastes, 1, alternatives=5)
    without = predicted(fitted, nothing(200), {"first"}, offer=offer).first
    found = predicted(fitted, nothing(200), ORDER, offer=offer, history=history)
    assert np.abs(found.first - truth).mean() < 0.55 * np.abs(without - truth).mean()
    assert found.first.max(axis=1).mean() == pytest.approx(truth[found.ranks == 1].mean(), abs=0.04)
    assert found.first.sum(axis=1) == pytest.approx(1)
    assert (found.ranks == canonical(-found.first)).all()


def test_a_row_depends_neither_on_other_ids_nor_on_the_order_of_its_alternatives():
    fitted, tastes, history = conjoint()
    offer = tasks(np.random.default_rng(1), tastes, 1)[1]
    whole = predicted(fitted, nothing(200), {"first"}, offer=offer, history=history).first

    def reversed_rows(offer, rows):
        part = offer.take(rows)
        return part.with_values(part.values.take(np.arange(part.line_count).reshape(-1, 3)[:, ::-1].ravel()))

    own = np.flatnonzero(history.ids == 7)[::-1]
    alone = known_rows(
        nothing(10),
        history.ranks.reshape(-1, 3)[own, ::-1],
        None,
        reversed_rows(history.offer, own),
        history.ids[own],
        np.array([7, 8]),
    )
    part = predicted(fitted, nothing(2), {"first"}, offer=reversed_rows(offer, np.array([7, 8])), history=alone).first
    assert part[0, ::-1] == pytest.approx(whole[7], abs=1e-6)
    assert part[1, ::-1] == pytest.approx(predicted(fitted, nothing(200), {"first"}, offer=offer).first[8], abs=1e-6)


FORMS = {
    "pick": lambda ranks: np.minimum(ranks, 2),
    "best and worst": lambda ranks: 2.0 - (ranks == 1) + (ranks == 4),
    "partial": lambda ranks: canonical(np.where([True, True, False, False], ranks, np.nan)),
    "ties": lambda ranks: np.ceil(ranks / 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_answer_in_one_subgroup_informs_another(form):
    rng = np.random.default_rng(0)
    utilities = two_camps(rng, 700, 4)
    taste, overall = ranked(rng, utilities), ranked(rng, utilities)
    model = PlackettLuce(subgroups=(4, 4)).fit(nothing(400), np.hstack([taste, overall])[:400])
    found = given(model, np.hstack([FORMS[form](taste[400:]), np.full((300, 4), np.nan)]))
    without = model.predict(nothing(300))
    assert metrics.tau(overall[400:], found.ranks[:, 4:]) > metrics.tau(overall[400:], without[:, 4:]) + 0.15
    assert ((found.pairwise[:, 4:, 4:] > 0.5) == (found.ranks[:, 4:, None] < found.ranks[:, None, 4:])).all()


@pytest.mark.parametrize("labels", [8, 80])
def test_the_first_three_labels_inform_the_rest_with_few_labels_and_with_many(labels):
    rng = np.random.default_rng(0)
    ranks = ranked(rng, two_camps(rng, 600, labels))
    model = PlackettLuce().fit(nothing(300), ranks[:300])
    rest = canonical(np.where(ranks[300:] > 3, ranks[300:], np.nan))
    found = given(model, np.minimum(ranks[300:], 4), {"costs"})
    assert metrics.tau(rest, found.ranks) > metrics.tau(rest, model.predict(nothing(300))) + 0.1
    assert model.fitted_.random_effects.design.size < 20


@pytest.mark.parametrize("seed", range(4))
def test_history_costs_nothing_where_people_do_not_differ(seed):
    rng = np.random.default_rng(seed)
    ranks = ranked(rng, 3 * two_camps(rng, 2200, 8, strength=0))
    model = PlackettLuce().fit(nothing(200), ranks[:200])
    rest = canonical(np.where(ranks[200:] > 3, ranks[200:], np.nan))
    found = given(model, np.minimum(ranks[200:], 4), {"costs"})
    assert metrics.tau(rest, found.ranks) > metrics.tau(rest, model.predict(nothing(2000))) - 0.01


def test_weights_count_as_copies_of_a_person():
    ranks = np.array(
        [[1, 3, 2, 4], [2, 4, 1, 3], [3, 1, 4, 2], [4, 2, 3, 1]] * 4 + [[1, 2, 3, 4], [4, 3, 2, 1]] * 8, float
    )
    first_is_known = np.array([[1.0, 2, 2, 2]])
    for weights, second in [([30] * 16 + [1] * 16, 2), ([1] * 16 + [30] * 16, 1)]:
        model = PlackettLuce().fit(nothing(32), ranks, sample_weight=weights)
        assert given(model, first_is_known).ranks[0, second] <= 2


def test_an_ordinal_target_passes_through_and_confidence_follows_the_history():
    excesses = []
    for seed in range(5):  # one alone is uncertain by 0.04
        rng = np.random.default_rng(seed)
        ids = np.append(np.arange(200).repeat(2), np.arange(200, 500))
        utilities = two_camps(rng, 500, 6)[ids]
        y = np.hstack([ranked(rng, utilities), rng.integers(1, 4, size=(700, 1))])
        model = SGPNNPlus(subgroups=(6, 1), fast=True, random_state=0).fit(nothing(400), y[:400], groups=ids[:400])
        found = given(model, y[400:], {"costs", "confidence"})
        assert (found.ranks[:, 6] == model.predict(nothing(300))[:, 6]).all()
        tau = metrics.tau(ranked(rng, utilities[400:]), found.ranks[:, :6])
        assert tau > 0.3
        excesses.append(found.confidence[:, 0].mean() - tau)
    assert np.mean(excesses) == pytest.approx(0, abs=0.06)


def test_three_yields_inform_their_own_row_most_and_intervals_cover():
    rng = np.random.default_rng(0)
    ids, additive = np.arange(100).repeat(4), np.tile(np.arange(4.0), 100)[:, None]
    reactivity = two_camps(rng, 100, 10, 0.5)[ids] + rng.normal(size=(100, 1))[ids] + rng.normal(size=(400, 1))
    yields = 100 / (1 + np.exp(-reactivity - 0.3 * rng.normal(size=reactivity.shape)))
    model = SGPNNPlus(target="scores", fast=True, random_state=0).fit(additive[:200], yields[:200], groups=ids[:200])

    measured = np.arange(200, 400, 4)  # each new id's first row
    known = np.where(np.arange(10) < 3, yields[measured], np.nan)
    history = known_rows(additive[measured], canonical(-known), known, None, ids[measured], ids[200:])
    found = predicted(model.fitted_, additive[200:], {"scores", "interval"}, history=history)
    truth, low, high = yields[200:, 3:], found.interval[:, 3:, 0], found.interval[:, 3:, 1]
    errors, before = np.abs(found.scores[:, 3:] - truth), np.abs(model.predict_scores(additive[200:])[:, 3:] - truth)
    assert errors[::4].mean() < 0.45 * before[::4].mean()
    assert errors[::4].mean() < errors[1::4].mean() < before[1::4].mean()
    assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(0.9, abs=0.06)
    assert yields[:200].min() <= low.min() and high.max() <= yields[:200].max()


def test_scores_that_only_mark_best_and_worst_are_read_as_picks():
    rng = np.random.default_rng(0)
    ids = np.arange(100).repeat(5)
    ranks = ranked(rng, two_camps(rng, 100, 4)[ids])
    scores = 1.0 * (ranks == 1) - (ranks == 4)
    model = SGPNNPlus(target="scores", fast=True, random_state=0).fit(nothing(500), scores, groups=ids)
    assert model.fitted_.random_effects.design.scales == [None]
    known, new = np.flatnonzero(np.arange(500) % 5), np.arange(0, 500, 5)
    history = known_rows(nothing(400), canonical(-scores[known]), scores[known], None, ids[known], ids[new])
    found = predicted(model.fitted_, nothing(100), {"scores", "interval"}, history=history)
    assert np.polyfit(found.scores.ravel(), scores[new].ravel(), 1) == pytest.approx([1, 0], abs=0.15)
    assert np.mean((found.interval[:, :, 0] <= scores[new]) & (scores[new] <= found.interval[:, :, 1])) > 0.9


def test_a_few_far_lines_do_not_blow_up_the_spread():
    rng = np.random.default_rng(0)
    tastes = 1 + rng.normal(size=(300, 2))
    ids, offer, ranks, _ = tasks(rng, tastes, 8)
    values = offer.lines.values
    values.loc[(ids == 0).repeat(3) & (ranks.ravel() == 1) & (rng.random(len(values)) < 0.5), "x0"] = -25
    fitted = PlackettLuce().fit(nothing(len(ids)), ranks, groups=ids, offer=offer).fitted_
    assert np.sqrt(fitted.random_effects.prior.covariance.diagonal()).max() < 1.5


def test_too_few_ids_leave_the_prediction_as_it_is():
    model = PlackettLuce().fit(nothing(2), [[1, 2, 3], [1, 3, 2]])
    assert not model.fitted_.random_effects.shrinkage.any()
    assert given(model, np.array([[3.0, 2, 1]])).first == pytest.approx(model.predict_first(nothing(1)))


@pytest.mark.parametrize("strength", [0, 2])
def test_a_population_says_whether_and_how_people_differ(strength):
    rng = np.random.default_rng(0)
    utilities, ids = two_camps(rng, 200, 4, strength), np.arange(200).repeat(4)
    ranks = ranked(rng, utilities[ids])
    model = PlackettLuce().fit(nothing(800), ranks, history=False)
    data = model._prepare(nothing(800), ranks, groups=ids)[1]
    population = fit_population(data, np.tile(model.worths_, 800), rng)
    assert population.differs == bool(strength)
    assert population.first_shares(model.worths_) == pytest.approx((ranks == 1).mean(axis=0), abs=0.04)
    if strength:
        assert population.spreads(model.worths_, np.zeros(0)) == pytest.approx(2, abs=0.6)
        assert np.corrcoef(population.individuals(model.worths_, np.zeros(0), [0])[:, 0], utilities[:, 0])[0, 1] > 0.85


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_small_data_gives_a_finite_forecast(seed):
    rng = np.random.default_rng(seed)
    rows, widths = int(rng.choice([3, 8, 60])), tuple(rng.choice([2, 3, 7, 40], rng.integers(1, 3)).tolist())
    shape, ids = (rows, sum(widths)), rng.integers(rng.choice([3, rows]), size=rows)
    base = rng.choice([0, 1, 100]) * rng.normal(size=shape)
    scores = np.round(base + two_camps(rng, rows, shape[1])[ids] * rng.choice([0, 0.3, 3]))
    offered = rng.random(shape) < rng.choice([0.3, 1])
    scores[~offered] = np.nan
    ranks = np.hstack([canonical(-block) for block in np.split(scores, np.cumsum(widths)[:-1], axis=1)])
    lines = Lines(*np.nonzero(offered), rng.integers(rng.choice([1, 3]), size=(offered.sum(), 2)).astype(np.float32))
    values = lines.values if seed % 3 == 0 else None
    offer = Offer(widths, rows, replace(lines, values=values), nameless=seed % 6 == 0)
    table, ranks, scores, base = ranks, ranks[offered], scores[offered], base[offered]
    data = Training(
        X=rng.integers(2, size=(rows, 1)).astype(float),
        codes=np.zeros((rows, 0), int),
        offer=offer,
        n_numbers=1,
        origins=np.zeros(1, int),
        code_levels=(),
        line_ranks=ranks,
        ordinal=(False,) * len(widths),
        groups=ids,
        weights=rng.lognormal(size=rows) if seed % 5 == 0 else None,
        line_scores=scores if seed % 2 else None,
        label_features=rng.integers(rng.choice([1, 2]), size=(shape[1], 3)).astype(float) if seed % 4 == 1 else None,
    )
    first, interval = offer.per_line(chances, base), np.column_stack([base] * 2)
    forecast = Forecast(-base, None, np.zeros((rows, len(widths))), first, base, interval, base)
    forecast = deepcopy(replace(forecast, scores=base.copy()))
    effects = fit_random_effects(data, Forecast(utilities=base, scores=base), rng)
    if effects is None:
        decides_once = len(set(ids)) == rows and np.nanmax(table, initial=0) <= 2
        assert decides_once or not any(has_preference(table[:, at]).any() for at in slices(widths))
        return
    posterior = effects.posterior(Known(data, forecast, ranks, scores, ids))
    past = Past(posterior, ids, np.where(rng.random(len(scores)) < 0.3, scores, np.nan))
    effects.apply(forecast, data, {"costs", "first", "scores", "interval"}, past, ties=seed % 7 == 0)
    assert all(np.isfinite(output).all() for output in (forecast.costs, forecast.first, forecast.confidence))
    assert np.isfinite(forecast.scores[effects.design.rows(data, forecast).is_scored]).all()


@pytest.mark.parametrize("people", [8, 100])
def test_people_who_never_waver_get_their_own_label(people):
    ids = np.arange(people).repeat(6)
    ranks = 2.0 - np.eye(4)[ids % 4]
    model = PlackettLuce().fit(nothing(len(ids)), ranks, groups=ids)
    history = known_rows(nothing(24), ranks[:24], None, None, ids[:24], np.arange(4))
    assert (predicted(model.fitted_, nothing(4), {"first"}, history=history).first.diagonal() > 0.9).all()


def test_a_copy_of_an_alternative_takes_its_share_mostly_from_the_original():
    """The red bus and the blue bus: people differ on the first attribute, and nobody is average."""
    rng = np.random.default_rng(0)
    tastes = np.column_stack([3 * rng.normal(size=300), np.full(300, -1)])
    ids, offer, ranks, _ = tasks(rng, tastes, 8)
    model = PlackettLuce().fit(nothing(len(ids)), ranks, groups=ids, offer=offer)
    shelf = np.array([[1.0, 0], [-1, 0], [-1, 0]])
    lines = Lines(np.zeros(3, int), np.arange(3), pd.DataFrame(shelf).add_prefix("x"))
    truth = chances(tastes @ shelf.T).mean(axis=0)
    assert truth[0] > 0.42  # where one average person would give a third
    assert model.predict_first(nothing(1), Offer((3,), 1, lines, True))[0] == pytest.approx(truth, abs=0.03)


def test_a_spread_is_found_in_the_one_slope_that_varies():
    rng = np.random.default_rng(0)
    tastes = np.ones((300, 5)) * [1, 0.5, -0.5, 0, 0.2] + rng.normal(size=(300, 1)) * [0.7, 0, 0, 0, 0]
    ids, offer, ranks, _ = tasks(rng, tastes, 10)
    lines = offer.lines.values.assign(task=offer.lines.rows, id=ids.repeat(3), chosen=2 - ranks.ravel())
    spreads = explain(read(lines, long_key="task", id="id", scores="chosen", line_features="x*")).differences["spread"]
    assert spreads["x0"] == pytest.approx(0.7, abs=0.2)
    assert not spreads.drop("x0").any()


@pytest.mark.parametrize("seed", range(6))
def test_where_people_do_not_differ_a_history_changes_nothing(seed):
    rng = np.random.default_rng(seed)
    ids, offer, ranks, _ = tasks(rng, np.ones((120, 3)), 4)
    fitted = PlackettLuce().fit(nothing(len(ids)), ranks, groups=ids, offer=offer).fitted_
    history = known_rows(nothing(len(ids)), ranks, None, offer, ids, ids)
    found = predicted(fitted, nothing(len(ids)), {"first"}, offer=offer, history=history).first
    assert (found == predicted(fitted, nothing(len(ids)), {"first"}, offer=offer).first).all()
