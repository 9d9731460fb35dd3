"""Label forms, and the columns that must not become features."""

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reading_helpers import assert_same, read

from sgpnn_cli import SGPNN
from sgpnn_cli.datasets.describe import describe, distinct_share
from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import canonical, has_preference, readable
from sgpnn_cli.reading.options import LabelOptions, parse_options

pytestmark = pytest.mark.usefixtures("in_shell")

nan = np.nan
LONG = {"long_key": "k", "long_label": "label"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data.csv"


@st.composite
def rankings(draw):
    """Shuffled labels, and values with ties and gaps in which every label is ranked somewhere."""
    labels = draw(st.permutations(["tea", "Coffee", "L10", "L2", "green juice"]))[: draw(st.integers(2, 5))]
    row = st.lists(st.sampled_from([1, 2, 3, 5, nan]), min_size=len(labels), max_size=len(labels))
    values = np.array(draw(st.lists(row, min_size=2, max_size=12)), dtype=float)
    assume(has_preference(values).any() and not np.isnan(values).all(axis=0).any())
    return labels, values


@settings(max_examples=10)
@given(rankings(), st.booleans())
def test_every_form_gives_identical_predictions(tmp_path_factory, drawn, top_k):
    labels, values = drawn
    rows = np.arange(len(values))
    X = pd.DataFrame({"x": np.sin(rows).round(3), "colour": np.array(["red", "blue", "tan"])[rows % 3], "who": rows})
    wide = pd.DataFrame(values, columns=labels)
    texts = [readable(row, labels) for row in values]
    choices = pd.DataFrame([[*text.split(" > "), "", "", ""][:4] for text in texts]).add_prefix("choice")
    long = X.join(wide).melt(list(X), var_name="label")
    forms = [
        (X.join(wide), {"ranks": labels}),
        (wide.iloc[:, ::-1].fillna(0).join(X.iloc[:, ::-1]), {"ranks": labels, "zero": "unranked"}),
        (X.join(wide - 1), {"ranks": labels, "zero": "first"}),
        (X.assign(order=texts), {"ordering": "order"}),
        (X.join(choices), {"ordering": "choice*"}),
        (long, {"long_key": "who", "long_label": "label", "ranks": "value"}),
        (X.join(wide.fillna(-99)), {"ranks": labels, "no_answer": -99}),
        (X.join(wide.replace({1: "First choice", 2: "2nd", 5: "5 (worst)"})), {"ranks": labels}),
        (X.join(wide.astype(object).replace({5: "DNF"})), {"ranks": labels, "last": "DNF"}) if not top_k else None,
        (X.join(choices.replace("", "undervote")), {"ordering": "choice*"}),
        (X.assign(order=[t.replace(" > ", " ") for t in texts]), {"ordering": "order", "labels": labels}),
        (X.join(wide)[["who", *labels]], {"ranks": labels, "join": X[["who", "x", "colour"]].iloc[::-1]}),
        (X.join(wide * 1.5), {"costs": labels}),
        (X.join(0.5 - wide / 2), {"scores": labels}),
        (long.assign(value=-long.value), {"long_key": "who", "long_label": "label", "scores": "value"}),
    ]
    path = tmp_path_factory.mktemp("forms") / "data.csv"
    forms = [(table, options | {"id": "who", "top_k": top_k}) for table, options in filter(None, forms)]
    datasets = [read(path, table.to_csv(index=False), **options) for table, options in forms]
    datasets += [read(table, **options) for table, options in forms[::3]]
    first = datasets[0]
    expected = wide[list(first.subgroups[0].labels)].to_numpy()
    if top_k:
        expected = np.where(np.isnan(expected) & ~np.isnan(expected).all(axis=1, keepdims=True), 99, expected)
    np.testing.assert_array_equal(first.ranks, canonical(expected))
    predictions = [SGPNN(hidden=4, epochs=2, random_state=0).fit(d.X, d.ranks).predict(d.X) for d in datasets]
    for dataset, predicted in zip(datasets, predictions, strict=True):
        assert dataset.subgroups[0].labels == first.subgroups[0].labels
        pd.testing.assert_frame_equal(dataset.X, first.X)
        np.testing.assert_array_equal(dataset.ranks, first.ranks)
        np.testing.assert_array_equal(predicted, predictions[0])


@settings(max_examples=15)
@given(st.lists(st.permutations(list("wxyz")), min_size=4, max_size=8), st.permutations([0, 1, 2]))
def test_picks_and_ballot_files_give_what_their_orderings_do(tmp_path_factory, orders, shuffle):
    triples = np.array(orders)[:, :3]
    first = read(pd.DataFrame({"o": map(">".join, triples)}), ordering="o", labels="w,x,y,z", top_k=False)
    offered = pd.DataFrame(triples[:, shuffle]).add_prefix("v")
    for best, worst in ((triples[:, 0], triples[:, 2]), ("ABC"[shuffle.index(0)], "ABC"[shuffle.index(2)])):
        picks = read(offered.assign(b=best, w=worst), shown="v*", best="b", worst="w", labels="w,x,y,z")
        np.testing.assert_array_equal(picks.ranks, first.ranks)
    names = "".join(f"# ALTERNATIVE NAME {i}: {name}\n" for i, name in enumerate("wxyz"))
    ballots = "".join("1: {},{},{}\n".format(*map("wxyz".index, triple)) for triple in triples)
    preflib = read(tmp_path_factory.mktemp("forms") / "a.soi", names + ballots, top_k=False)
    np.testing.assert_array_equal(preflib.ranks, first.ranks)


@pytest.mark.parametrize("labels", [2, 32, 33])
def test_scores_become_canonical_ranks_and_are_kept(file, labels):
    rng = np.random.default_rng(0)
    scores = np.where(rng.random((50, labels)) < 0.1, nan, rng.integers(-40, 40, (50, labels)))
    scores[0] = np.arange(labels)
    dataset = read(file, pd.DataFrame(scores).add_prefix("L").assign(x=1).to_csv(index=False), scores="L*")
    np.testing.assert_array_equal(dataset.raw_scores, scores)
    np.testing.assert_array_equal(dataset.ranks, canonical(-scores))


def test_several_subgroups_of_different_forms(file):
    text = "x,a,b,c,d,order,size\n1,1,2,0,7,q>p,big\n2,2,1,3,3,p,Small \n"
    dataset = read(file, text, ranks="food=a,b", scores="c,d", ordering="order", ordinal="size", levels="small,big")
    assert [group.name for group in dataset.subgroups] == ["food", "scores", "order", "size"]
    np.testing.assert_array_equal(dataset.ranks, [[1, 2, 2, 1, 2, 1, 2], [2, 1, 1, 1, 1, nan, 1]])
    np.testing.assert_array_equal(dataset.raw_scores[0], [nan, nan, 0, 7, nan, nan, nan])


def test_a_glob_takes_labels_only(file):
    dataset = read(file, "length,L1,l2,Line\n5,yes,no,7\n6,No,TRUE,8\n7,no,yes,9\n", scores="L*", id="Line")
    assert (list(dataset.X), dataset.subgroups[0].labels) == (["length"], ("L1", "l2"))
    np.testing.assert_array_equal(dataset.raw_scores, [[1, 0], [0, 1], [0, 1]])


@pytest.mark.parametrize(
    "cells",
    [
        ("b -> a ~ c", "a>b>NA"),
        ("[b;a=c]", "\"['a'; 'b']\""),
        ("b≻a∼c", "a≻b"),
        ("B > A = c", "a>b"),
        ("b;a=c;", "a;b;"),
        ('"b, a=c"', '"a, b"'),
    ],
)
def test_spellings_of_an_ordering(file, cells):
    dataset = read(file, "x,o\n1,{}\n2,{}\n".format(*cells), ordering="o")
    np.testing.assert_array_equal(dataset.ranks, [[2, 1, 2], [1, 2, nan]])


def test_a_comma_inside_labels_is_no_separator(file):
    dataset = read(file, 'x,o\n1,"Smith, Ann"\n2,"Lee, Bo"\n', ordering="o", top_k=True)
    assert dataset.subgroups[0].labels == ("Lee, Bo", "Smith, Ann")


def test_listed_labels_need_not_occur(file):
    dataset = read(file, "x,o\n1,b\n2,a\n3,\n", ordering="o", labels="a,b,c", top_k=True)
    np.testing.assert_array_equal(dataset.ranks, [[2, 1, 2], [1, 2, 2], [nan, nan, nan]])


def test_numeric_levels_are_in_numeric_order(file):
    dataset = read(file, "x,y\n1,10\n2,0\n3,9.0\n4,\n", ordinal="y")
    assert dataset.subgroups[0].levels == ("0", "9", "10")
    np.testing.assert_array_equal(dataset.ranks[:, 0], [3, 1, 2, nan])


def test_long_form_leaves_out_what_varies_within_a_key(file):
    text = "k,label,y,site,purity,note\n0.5,a,1,N,9,1\n0.50,b,2,n,8,\n2,a,4,S,7,odd\n2,b,3,S,7,2\n"
    dataset = read(file, text.replace("odd", "3"), scores="y", **LONG)
    assert list(dataset.X) == ["k", "site"]
    np.testing.assert_array_equal(dataset.X["k"], [0.5, 2])
    assert (
        "vary within a key and could give the label away (see --line-features and --available): purity, note"
        in describe(dataset)
    )
    assert_same(read(file, text, scores="y", **LONG), dataset)


def test_means_of_repeated_pairs_can_tie(file):
    text = "k,label,y\n1,a,0.1\n1,a,0.2\n1,b,0.15\n1,c,0\n1,c,\n"
    np.testing.assert_array_equal(read(file, text, scores="y", aggregate="mean", **LONG).ranks, [[1, 1, 2]])


def test_long_keys_beyond_float_precision_stay_apart(file):
    text = "k,label,y\n" + "".join(f"{10**18 + i},{label},{y}\n" for i in (1, 2) for y, label in enumerate("ab"))
    assert len(read(file, text, scores="y", **LONG)) == 2


def test_spellings_of_one_id_stay_together(file):
    text = "who,x,a,b\n007,1,1,2\nAnn,2,1,2\n ann,3,2,1\n7,4,2,1\n,5,1,2\nNA,6,1,2\n"
    assert read(file, text, ranks="a,b", id="who").groups.tolist() == ["007", "Ann", "Ann", "7", "", ""]


def test_features_that_only_resemble_the_answer_are_kept(file):
    text = "a_price,b_price,usual,a,b\n" + "1,2,a,1,2\n2,1,b,2,1\n" * 10 + "1,2,a,2,1\n" * 3
    assert list(read(file, text, ranks="a,b").X) == ["a_price", "b_price", "usual"]


def test_similar_names_are_labels_and_a_rare_one_is_pointed_out(file):
    dataset = read(file, "o\n" + "ethanol>water\n" * 12 + "methanol>water\n", ordering="o")
    assert dataset.subgroups[0].labels == ("ethanol", "methanol", "water")
    assert "hardly ever ranked against another label: methanol" in describe(dataset)


def test_with_one_line_per_key_a_property_of_the_label_is_left_out(file):
    text = "k,label,y,price,age\n1,a,1,5,30\n2,b,1,7,40\n3,a,1,5,50\n"
    dataset = read(file, text, ranks="y", top_k=True, id="k", **LONG)
    assert list(dataset.X) == ["age"]
    assert "(see --line-features and --available): price" in describe(dataset)


@pytest.mark.parametrize(
    ("header", "glob"),
    [
        ("third choice,second choice,first choice", "*choice"),
        ("Q5 pick 10,Q5 pick 9,Q5 pick 1", "Q5*"),
        ("Pick [3rd],Pick [2nd],Pick [1st]", "Pick [*]"),
    ],
)
def test_a_glob_puts_numbered_choices_in_order(file, header, glob):
    np.testing.assert_array_equal(read(file, f"x,{header}\n1,c,b,a\n", ordering=glob).ranks, [[1, 2, 3]])


def test_a_glob_keeps_other_choices_in_the_order_of_the_file(file):
    np.testing.assert_array_equal(read(file, "x,Q5 top,Q5 next,Q5 last\n1,a,b,c\n", ordering="Q5*").ranks, [[1, 2, 3]])


def test_row_numbers_among_the_features_are_pointed_out(file):
    text = "n,x,a,b\n" + "".join(f"{i},{i * i},1,2\n" for i in range(1, 12))
    assert "better named in --id or --ignore: n\n" in describe(read(file, text, ranks="a,b"))


def test_zeros_and_stray_labels_are_pointed_out(file):
    assert "1 rank of 0 taken as unranked" in describe(read(file, "x,a,b\n1,1,2\n2,0,1\n", ranks="a,b"))
    text = "x,o\n" + "1,a>b\n2,no idea\n" * 5
    assert "hardly ever ranked against another label: no idea" in describe(read(file, text, ordering="o"))


REFUSED = [
    ("x,a,b\n1,0,1\n2,1,0\n", {"ranks": "a,b"}, "--zero first"),
    ("k,label,y\n1,a,0\n1,b,1\n", {"ranks": "y", **LONG}, "--zero first"),
    ("x,a,b\n1,1,2\n2,-1,1\n", {"ranks": "a,b"}, "line 3, column 'a': a rank cannot be negative"),
    ("x,tea,b\n1,1,2\n", {"ranks": "tee,b"}, "no column 'tee' for --ranks. Did you mean 'tea'"),
    ("x,a,b\n1,1,2\n", {"ranks": "a"}, "at least two labels"),
    ("x,a,b\n1,1,2\n", {"ranks": "a,b", "scores": "x,b"}, "'b' is named by --ranks and again by --scores"),
    ("x,a,b\n1,1,2\n", {"ranks": "a,b", "categorical": "a"}, "again by --categorical"),
    ("k,label,y\n1,a,2\n", {"scores": "y", "long_key": "k,y", "long_label": "label"}, "again by --long-key"),
    ("x,a,b,a\n1,1,2,1\n", {"ranks": "a,b"}, "two columns are called 'a'"),
    ("x,o\n1,a\n2,b\n", {"ordering": "o"}, "nothing to learn.*--top-k"),
    ("x,o\n1,a>b\n2,a>b>A\n", {"ordering": "o"}, "line 3, column 'o': 'a>b>A' names 'a' twice"),
    ("x,o\n1,a<b\n2,b<a\n", {"ordering": "o", "top_k": True}, "line 2.*best label first or last"),
    ("x,o\n1,a>b\n2,a>>b\n", {"ordering": "o"}, "line 3.*lacks a label"),
    ("x,o\n1,a>b\n1,b>a\n2,a<b\n", {"ordering": "o"}, "line 4.*'a<b' looks like several labels"),
    ("x,o\n" + "1,a>b\n2,b;a\n" * 9, {"ordering": "o"}, "line 3.*'b;a' looks like several labels"),
    ("x,o\n1,a b c\n2,c a b\n", {"ordering": "o", "top_k": True}, "line 2.*'a b c' looks like several labels"),
    ("x,a,b,c\n" + "1,0,1,2\n" * 5 + "2,,1,2\n", {"ranks": "a,b,c"}, "every row without a gap holds a rank of 0"),
    (
        "k,label,y\n1,CO,1\n1,Co,2\n1,Ni,3\n",
        {"scores": "y", **LONG},
        "line 3.*If 'CO' is another label than 'Co'.*--keep-case",
    ),
    ("k,label,y\n1,a,1\n,b,2\n2,a,3\n,b,1\n", {"scores": "y", "aggregate": "mean", **LONG}, "line 3.*key is empty"),
    ("y,y_text\n" + "1,bad\n2,good\n" * 10, {"ordinal": "y"}, "y_text would give the answer away"),
    ('x,o\n41.132,"1,2"\n7.500,"2,1"\n', {"ordering": "o"}, "line 2, column 'x': '41.132' could be"),
    ("x,a,b,best\n" + "1,1,2,a\n2,2,1,B\n" * 10, {"ranks": "a,b"}, "best would give the answer away"),
    ("a,b,best\n" + "1,2,a\n2,1,b\n" * 10 + "1,2,b\n", {"ranks": "a,b"}, "best would give the"),
    ("a,b,c,z\n" + "1,2,3,c\n3,1,2,a\n" * 10, {"ranks": "a,b,c"}, "z would give"),
    ("x,a,b,o\n" + "1,1,2,a>b\n2,2,1,b>a\n" * 10, {"ordering": "o"}, "a, b would give"),
    ("a_rank,b_rank,a %,b %\n" + "1,2,9,4\n2,1,0,7\n" * 10, {"ranks": "*rank"}, "a %, b % would give"),
    ("x,o\n1,a>b\n2,a>z\n", {"ordering": "o", "labels": "a,b"}, "line 3.*'z', which is not one of the labels"),
    ("x,y\n1,low\n2,high\n", {"ordinal": "y"}, "--levels. They are: low, high"),
    ("x,y\n1,low\n2,hihg\n", {"ordinal": "y", "levels": "low,high"}, "line 3.*Did you mean 'high'"),
    ("k,label,y\n1,a,1\n1,b,2\n1,A,3\n", {"scores": "y", **LONG}, "line 4.*as in line 2.*--aggregate mean"),
    ("k,label,y\n1,a,1\n1,,2\n1,b,3\n", {"scores": "y", **LONG}, "line 3, column 'label': the label is empty"),
    ("k,label,y,i\n1,a,1,u\n1,b,2,v\n", {"scores": "y", "id": "i", **LONG}, "line 3, column 'i': differs from line 2"),
    ("x,a,b,o\n" + "1,1,2,a > b\n2,2,1,b > a\n" * 10, {"ranks": "a,b"}, "o would give"),
    ("", {"long_key": "k", "scores": "y"}, "--long-key needs --long-label or"),
    ("", {"ranks": "a,b", "zero": "last"}, "--zero: "),
    ("", {"ranks": []}, "--ranks: expected a name"),
]


@pytest.mark.parametrize(("text", "options", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusals(file, text, options, message):
    with pytest.raises(InputError, match=message):
        read(file, text, **options)


def test_options_survive_yaml(file):
    options = parse_options(yaml.safe_load("{ranks: {2020: [1, 2]}, ordinal: ok, levels: [false, true], id: 7}"))
    dumped = options.model_dump(exclude_defaults=True)
    assert LabelOptions(**yaml.safe_load(yaml.safe_dump(dumped))) == options
    dataset = read(file, "x,1,2,ok,7\n1,1,2,TRUE,a\n2,2,1,FALSE,b\n", **dumped)
    np.testing.assert_array_equal(dataset.ranks, [[1, 2, 2], [2, 1, 1]])


def test_description(file):
    text = "x,c,tea,coffee,juice\n1,u,1,2,2\n,v,1,2,\n3,U,1,1,1\n4,v,,,\n5,v,1,3,3\n"
    dataset = read(file, text, ranks="tea,coffee,juice")
    assert distinct_share(dataset.offer, dataset.line_ranks) == 3 / 4
    for part in (
        "data: 5 rows, 2 features, 1 subgroup",
        "1 categorical: c (2)",
        "rows with ties: 3; with gaps: 2 (4 cells); with no preference: 2",
        "first row: tea > coffee = juice",
    ):
        assert part in describe(dataset)


def test_picks_are_described_as_picks_and_not_as_ties(file):
    text = describe(read(file, "x,a,b,c\n1,1,0,0\n2,0,0,1\n3,0,1,0\n", scores="a,b,c"))
    assert "each row picks one of them" in text and "ties" not in text
