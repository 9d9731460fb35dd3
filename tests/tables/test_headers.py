"""Headers of two rows, of survey tools, and none."""

import io
import random
from contextlib import suppress

import pandas as pd
import pytest

from sgpnn_cli.errors import InputError
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.opening import open_table

pytestmark = pytest.mark.usefixtures("in_shell")

QUALTRICS = (
    "StartDate,Progress,ResponseId,Q1,Q2_1,Q2_2,Q2_2_TEXT,Q2_DO\n"
    "Start Date,Progress,Response ID,Age?,Order - by taste - Tea - green,Order - by taste - Other,"
    "Order - by taste - Other - Text,Order - Display Order\n"
)
IDS = ",".join(['"{""ImportId"":""Q""}"'] * 8) + "\n"
ANSWERS = "2024-03-01,100,R_1,30,1,2,,1|2\n2024-03-02,100,R_2,40,2,1,mate,2|1\n"
MONKEY = 'Respondent ID,Collector ID,Town?,Seen?,,"Rank them, best first",\n'
ITEMS = ",,Response,Up,Cars,Up,Cars\n"
VOTES = "100,7,Ulm,Up,,1,2\n101,7,Bonn,Up,Cars,2,1\n"


@pytest.fixture(params=["csv", "xlsx", "frame"])
def opened(request, tmp_path):
    """Open some text as a file, as a workbook, or as what `read_csv` makes of it."""

    def open_text(text, wanted=(), header_rows=None):
        path = tmp_path / f"data.{request.param}"
        if request.param == "xlsx":
            pd.read_csv(io.StringIO(text), header=None).to_excel(path, header=False, index=False, engine="openpyxl")
        else:
            path.write_text(text)
        return open_table(
            pd.read_csv(path) if request.param == "frame" else path, Dialect(header_rows=header_rows), wanted
        )

    return open_text


def values(table, names):
    return [Field.of("x", column).read(column).tolist() for column in table.read(names, ()).values()]


@pytest.mark.parametrize("ids", ["", IDS, IDS.replace('""', "'")])
@pytest.mark.parametrize("wanted", [(), ("Q2_*", "ResponseId"), ("Response ID", "Order*")])
def test_qualtrics(opened, ids, wanted):
    with opened(QUALTRICS + ids + ANSWERS, wanted) as table:
        assert table.export_fields == {"StartDate", "Progress", "ResponseId", "Q2_DO"}
        for names in ("Q2_*", "Order*", "Tea - green,other"):
            assert table.find(names, "--ranks") == ["Q2_1", "Q2_2"]
        assert (table.items["Q2_1"], table.items["Q2_2"], table.lookup("age?")) == ("Tea - green", "Other", "Q1")
        assert values(table, ["Q1", "Q2_1"]) == [[30, 40], [1, 2]]


def test_qualtrics_with_numbered_columns(opened):
    header = "V1,V2,Q1_1,Q1_2,DO-Q-Q1\nResponseID,StartDate,Rank-Tea,Rank-Coffee,Display Order: Rank\n"
    with opened(header + "R_1,2024-03-01,1,2,2|1\n") as table:
        assert (table.export_fields, table.items) == ({"V1", "V2", "DO-Q-Q1"}, {"Q1_1": "Tea", "Q1_2": "Coffee"})


@pytest.mark.parametrize("wanted", [(), ("Rank*",), ("Respondent ID",), ("Up", "Cars")])
@pytest.mark.parametrize(("second", "items"), [(ITEMS, ["Up", "Cars"]), ("", ["1", "2"])])
def test_surveymonkey(opened, wanted, second, items):
    with opened(MONKEY + second + VOTES, wanted if second else ()) as table:
        ranks = table.find("Rank*", "--ranks")
        assert ranks == table.find("Rank them, best first", "--ranks")
        assert ([table.items[name] for name in ranks], table.export_fields) == (
            items,
            {"Respondent ID", "Collector ID"},
        )
        assert values(table, ["Town?", *ranks]) == [["ulm", "bonn"], [1, 2], [2, 1]]


def test_an_item_of_two_questions_is_not_guessed(opened):
    with opened(MONKEY + ITEMS + VOTES) as table, pytest.raises(InputError, match=r"'Up' could be 'Seen\? - Up' or"):
        table.find("Up,Cars", "--ranks")


def test_a_frame_with_two_levels_of_columns():
    frame = pd.read_csv(io.StringIO(MONKEY + ITEMS + VOTES), header=[0, 1])
    with open_table(frame) as table:
        assert values(table, ["Town?", *table.find("Rank*", "")]) == [["ulm", "bonn"], [1, 2], [2, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "status,progress,a,b\nopen,5,1,2\nshut,7,2,1\n",
        "status,progress,a,b\nopen,DNF,DNS,DSQ\nshut,7,2,1\n",
        "status,progress,a,b\nopen,I do not know,I do not know,I do not know\nshut,7,2,1\n",
        "status,400.5,2020,2021\nopen,5,1,2\nshut,7,2,1\n",
        "0,1,2,3\n5,5,1,2\n6,7,2,1\n",
    ],
)
def test_an_ordinary_header_loses_no_row_and_no_column(opened, text):
    with opened(text) as table:
        assert (len(table.names), table.export_fields, table.items) == (4, set(), {})
        assert len(table.read(table.names, ())[table.names[0]].cells) == 2


@pytest.mark.parametrize(
    "text", ["0.5 0.25 1\n0.1 0.3 2\n", "5.1,3,red\n4.9,3,blue\n4,2,red\n", "R1;2;1;2\nR2;1;2;3\n"]
)
def test_a_missing_header_is_named(tmp_path, text):
    (tmp_path / "data.txt").write_text(text)
    with pytest.raises(InputError, match="line 1: the header is missing"), open_table(tmp_path / "data.txt"):
        pass


@pytest.mark.parametrize("name", ["Avg", "Mean rank", "AVERAGE SCORE:", "Grand total"])
def test_a_named_summary_is_refused(opened, name):
    with pytest.raises(InputError, match="summary"), opened(f"who,a,b\nAnn,1,2\nBo,2,1\n{name},1.5,1.5\n") as table:
        table.read(["a"], ())


def test_any_header_ends_in_a_table_or_one_error(tmp_path):
    words = [
        "",
        "",
        "",
        "a",
        "A",
        "b",
        "1",
        "2.5",
        "1,3",
        "ResponseId",
        "Respondent ID",
        "Response",
        "Progress",
        "(kg)",
    ]
    words += [
        "Q1_1",
        "Q1_2",
        "Q1_DO",
        "Rank - x",
        "Rank - y z",
        "Unnamed: 1",
        "{'ImportId",
        '"',
        "*",
        "[",
        "_",
        "\n",
        "NA",
    ]
    rng, path = random.Random(0), tmp_path / "data.csv"
    for _ in range(400):
        width, wanted = rng.randint(1, 5), rng.sample([*words[3:], "Q*", "Rank*"], rng.randint(0, 2))
        rows = [rng.choices(words, k=width + (rng.random() < 0.05)) for _ in range(rng.randint(1, 3))]
        rows += [rng.choices("123", k=width) for _ in range(rng.randint(0, 3))]
        path.write_text("\n".join(map(rng.choice(",,;\t").join, rows)))
        frame = pd.DataFrame([row[:width] for row in rows[1:]], columns=rows[0][:width])
        for source in (path, frame):
            with suppress(InputError), open_table(source, None, wanted) as table:
                assert all(table.names) and set(table.peek()) - {""} == set(table.names)
                with suppress(InputError):
                    assert set(table.find(wanted, "--ranks")) <= set(table.names)
                columns = table.read(table.names or [""], ())
                assert len({len(Field.of("x", column).read(column)) for column in columns.values()}) <= 1


def test_semicolons_within_one_column_are_no_delimiter(tmp_path):
    (tmp_path / "data.csv").write_text("id,order\n1,a;b;c\n2,b;c;a\n3,c;a;b\n")
    with open_table(tmp_path / "data.csv") as table:
        assert table.names == ["id", "order"]


def test_the_variable_labels_of_an_spss_export_are_its_second_row(tmp_path):
    frame = pd.read_csv(io.StringIO(QUALTRICS + ANSWERS), skiprows=[1])
    labels = QUALTRICS.splitlines()[1].split(",")
    pytest.importorskip("pyreadstat").write_sav(frame, str(tmp_path / "data.sav"), column_labels=labels)
    with open_table(tmp_path / "data.sav") as table:
        assert [table.items[name] for name in table.find("Q2_*", "--ranks")] == ["Tea - green", "Other"]
        assert "Progress" in table.export_fields


def test_a_first_column_without_a_name_can_be_read(opened):
    with opened(",x\nPd,1\nNi,2\n") as table:
        assert (table.names, table.has_row_numbers) == (["x"], True)
        assert values(table, ["", "x"]) == [["pd", "ni"], [1, 2]]


def test_fields_are_the_user_s_where_no_survey_tool_wrote_the_file(opened):
    with opened("respondent_id,start_date,status,duration,progress\n1,2024-01-31,test,5,6\n") as table:
        assert (table.export_fields, values(table, ["status"])) == (set(), [["test"]])


@pytest.mark.parametrize(
    "statuses", [("IP Address", "Survey Preview", "Spam", "Imported", "Survey Test"), ("0", "1", "8", "4", "2")]
)
def test_previews_tests_and_spam_are_left_out_and_counted(opened, statuses):
    names = "StartDate,Status,Q_Score,Q1,Q3_First Click,Q4_Browser\n"
    texts = "Start Date,Response Type,Q_Score,Age,Timing - First Click,Meta Info - Browser\n"
    rows = "".join(f"2024-03-01,{status},1,{age},0.5,Safari\n" for age, status in enumerate(statuses))
    with opened(names + texts + rows) as table:
        assert (set(table.names) - table.export_fields, values(table, ["Q1"])) == ({"Q1"}, [[0, 3]])
        places = "row 2, row 3, row 5" if table.conventions.in_memory else "line 4, line 5, line 7"
        assert table.notes == [
            f"left out: 3 responses that the survey tool marks as a preview, a test or spam ({places})"
        ]


BALLOTS = "Ulm,tea,mate\nBonn,mate,tea\nUlm,tea,cola\nBonn,cola,tea\nUlm,mate,cola\nUlm,tea,mate\n"


@pytest.mark.parametrize("second", ["Town,Your first choice,Your second choice\n", "Where do you live?,First,Second\n"])
def test_a_first_row_that_is_unlike_all_others_is_asked_about(opened, second):
    text = "Q1,Q2,Q3\n" + second + BALLOTS
    with pytest.raises(InputError, match=r"--header-rows 2.*--header-rows 1"), opened(text):
        pass
    for header_rows, rows in (("1", 7), ("2", 6)):
        with opened(text, header_rows=header_rows) as table:
            assert len(values(table, ["Q2"])[0]) == rows


@pytest.mark.parametrize("first", ["How do I reset my password?,tea,cola\n", "(none),(none),tea\n", "Kiel,,juice\n"])
def test_a_first_row_that_can_be_data_is_data(opened, first):
    with opened("Q1,Q2,Q3\n" + first + BALLOTS) as table:
        assert len(values(table, ["Q2"])[0]) == 7


def test_minus_99_is_empty_in_an_export_and_a_number_elsewhere(opened):
    answers = ANSWERS + "2024-03-03,100,R_3,-99,1,2,-99,2|1\n"
    with opened(QUALTRICS + answers) as table:
        age, other = table.read(["Q1", "Q2_2_TEXT"], ()).values()
        assert (age.distinct[0].tolist(), other.distinct[1]) == ([0, 1, -1], ["mate"])
    with opened("balance,age\n-99,30\n5,40\n") as table:
        assert values(table, ["balance"]) == [[-99, 5]]


def test_a_glob_keeps_to_its_numbered_series(opened):
    with opened("taste_1,taste_2,Taste 3,taste again_1,taste again_2\n1,2,3,1,2\n") as table:
        assert table.find("taste_*", "--ranks") == ["taste_1", "taste_2", "Taste 3"]
        assert len(table.find("taste*", "--ranks")) == 5
