"""An offer's operations on flat arrays, against lists of each ranking's lines."""

import numpy as np
import pytest

from sgpnn_cli import InputError
from sgpnn_cli.rankings.offers import Lines, Offer

SIZES = (3, 1, 4)


def offer_of(kind, seed):
    """Every label once, equally many lines in each row, or any number of them with twins and empty rankings."""
    rng, rows = np.random.default_rng(seed), 12
    if kind == "complete":
        return Offer(SIZES, rows)
    if kind == "even":
        labels = np.column_stack(
            [rng.integers(3, size=rows), np.full(rows, 3), *np.sort(rng.integers(4, 8, (2, rows)), 0)]
        )
        return Offer(SIZES, rows, Lines(np.arange(rows).repeat(4), labels.ravel(), rng.random((4 * rows, 2))))
    cells = np.sort(rng.integers(rows * 8, size=40))
    return Offer(SIZES, rows, Lines(*np.divmod(cells, 8), rng.random((40, 2)), rng.integers(3, size=40)))


@pytest.fixture(params=[(kind, seed) for kind in ("complete", "even", "ragged") for seed in range(3)], ids=str)
def offer(request):
    return offer_of(*request.param)


def rankings(offer):
    subgroups = np.repeat(range(3), SIZES)[offer.labels]
    return {
        (row, k): np.flatnonzero((offer.rows == row) & (subgroups == k)) for row in range(len(offer)) for k in range(3)
    }


def test_functions_of_tables_see_each_ranking_alone(offer):
    values = np.random.default_rng(0).random(offer.line_count)
    running = offer.per_line(lambda table: table.cumsum(axis=1), values)
    totals = offer.per_ranking(lambda table: table.sum(axis=1), values)
    for at, lines in rankings(offer).items():
        np.testing.assert_allclose(running[lines], values[lines].cumsum())
        assert totals[at] == pytest.approx(values[lines].sum())
        assert offer.counts[at] == len(lines)


def test_values_follow_their_rows(offer):
    rows = np.array([7, 2, 7, 11])
    lines = np.concatenate([np.flatnonzero(offer.rows == row) for row in rows])
    taken = offer.take(rows)
    np.testing.assert_array_equal(offer.of_rows(np.arange(offer.line_count), rows), lines)
    np.testing.assert_array_equal([rows[taken.rows], taken.labels], [offer.rows[lines], offer.labels[lines]])
    if offer.values is not None:
        np.testing.assert_array_equal(taken.values, offer.values[lines])


def test_subgroups_come_apart_and_together_again(offer):
    parts = [offer.of_subgroups(offer.labels, k) for k in range(3)]
    for k, start in enumerate([0, 3, 4]):
        np.testing.assert_array_equal(offer.subgroups(k).labels + start, parts[k])
    np.testing.assert_array_equal(offer.interleaved(parts), offer.labels)


def test_a_table_holds_each_line_and_never_merges_twins():
    offer = offer_of("ragged", 0)
    with pytest.raises(InputError, match="a label twice"):
        offer.table(np.zeros(offer.line_count))
    once = offer.only(np.diff(offer.rows * 8 + offer.labels, prepend=-1) > 0)
    table = once.table(np.arange(once.line_count))
    np.testing.assert_array_equal(once.from_table(table), np.arange(once.line_count))
    np.testing.assert_array_equal(np.isnan(table), ~once.offered)
