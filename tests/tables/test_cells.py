"""Numbers, dates and categories as people type them."""

import numpy as np
import pytest
from reading_helpers import read

from sgpnn_cli.errors import InputError

pytestmark = pytest.mark.usefixtures("in_shell")

nan = np.nan
JAN_31, FEB_1 = 19753, 19754  # of 2024, in days since 1970


@pytest.fixture
def column(tmp_path):
    """Read some cells, separated by |, as the feature `x`."""

    def read_cells(cells, delimiter=",", **options):
        rows = [["x", "a", "b"], *([f'"{cell}"', "1", "2"] for cell in cells.split("|"))]
        text = "".join(delimiter.join(row) + "\n" for row in rows)
        return read(tmp_path / "data.csv", text, ranks="a,b", **options).X["x"].tolist()

    return read_cells


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("1|NA| n/a |?|-|", {}, [1, nan, nan, nan, nan, nan]),
        ("1,5|1,234|2", {}, [1.5, 1.234, 2]),
        ("1,234.5|1,234|1,234,567", {}, [1234.5, 1234, 1234567]),
        ("1.234,5|1.234|1 234,5", {"delimiter": ";"}, [1234.5, 1234, 1234.5]),
        ("1.234|2.5", {"delimiter": ";"}, [1.234, 2.5]),
        ("1.234|12.500", {}, [1.234, 12.5]),
        ("1.234|12.500", {"decimal": "comma"}, [1234, 12500]),
        ("1,234|2", {"decimal": "point"}, [1234, 2]),
        ("85%|7 %|90", {}, [85, 7, 90]),
        ("$5|-$2.50|($1)", {}, [5, -2.5, -1]),
        ("(92)|80", {"parentheses": "positive"}, [92, 80]),
        ("(92)|80", {"parentheses": "negative"}, [-92, 80]),
        ("1,3|2", {"decimal": "comma"}, [1.3, 2]),
        ("1,5|2|2,5", {"delimiter": ";"}, [1.5, 2, 2.5]),
        ("1,3|2,2|3", {}, [1.3, 2.2, 3]),
        ("9:15|23:00|1:00 PM|09:15:00", {}, [33300, 82800, 46800, 33300]),
        ("1:01|25:00", {}, [61, 1500]),
        ("19:10|1:01:30|1:20.295|1:20,5", {}, [1150, 3690, 80.295, 80.5]),
        ("1 room|3 Rooms|", {}, [1, 3, nan]),
        ("5 KG|6 kg", {}, [5, 6]),
        ("12:00:01 AM|1:00:00 pm", {}, [1, 46800]),
        ("1|#REF!|#DIV/0!", {}, [1, nan, nan]),
        ("1. 2. 2024|31.01.24|Thu, 1st Feb. 2024|31-Jan-24", {}, [FEB_1, JAN_31, FEB_1, JAN_31]),
        ("31/12/69|13/01/70|01/01/50", {}, [-1, 12, -7305]),
        ("2024/02/01 1:00:00 PM GMT+1|2024/01/31 1:00:00 AM GMT+1", {}, [FEB_1 + 0.5, JAN_31]),
        ("1 star|2 Stars", {}, [1, 2]),
        ("1st choice|2nd Choice", {}, [1, 2]),
        ("5 mol%|2.5 mol %", {}, [5, 2.5]),
        ("2h|24 h", {}, [2, 24]),
        ("5 kg|6kg|7", {}, [5, 6, 7]),
        ("−1|２|1e3|2nd", {}, [-1, 2, 1000, 2]),
        ("Yes|no |TRUE|n|", {}, [1, 0, 1, 0, nan]),
        ("True|False|", {}, [1, 0, nan]),
        ("2024-01-31|2024/2/1|31.01.2024|1 Feb 2024|January 31, 2024", {}, [JAN_31, FEB_1, JAN_31, FEB_1, JAN_31]),
        ("31/01/2024|01/02/2024", {}, [JAN_31, FEB_1]),
        ("1/31/24|2/1/24 12:00 PM", {}, [JAN_31, FEB_1 + 0.5]),
        ("02/01/2024|02.01.2024|01.31.2024", {"dates": "month-first"}, [FEB_1, FEB_1, JAN_31]),
        ("02.01.2024|01.31.2024", {}, [FEB_1, JAN_31]),
        ("01.02.2024|", {}, [FEB_1, nan]),
        ("2024-02-01T06:00:00Z|2024-02-01 08:00+02:00", {}, [FEB_1 + 0.25] * 2),
    ],
)
def test_values(column, cells, options, expected):
    np.testing.assert_array_equal(column(cells, **options), expected)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ("New  York| new york|NEW YORK.|Ulm", {}, ["new york"] * 3 + ["ulm"]),
        ("Na|None|N", {}, ["na", "none", "n"]),
        ("c1ccccc1|C1CCCCC1", {}, ["c1ccccc1", "C1CCCCC1"]),
        ("CO|Co", {"keep_case": True}, ["CO", "Co"]),
        ("1|1.0|007|4+", {"categorical": "x"}, ["1", "1", "007", "4+"]),
        ("1,3|2|1,2,4", {}, ["1,3", "2", "1,2,4"]),
        ("1,3|2", {"decimal": "point"}, ["1,3", "2"]),
        ("<18|18-60|>60|>60", {}, ["<18", "18-60", ">60", ">60"]),
        ("1:10|1:100", {}, ["1:10", "1:100"]),
        ("May|June|3.5.1", {}, ["may", "june", "3.5.1"]),
        ("1 Poor|2 Fair|3 Good", {}, ["1 poor", "2 fair", "3 good"]),
        ("1st|2nd|3rd|Crew", {}, ["1st", "2nd", "3rd", "crew"]),
        ("0|1|2|3|4|5|6+|" * 2 + "0", {}, ["0", "1", "2", "3", "4", "5", "6+"] * 2 + ["0"]),
        ("5 mW|20 mW|5 MW", {}, ["5 mw", "20 mw", "5 MW"]),
        ("1|1-|2+|2|2-", {}, ["1", "1-", "2+", "2", "2-"]),
        ("yes|no|maybe", {}, ["yes", "no", "maybe"]),
    ],
)
def test_categories(column, cells, options, expected):
    assert column(cells, **options) == expected


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("1|2|three|4|5|6", {}, "line 4, column 'x': 'three' is not a number.*--categorical"),
        ("80|(92)", {}, "line 3.*--parentheses negative or --parentheses positive"),
        ("2|1,3|2,4", {}, "line 3.*'1,3' may be a number or two ticked boxes.*--categorical"),
        ("2|1,3|2,4", {"delimiter": ";"}, "ticked boxes"),
        ("31.01.2024|01.13.2024", {}, "line 3.*not a date"),
        ("2024/01/31 1:00 PM|2024/13/01 1:00 PM", {}, "line 3.*not a date"),
        ("1|inf", {}, "line 3, column 'x': the number is infinite"),
        ("1|1,234", {}, "line 3, column 'x': '1,234' could be 1.234 or 1234. Give --decimal"),
        ("1|1.234", {"delimiter": ";"}, "line 3.*--decimal"),
        ("1.234|" * 9 + "2,5", {}, "line 2.*--decimal"),
        ("85%|0.9", {}, "line 3.*fraction or a percentage"),
        ("5 kg|6 lb|1|2|3|4", {}, "line 3.*'6 lb' is not in 'kg'"),
        ("5 mW|6 MW|1|2|3|4", {}, "line 3.*'6 MW' is not in 'mW'"),
        ("1|2 Fair|3|4|5|6", {}, "line 3.*'2 Fair' is not a number"),
        ("01/02/2024|03/04/2024", {}, "line 2.*'01/02/2024' may have the day or the month first. Give --dates"),
        ("31/01/2024|01/31/2024", {}, "line 3.*not a date like the others"),
        ("2024-01-31|2024-02-30", {}, "line 3.*not a date"),
        ("2024-01-31|2024-02-01|soon|2024-02-02|2024-02-03|2024-02-04", {}, "line 4.*'soon' is not a date"),
    ],
)
def test_refusals(column, cells, options, message):
    with pytest.raises(InputError, match=message):
        column(cells, **options)


def test_a_bound_is_just_beside_its_number(column):
    values = column("4.9999|<5|≤5|>5|5.0001|<0|0|> 0")
    assert values[0] < values[1] < values[2] == 5 < values[3] < values[4]
    assert -1e-9 < values[5] < 0 < values[7] < 1e-9


def test_scores_in_per_cent(tmp_path):
    path = tmp_path / "data.csv"
    np.testing.assert_array_equal(read(path, "x,a,b\n1,85%,9%\n2,0%,50\n", scores="a,b").raw_scores, [[85, 9], [0, 50]])
    with pytest.raises(InputError, match=r"line 2, column 'b'.*fraction or a percentage"):
        read(path, "x,a,b\n1,85%,0.9\n", scores="a,b")


def test_times_of_labels_are_minutes_and_seconds_in_every_column(tmp_path):
    data = read(tmp_path / "data.csv", "x,a,b,c\n1,19:10,1:01:30,48:05\n", costs="a,b,c")
    assert data.raw_scores.tolist() == [[-1150, -3690, -2885]]
