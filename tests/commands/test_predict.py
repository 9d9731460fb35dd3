import csv
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli.models import fitted
from sgpnn_cli.tables import source
from sgpnn_cli.training import predictions

TRAINING = "who,size,town,member,day,tea,coffee\n" + "".join(
    f"{i},{i},{'Köln' if i % 2 else 'Bonn'},{'yes' if i % 3 else 'no'},2024-01-{i + 1:02},{1 + i % 2},{2 - i % 2}\n"
    for i in range(30)
)
HEADER = "who,size,town,member,day\n"


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def rows(result):
    return list(csv.reader(io.StringIO(result.stdout)))


@pytest.fixture
def train(sgpnn):
    def fit(text, *options):
        sgpnn("train", write("train.csv", text), *options, "--model", "extra-trees", "--no-check", "--out", "m")

    return fit


@pytest.fixture
def drinks(train):
    """People from Bonn prefer tea."""
    train(TRAINING, "--ranks", "tea,coffee", "--id", "who")


def test_columns_match_by_name_and_ids_come_back_as_typed(sgpnn, drinks):
    text = "Extra;DAY;Town ;Member;size;Who\nx;31.01.2024; bonn;TRUE;1,5;007\n;2024-01-02;KÖLN;0;2;=1+1\n;;Bonn;;;NA\n"
    result = sgpnn("predict", "m", write("new.csv", text))
    assert rows(result) == [
        ["Who", "coffee", "tea", "ranking"],
        ["007", "2", "1", "tea > coffee"],
        ["'=1+1", "1", "2", "coffee > tea"],
        ["NA", "2", "1", "tea > coffee"],
    ]
    assert result.stderr == ""


def test_empty_rows_are_counted(sgpnn, drinks):
    result = sgpnn("predict", "m", write("new.csv", HEADER + "1,1,Bonn,no,\n,,,,\n,,,,\n2,1,Bonn,no,\n"))
    assert len(rows(result)) == 3
    assert "2 empty rows passed over" in result.stderr


def test_unseen_categories_are_counted(sgpnn, drinks):
    result = sgpnn("predict", "m", write("new.csv", HEADER + "1,1,Ulm,no,\n2,1,12,no,\n3,1,,no,\n"))
    assert len(rows(result)) == 4
    assert "town: 2 rows with a category that training did not see" in result.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("who,town,member\n1,Bonn,no\n", "lacks 2 columns that the model needs: day, size"),
        (HEADER + "1,big,Bonn,no,\n", "new.csv, line 2, column 'size': 'big' is not a number"),
        (HEADER + "1,5%,Bonn,no,\n", "the model learnt this column without a unit"),
        (HEADER + "1,1,Bonn,maybe,\n", "'maybe' is neither yes nor no"),
        (HEADER + "1,1,Bonn,no,45000\n", "'45000' is not a date"),
        (HEADER + "1,1,Bonn,no,01/02/2024\n", "--dates day-first"),
    ],
)
def test_kinds_come_from_the_model(sgpnn, drinks, text, message):
    result = sgpnn("predict", "m", write("new.csv", text), status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_true_labels_are_scored_and_bad_ones_do_not_stop_predictions(sgpnn, drinks):
    text = "town,size,member,day,tea,coffee\n" + "Bonn,1,no,,1,2\n" * 3 + "Bonn,1,no,,2,1\nBonn,1,no,,,\n"
    assert "tau 0.500, rho 0.500, top1 0.750, on 4 rows" in sgpnn("predict", "m", write("new.csv", text)).stderr
    result = sgpnn("predict", "m", write("new.csv", text + "Bonn,1,no,,best,\n"))
    assert len(rows(result)) == 7
    assert "not scored. new.csv, line 7, column 'tea'" in result.stderr


def test_ranks_from_zero_get_advice_that_predict_can_follow(sgpnn, drinks):
    text = "town,size,member,day,tea,coffee\n" + "Bonn,1,no,,0,1\nBonn,1,no,,1,0\n" * 3
    result = sgpnn("predict", "m", write("new.csv", text))
    assert len(rows(result)) == 7
    assert "not scored. new.csv: every row holds a rank of 0" in result.stderr
    assert "--zero" not in result.stderr


def test_streaming_changes_neither_output_nor_score(sgpnn, drinks, monkeypatch):
    whole = sgpnn("predict", "m", "train.csv")
    monkeypatch.setattr(source, "BLOCK", 256)
    streamed = sgpnn("predict", "m", "train.csv")
    assert (streamed.stdout, streamed.stderr) == (whole.stdout, whole.stderr)


def test_memory_does_not_grow_with_the_file(sgpnn, monkeypatch):
    write("train.csv", "x,a,b\n1,1,2\n2,1,2\n")
    sgpnn("train", "train.csv", "--ranks", "a,b", "--model", "constant", "--no-check", "--out", "m")
    monkeypatch.setattr(source, "BLOCK", 1 << 15)
    peaks = []
    for count in (10, 4_000, 20_000):
        write("new.csv", "x,remark\n" + "1.5,some twenty letters\n" * count)
        tracemalloc.start()
        sgpnn("predict", "m", "new.csv", "--out", "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert len(pd.read_csv("out.csv")) == 20_000
    assert peaks[2] < 1.5 * peaks[1]


def test_output_is_whole_or_untouched_and_never_an_input(sgpnn, drinks, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 256)
    write("out.csv", "earlier")
    sgpnn("predict", "m", write("new.csv", TRAINING + "9,big,Bonn,no,,,\n"), "--out", "out.csv", status=2)
    assert Path("out.csv").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["m", "new.csv", "out.csv", "train.csv"]
    for name in ("m", "./train.csv"):
        assert "would be overwritten" in sgpnn("predict", "m", "train.csv", "--out", name, status=2).stderr


def test_long_form_gives_a_line_per_key(sgpnn, train):
    lines = [f"{k:03},{k % 2},{label},{(k + i) % 2 * 10}\n" for k in range(20) for i, label in enumerate("ab")]
    train("k,x,label,y\n" + "".join(lines), "--long-key", "k", "--id", "k", "--long-label", "label", "--scores", "y")
    result = sgpnn("predict", "m", write("new.csv", "x,k\n1,050\n0,051\n1,050\n"))
    assert rows(result) == [["k", "a", "b", "ranking"], ["050", "1", "2", "a > b"], ["051", "2", "1", "b > a"]]
    assert "regret 0.000, on 20 rows" in sgpnn("predict", "m", "train.csv").stderr
    assert "differs from line 2" in sgpnn("predict", "m", write("new.csv", "x,k\n1,5\n0,5\n"), status=2).stderr


def test_several_subgroups_and_an_ordinal_target(sgpnn, train):
    text = "x,a,b,o,size\n" + "0,1,2,q>p,Small\n1,2,1,p>q,big\n" * 10
    train(text, "--ranks", "food=a,b", "--ordering", "o", "--ordinal", "size", "--levels", "small,big")
    result = sgpnn("predict", "m", "train.csv")
    assert rows(result)[:2] == [
        ["food.a", "food.b", "o.p", "o.q", "size.size", "food", "o"],
        ["1", "2", "2", "1", "small", "a > b", "q > p"],
    ]
    assert "o: tau 1.000" in result.stderr
    assert "size: accuracy 1.000" in result.stderr


def test_confidence_is_lower_where_rankings_are_a_coin_toss(sgpnn):
    write("train.csv", "town,a,b\n" + "Bonn,1,2\nBonn,1,2\nUlm,1,2\nUlm,2,1\n" * 10)
    sgpnn("train", "train.csv", "--ranks", "a,b", "--set", "n_jobs=1", "--no-check", "--out", "m")
    header, sure, unsure = rows(sgpnn("predict", "m", write("new.csv", "town\nBonn\nUlm\n"), "--confidence"))
    assert header == ["a", "b", "ranking", "expected_tau"]
    assert float(sure[-1]) > float(unsure[-1]) + 0.3


def test_a_catalogue_model_scores_prepared_data(sgpnn):
    sgpnn("prepare", "iris")
    sgpnn("train", "iris", "--model", "extra-trees", "--no-check", "--out", "m")
    result = sgpnn("predict", "m", "prepared/iris/data.csv", "--out", "out.csv")
    predicted, truth = pd.read_csv("out.csv"), pd.read_csv("prepared/iris/data.csv")
    labels = list(predicted)[:3]
    assert np.mean(predicted[labels].to_numpy() == truth[labels].to_numpy()) > 0.95
    assert "on 150 rows" in result.stderr
    assert "sgpnn-plus" in sgpnn("predict", "m", "prepared/iris/data.csv", "--confidence", status=2).stderr


@pytest.mark.parametrize("target", ["prepared/train", "prepared/train/data.csv"])
@pytest.mark.parametrize("long", [False, True])
def test_prepared_data_is_predicted_and_scored_as_its_file_is(sgpnn, train, target, long):
    table = pd.read_csv(io.StringIO(TRAINING)).replace({"Bonn": "Na"})
    table["size"] = (table["size"] / 100).astype(str) + "%"
    table.loc[3:4, "day"] = [None, "2024-02-01 06:30:00.1"]
    options = ["--id", "who", "--scores", "tea,coffee"]
    if long:
        table = table.melt(list(table)[:-2])
        options[-1:] = ["value", "--long-key", "who", "--long-label", "variable"]
    train(table.to_csv(index=False), *options)
    sgpnn("prepare", "train.csv", *options)
    assert "2024-02-01 06:30:00.1" in Path("prepared/train/data.csv").read_text()
    result = sgpnn("predict", "m", target)
    assert result.stdout == sgpnn("predict", "m", "train.csv").stdout
    assert result.stderr.startswith("ranking: tau 1.000")
    assert "is an input" in sgpnn("predict", "m", target, "--out", "prepared/train/data.csv", status=2).stderr
    sgpnn("train", "prepared/train", "--model", "extra-trees", "--no-check", "--out", "again")
    assert Path("again").read_bytes() == Path("m").read_bytes()


def test_a_model_of_unified_data_reads_dates_and_answers(sgpnn):
    sgpnn("prepare", write("d.csv", TRAINING + TRAINING), "--ranks", "tea,coffee", "--id", "who", "--unify")
    sgpnn("train", "prepared/d", "--model", "extra-trees", "--no-check", "--out", "m")
    assert rows(sgpnn("predict", "m", "d.csv"))[1] == ["0", "2", "1", "2", "1", "tea > coffee", "tea > coffee"]


def test_batches_change_no_prediction(sgpnn, drinks, monkeypatch):
    whole = sgpnn("predict", "m", "train.csv").stdout
    monkeypatch.setattr(fitted, "_BATCH_CELLS", 20)
    monkeypatch.setattr(predictions, "_BATCH_LINES", 22)
    assert sgpnn("predict", "m", "train.csv").stdout == whole


def test_out_is_csv_or_a_dash_for_standard_output(sgpnn, drinks):
    assert len(rows(sgpnn("predict", "m", "train.csv", "--out", "-"))) == 31
    assert "Use .csv" in sgpnn("predict", "m", "train.csv", "--out", "p.tsv", status=2).stderr


def test_a_sheet_that_predict_found_by_itself_is_not_overwritten(sgpnn, train):
    sheet = write("more.csv", "who,size\n" + "".join(f"{i},{i % 7}\n" for i in range(20)))
    train("who,a,b\n" + "".join(f"{i},1,2\n" for i in range(20)), "--ranks", "a,b", "--id", "who", "--join", sheet)
    before = Path(sheet).read_text()
    assert "is an input" in sgpnn("predict", "m", "train.csv", "--out", sheet, status=2).stderr
    assert Path(sheet).read_text() == before


def test_shown_columns_say_what_is_on_offer(sgpnn, train):
    train("left,right,pick\n" + "a,b,a\nb,c,b\nc,d,c\na,d,a\n" * 5, "--shown", "left,right", "--best", "pick")
    write("new.csv", "left,right\nd,c\n")
    assert rows(sgpnn("predict", "m", "new.csv"))[1] == ["", "", "1", "2", "c > d"]
    assert rows(sgpnn("predict", "m", "new.csv", "--all-labels"))[1][-1] == "a > b > c > d"
    assert rows(sgpnn("predict", "m", "new.csv", "--labels", "d", "--labels", "b"))[1][-1] == "b > d"
    assert "'e' (line 2)" in sgpnn("predict", "m", write("new.csv", "left,right\nd,e\n"), status=2).stderr
