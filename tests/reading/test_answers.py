"""Label cells as surveys, ballots and trials really have them."""

import gzip
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading_helpers import new_rows, orderings, read

from sgpnn_cli.datasets.describe import describe
from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.usefixtures("in_shell")

nan = np.nan
LIKERT = "a,b,c\n" + "1,3,5\n4,2,3\n5,1,2\n2,2,4\n" * 3
LONG = {"long_key": "k", "long_label": "label"}
PICKS = {"shown": "v*", "best": "best", "worst": "worst"}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "data.csv"


@pytest.mark.parametrize("code", [99, -99, 9, 999, -1, 98, -99.99])
def test_a_far_code_is_asked_about(file, code):
    text = LIKERT + f"2,{code},1\n" * 2
    with pytest.raises(InputError, match=f"line 14, column 'b'.*--no-answer {code} "):
        read(file, text, scores="a,b,c")
    np.testing.assert_array_equal(read(file, scores="a,b,c", no_answer=code).raw_scores[-1], [2, nan, 1])
    assert read(file, scores="a,b,c", no_answer="none").raw_scores[-1, 1] == code


@pytest.mark.parametrize(
    "rows",
    [
        "99,40,12 80,3,55 20,91,7",
        "-1,1,1 1,-1,1 1,1,-1",
        "-2,-1,1 2,1,-1 1,2,-2",
        "1,2,3 9,7,5 4,8,6",
        "0,99,0",
        "4,5,6 7,8,9",
    ],
)
def test_ordinary_values_are_no_codes(file, rows):
    assert len(read(file, "a,b,c\n" + (rows.replace(" ", "\n") + "\n") * 8, scores="a,b,c"))


@pytest.mark.parametrize("code", [9, -9])
def test_a_code_beside_a_scale_around_zero(file, code):
    with pytest.raises(InputError, match=f"--no-answer {code} "):
        read(file, "a,b,c\n" + "-2,0,2\n1,-1,0\n" * 5 + f"1,{code},0\n", scores="a,b,c")


def test_codes_among_levels_and_choices(file):
    assert read(file, "y\nlow\nNot sure\nhigh\n", ordinal="y", levels="low,high", no_answer="not sure").sizes == (1,)
    for text, options in (
        ("y\n" + "1\n2\n3\n" * 3 + "99\n", {"ordinal": "y"}),
        ("p,q\n" + "1,2\n2,3\n" * 3 + "1,99\n", {"ordering": "p,q"}),
        ("p,q,r\na,b,c\nb,none,none\nc,none,none\n", {"ordering": "p,q,r"}),
    ):
        with pytest.raises(InputError, match="--no-answer"):
            read(file, text, **options)
        subgroup = read(file, no_answer="99,none", top_k=False, **options).subgroups[0]
        assert len(subgroup.levels or subgroup.labels) == 3


@pytest.mark.parametrize(
    ("form", "expected"), [("ranks", "a > b > c = d"), ("costs", "a > b > c = d"), ("scores", "b > a > c = d")]
)
def test_last_is_worse_than_every_value(file, form, expected):
    dataset = read(file, "a,b,c,d\n1,2,DNF,-\n", last="dnf,-", **{form: "a,b,c,d"})
    assert orderings(dataset) == [expected]
    if form != "ranks":
        assert dataset.raw_scores[0, 2] == pytest.approx(dataset.raw_scores[0, :2].min() - 0.001)


def test_last_comes_after_the_labels_left_out(file):
    text = "k,label,y\n1,a,DNF\n1,b,1\n2,c,1\n"
    assert orderings(read(file, text, ranks="y", last="DNF", top_k=True, **LONG))[0] == "b > c > a"


def test_infinite_costs_can_come_last():
    assert orderings(read(pd.DataFrame({"a": [np.inf, 1], "b": [5, 2]}), costs="a,b", last="inf")) == ["b > a", "a > b"]


def test_ranks_in_the_types_of_a_data_frame():
    assert orderings(read(pd.DataFrame({"o": [[["a", "c"], "b"]]}), ordering="o")) == ["a = c > b"]
    words = pd.DataFrame({"a": ["Second choice"], "b": ["First choice"]}).astype(pd.CategoricalDtype(ordered=True))
    assert orderings(read(words, ranks="a,b")) == ["b > a"]


def test_categories_keep_their_first_spelling(file):
    dataset = read(file, "k,o\nNorth,a>b\nNORTH,b>a\nUSA,a>b\n", ordering="o")
    assert [dataset.spellings["k"][category] for category in dataset.X["k"]] == ["North", "North", "USA"]


def test_costs_are_negated_scores(file):
    dataset = read(file, "a,b\n3.5,1\n", costs="a,b")
    assert (dataset.scores.iloc[0].tolist(), dataset.subgroups[0].costs) == ([-3.5, -1], True)
    assert orderings(dataset) == ["b > a"]


@pytest.mark.parametrize(
    "row",
    [
        "Second choice,Third choice,First choice",
        "2,3 (worst),1 (best)",
        "2nd,3rd most important,1 - Most important",
        "Rank 2,#3,Best (1)",
        "2,3 Lowest,1 Highest",
    ],
)
def test_ranks_in_words(file, row):
    assert orderings(read(file, f"a,b,c\n{row}\n", ranks="a,b,c")) == ["c > a > b"]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ("B > 3 km;Tram, if on;A;", None),
        ("B > 3 km,Tram, if on,A", True),
        ("b > 3  KM tram, if on a", True),
        ("B > 3 km > Tram, if on > A", True),
        ("1. B > 3 km 2. Tram, if on 3. A", True),
        ("B > 3 km then Tram, if on then A", True),
        ("B > 3 km\nTram, if on\nA", None),
    ],
)
def test_any_text_in_and_between_names(file, cells, labels):
    names = ["B > 3 km", "Tram, if on", "A"]
    between = ";" if labels is None else None
    others = [between.join(order) for order in itertools.permutations(names)] if between else [cells]
    others = [other.replace(";", "\n") for other in others] if "\n" in cells else others
    text = pd.DataFrame({"o": [cells, *others, *(["A then B > 3 km"] if "then" in cells else [])]}).to_csv(index=False)
    dataset = read(file, text, ordering="o", labels=labels and names)
    np.testing.assert_array_equal(dataset.ranks[0], [3, 1, 2])


@pytest.mark.parametrize(
    "cell", ["a>bd>c", "a,{b,d},c", "a > b, d > c", "a > (b, d) > c", "a;b/d;c", "[[a],[b,d],[c]]"]
)
def test_spellings_of_a_tie(file, cell):
    assert orderings(read(file, f'o\n"{cell}"\n', ordering="o", labels="a,b,c,d")) == ["a > b = d > c"]


def test_names_that_contain_other_names(file):
    assert read(file, "o\nA>AB>B\nB>A>AB\n", ordering="o").subgroups[0].labels == ("A", "AB", "B")
    assert read(file, "o\nGin>Gin & Tonic\nTonic>Gin\n", ordering="o").sizes == (3,)
    text = "o\nmilk tea milk\ntea milk tea\n"
    assert orderings(read(file, text, ordering="o", labels="milk,tea,milk tea")) == [
        "milk tea > milk",
        "tea > milk tea",
    ]


def test_ballots(file):
    text = 'p,q,r\nAda Q,Ben,Cy > 3\n"Ben\nAda Q",(undervote),Undervoted\novervote,Ben|Cy > 3,Ben\nBen,Ben,Ada Q\n'
    expected = ["Ada Q > Ben > Cy > 3", "Ada Q = Ben", "Ben = Cy > 3", "Ben > Ada Q"]
    assert orderings(read(file, text, ordering="p,q,r", labels=["Ada Q", "Ben", "Cy > 3"], top_k=False)) == expected
    assert orderings(read(file, ordering="p,q,r", top_k=False)) == expected


def test_preflib(tmp_path):
    names = "".join(f"# ALTERNATIVE NAME {i}: {name}\n" for i, name in enumerate(["Lee, Ada", "B > 1", "Cy", "Di"], 1))
    dataset = read(tmp_path / "a.toi", names + "12: 3, 2,1\n2: 1,{2,3}\n0: 1,2\n4: 3\n", top_k=False)
    assert orderings(dataset) == ["Cy > B > 1 > Lee, Ada", "Lee, Ada > B > 1 = Cy", "Cy"]
    assert (dataset.weights.tolist(), dataset.X.shape, dataset.sizes) == ([12, 2, 4], (3, 0), (4,))
    for lines, message in (("1: 1,5\n", "line 5"), ("1: 1,1\n", "line 5"), ("# NUMBER VOTERS: 9\n1: 1,2\n", "cut off")):
        with pytest.raises(InputError, match=message):
            read(tmp_path / "a.soi", names + lines)


@pytest.mark.parametrize("picks", ["C,a", "3,1", "z,X", "v_c,v_a"])
def test_picks_by_name_or_position(file, picks):
    dataset = read(file, f"v_a,v_b,v_c,best,worst\nx,y,z,{picks}\ny,w,x,,\n", **PICKS)
    assert orderings(dataset) == ["z > y > x", ""]


def test_maxdiff_and_paired_comparisons(file):
    text = "v1,v2,v3,v4,best,worst\n7,8,9,5,9,7\n5,6,7,,6,\n5,6,7,8,5,5\n"
    assert orderings(read(file, text, **PICKS)) == ["9 > 5 = 8 > 7", "6 > 5 = 7", ""]
    text = "left,right,winner\nx,y,right\ny,z,tie\nz,x,left\n"
    assert orderings(read(file, text, shown="left,right", best="winner")) == ["y > x", "y = z", "z > x"]
    with pytest.raises(InputError, match="--pick-by"):
        read(file, "v1,v2,best\nB,A,A\n", shown="v*", best="best")
    assert orderings(read(file, shown="v*", best="best", pick_by="position")) == ["B > A"]


@pytest.mark.parametrize("marks", ["ABC", "123"])
def test_traits_are_subgroups_or_left_out(file, marks):
    rng = np.random.default_rng(0)
    table = pd.DataFrame([rng.permutation(list("wxyz"))[:3] for _ in range(40)]).add_prefix("v")
    for best, worst in (("taste_best", "taste_worst"), ("look_best", "look_worst"), ("q7", "q8")):
        table[[best, worst]] = [rng.permutation(list(marks))[:2] for _ in range(40)]
    text = table.assign(children=rng.integers(1, 4, 40)).to_csv(index=False)
    one = read(file, text, shown="v*", best="taste_best", worst="taste_worst", features="children")
    both = read(file, shown="v*", best="*_best", worst="look_worst,taste_worst", features="children")
    assert list(one.X) == list(both.X) == ["children"]
    assert [group.name for group in both.subgroups] == ["taste", "look"]
    np.testing.assert_array_equal(both.subgroup(0).ranks, one.ranks)


def test_weights_and_folds(file):
    text = "who,n,part,o\nx,3,10,a>b\ny,0,3,b>a\nz,0.5,9,b>a\n"
    dataset = read(file, text, ordering="o", weight="n", fold="part", id="who")
    assert (dataset.weights.tolist(), dataset.folds.tolist(), list(dataset.X)) == ([3, 0.5], [1, 0], [])
    assert "name it in --weight" in describe(read(file, ordering="o"))


def test_a_last_row_like_a_summary_is_data_and_is_pointed_out():
    doubling = pd.DataFrame({"a": 2.0 ** np.arange(12), "b": 3 * 2.0 ** np.arange(12)})
    assert len(read(doubling, costs="a,b")) == 12
    table = pd.DataFrame(np.random.default_rng(0).random((20, 2)), columns=["a", "b"])
    assert not read(table, scores="a,b").notes
    table.loc[20] = table.mean().round(3)
    assert "close to the means" in read(table, scores="a,b").notes[0]


def test_lists_and_ballots_keep_their_names(tmp_path):
    lists = pd.DataFrame({"o": [["lr=0.1", "lr=0.01", "lr=1"], ["lr=1", ["NA", "a > b"]]]})
    assert read(lists, ordering="o", top_k=False).subgroups[0].labels == ("a > b", "lr=0.01", "lr=0.1", "lr=1", "NA")
    names = "# ALTERNATIVE NAME 1: NA\n# ALTERNATIVE NAME 2: Total\n# ALTERNATIVE NAME 3: skipped\n"
    assert orderings(read(tmp_path / "a.soi", names + "3: 3,1\n2: 1,3\n1: 2\n")) == [
        "skipped > NA",
        "NA > skipped",
        "Total",
    ]


@pytest.mark.parametrize("rows", ["1,2,0\n3,4,1\n4,1,0\n", "1,0,0\n0,2,3\n4,0,0\n"])
def test_a_zero_among_choice_codes_is_asked_about(file, rows):
    with pytest.raises(InputError, match="--no-answer '0'"):
        read(file, "p,q,r\n" + rows, ordering="p,q,r")
    assert read(file, ordering="p,q,r", no_answer="0", top_k=False).subgroups[0].labels == ("1", "2", "3", "4")
    assert read(file, "p,q\n0,1\n2,0\n", ordering="p,q").sizes == (3,)


REFUSED = [
    ("a,b,c\n85,40,12\n20,77,31\n", {"ranks": "a,b,c"}, "85 is no place among 3 labels.*--scores"),
    ("a,b,c,d\n29,30,5,4\n1,9,13,15\n", {"ranks": "a,b,c,d"}, "30 is no place among 4 labels"),
    ("a,b\n" + "7,7\n10,1\n" * 2, {"ranks": "a,b"}, "several rows share a place as late as 7.*--scores"),
    ("a,b\n1 (lowest),2 (highest)\n2 (highest),1 (lowest)\n", {"ranks": "a,b"}, "'2 .highest.' .* --scores"),
    (
        "o\n" + "\n".join(map(">".join, itertools.permutations(["Size = Big", "X", "Y", "Z"]))),
        {"ordering": "o"},
        "'Big' always stands beside 'Size'",
    ),
    ("r1,23,a>b\nr2,25,b>a\nr3,29,b>a\n", {}, "header is missing, for 'r1"),
    ("a>b\nb>a\n", {}, "header is missing, for 'a>b'"),
    ('k,o\n"1,10",a>b\n2,b>a\n', {"ordering": "o"}, "two ticked boxes"),
    ("k,a,b\nx,1,2\ny,2,1\nMedian,1,2\n", {"ranks": "a,b"}, "'Median' looks like a summary"),
    ("a,b\n0.8,0.1\n", {"ranks": "a,b"}, "0.8 is no place"),
    ("1st choice,2nd choice\n2,1\n", {"ranks": "*choice"}, "Use --ordering"),
    ("a,b\ntea,milk\nmilk,tea\n", {"ranks": "a,b"}, "use --ordering"),
    ("a,b\n1 (worst),2 (best)\n2 (best),1 (worst)\n", {"ranks": "a,b"}, "calls for --scores"),
    ("a,b\n1,second last\n1,2\n", {"ranks": "a,b"}, "'second last' is not a number"),
    ("o\na>bd>c\nb>a>d>c\n", {"ordering": "o"}, "'bd' looks like several labels.*--labels"),
    (
        "o\n" + "".join(f'"{",".join(order)}"\n' for order in itertools.permutations(["A", "B, if on", "C"])),
        {"ordering": "o"},
        "'B' always stands beside 'if on'.*--labels",
    ),
    (
        "o\n1. a; 2. b; 3. c\n1. b; 2. a; 3. c\n1. c; 2. a; 3. b\n",
        {"ordering": "o"},
        "a label with its place.*--labels",
    ),
    ("p,q\nAda,Ben\nBen,Cy\nAda Ben,Cy\n", {"ordering": "p,q"}, "'Ada Ben' looks like several labels"),
    ("o\na=2; b=1\n", {"ordering": "o"}, "gives each label a number"),
    ("o\nbus bkie tram\nbus tram\ntram bus\n", {"ordering": "o", "labels": "bus,bike,tram"}, "Did you mean 'bike'"),
    ("o\n2. bus 1. tram\n", {"ordering": "o", "labels": "bus,tram"}, "line 2"),
    ("o\nbus<tram\n", {"ordering": "o", "labels": "bus,tram"}, "first or last"),
    ("v1,v2,best\nx,y,x\nz,y,x\nz,y,y\n", {"shown": "v*", "best": "best"}, r"line 3.*was shown \(z, y\)"),
    ("n,o\n1,a>b\n,b>a\n", {"ordering": "o", "weight": "n"}, "line 3, column 'n': a weight cannot be empty"),
    ("i,f,o\nx,1,a>b\nx,2,b>a\n", {"ordering": "o", "fold": "f", "id": "i"}, "line 3.*another fold in line 2"),
    ("f,o\n1,a>b\n1,b>a\n", {"ordering": "o", "fold": "f"}, "only one fold"),
    ("", {"ordering": "o", "last": "DNF"}, "--last needs"),
    ("", {"best": "b"}, "--best needs --shown"),
]


@pytest.mark.parametrize(("text", "options", "message"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusals(file, text, options, message):
    with pytest.raises(InputError, match=message):
        read(file, text, **options)


def test_places_from_a_larger_field_are_ranks(file):
    assert orderings(read(file, "a,b,c,d\n7,1,10,3\n" + "1,10,10,2\n" * 3, ranks="a,b,c,d"))[0] == "b > d > a > c"


PIECES = ["a", "b", "Cy", "a b", "1", "99", "NA", "undervote", "é", *" >=<;,|{}[]()~/\n\t'\"._-\0\1→␤", "->", "1. "]
CELLS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(max_examples=250)
@given(
    st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4),
    st.sampled_from([{"ordering": "p"}, {"ordering": "p,q,r"}, {"shown": "p,q", "best": "r"}, {"ranks": "p,q"}, {}]),
    st.sampled_from([None, ["a", "b"], ["a", "Cy", "a b", "1"], ["a > b", "(", "_"]]),
)
def test_any_text_gives_a_result_or_one_error(rows, options, labels):
    try:
        dataset = read(pd.DataFrame(rows, columns=list("pqr")), **options, labels=labels if options else None)
    except InputError:
        return
    assert dataset.ranks.shape[1] == len(set(dataset.subgroups[0].labels)) > 1
    assert np.nanmin(dataset.ranks) == 1


def test_a_compressed_preflib_file(tmp_path):
    text = "# ALTERNATIVE NAME 1: Ada\n# ALTERNATIVE NAME 2: Bo\n3: 2,1\n"
    assert orderings(read(tmp_path / "a.soc.gz", gzip.compress(text.encode()))) == ["Bo > Ada"]


def test_ratings_in_words_take_their_levels():
    frame = pd.DataFrame({"tea": ["Good", "poor", "(2) Fair."], "rum": ["Fair", "Good ", "Not sure"]})
    with pytest.raises(InputError, match="For a scale in words"):
        read(frame, scores="tea,rum")
    dataset = read(frame, scores="tea,rum", levels="Poor,Fair,Good", no_answer="Not sure")
    np.testing.assert_array_equal(dataset.raw_scores, [[2, 3], [3, 1], [np.nan, 2]])
    [rows], _ = new_rows(dataset, frame)
    np.testing.assert_array_equal(rows.scores, dataset.line_scores)


def test_ratings_are_no_ordering():
    frame = pd.DataFrame(np.random.default_rng(0).choice(["good", "fair", "poor"], (30, 8))).add_prefix("item")
    with pytest.raises(InputError, match="as ratings do"):
        read(frame, ordering="item*")


@pytest.mark.parametrize("names", [["gold", "silver", "bronze"], ["rank1", "rank2"], ["first", "second"]])
def test_orderings_that_leave_labels_out_need_a_word_on_those(sgpnn, names):
    table = pd.DataFrame(itertools.permutations("abcd", len(names)), columns=names)
    table.to_csv("v.csv", index=False)
    assert "--top-k if the others" in sgpnn("prepare", "v.csv", "--ordering", "*", status=2).stderr


def test_so_do_columns_of_ranks():
    ballots = pd.DataFrame(itertools.permutations([1, 2, np.nan, np.nan]), columns=[*"abcd"])
    with pytest.raises(InputError, match=r"--top-k if .* or else --no-top-k"):
        read(ballots, ranks="*")
    assert read(ballots, ranks="*", top_k=True).Y.iloc[0].tolist() == [1, 2, 3, 3]


def test_so_do_orderings_in_one_cell_unless_they_are_pairs():
    pairs, triples = (pd.DataFrame({"o": map(">".join, itertools.permutations("abcd", size))}) for size in (2, 3))
    assert read(pairs, ordering="o").sizes == (4,)
    with pytest.raises(InputError, match="most rows rank only some of the 4 labels"):
        read(triples, ordering="o")


@pytest.mark.parametrize("choices", [2, 3])
def test_first_choices_need_a_word_on_the_other_labels(choices, sgpnn):
    ballots = pd.DataFrame(itertools.permutations("abcd", choices), columns=["1st", "2nd", "3rd"][:choices])
    ballots.add_suffix(" choice").to_csv("votes.csv", index=False)
    command = ("prepare", "votes.csv", "--ordering", "*choice")
    assert "--top-k if the others were on offer" in sgpnn(*command, status=2).stderr
    first_row = " > ".join("abc"[:choices])
    assert f"first row: {first_row}\n" in sgpnn(*command, "--no-top-k").stdout
    assert f"first row: {first_row} > " in sgpnn(*command, "--top-k").stdout
