"""ARFF, workbooks, the files of statistics programs, and data frames."""

import datetime
import io
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_helpers import assert_same, read

from sgpnn_cli.errors import InputError
from sgpnn_cli.reading.labels.preflib import read_preflib
from sgpnn_cli.reading.options import parse_options
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.numbers import read_numbers
from sgpnn_cli.tables.opening import open_table

pytestmark = pytest.mark.usefixtures("in_shell")

nan = np.nan
JAN_31 = 19753
TEXT = "mass,town,day,ok,a,b\n61.5,Köln,2024-01-31,yes,1,2\n,,,,,\n0.1,KÖLN,2024-02-01,No,2,1\n,Bonn,,,1,\n"


def features(source, content=None, options=None, **keywords):
    """Each column's values, with None for an empty cell, and the table."""
    if content is not None:
        source.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_table(source, options, **keywords) as table:
        found = {}
        for name, column in table.read(table.names + [table.weight] * bool(table.weight), ()).items():
            values = Field.of(name, column).read(column)
            found[name] = [None if pd.isna(value) else value for value in values.tolist()]
    return found, table


def arff(attribute, *lines):
    return f"@relation r\n@attribute x numeric % a remark\n@attribute k {attribute}\n@data\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (arff("{AA,Aa,NA,-,'?'}", "1,AA", "1,Aa", "1,NA", "1,-", "1,?", "1,'?'"), ["AA", "Aa", "NA", "-", None, "?"]),
        (arff("{u,'5%'}", "1,u % checked, twice", "% it's a remark", "1,'5%'%"), ["u", "5%"]),
        (arff("{u 'v w'}", "1\tu", "1 \t'v w'", "1, v w"), ["u", "v w", "v w"]),
        (arff('date "yyyyMMdd"', "1,20240131", "1,?"), [JAN_31, None]),
        (arff("date yy-MM-dd", "1,24-01-31", "1,69-12-31", "1,50-01-01"), [JAN_31, -1, -7305]),
        (arff("date \"MM/dd/yyyy 'at' hh:mm a\"", "1,'02/01/2024 at 06:00 PM'"), [JAN_31 + 1.75]),
        (arff("date", "1,2024-01-31T12:00:00"), [JAN_31 + 0.5]),
    ],
)
def test_arff_by_its_specification(tmp_path, text, expected):
    assert features(tmp_path / "data.arff", text)[0]["k"] == expected


def test_arff_weights(tmp_path):
    found, table = features(tmp_path / "data.arff", arff("real", "1,2", "3,4,{2}", "{1 5}, {0.5}", "6 7 {3}", "{0 8}"))
    assert found == {"x": [1, 3, 0, 6, 8], "k": [2, 4, 5, 7, 0], table.weight: [1, 2, 0.5, 3, 1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [(arff("real", "1,2,3"), "line 5: 3 values, but 2"), (arff("date yyyyMMdd", "1,20241301"), "line 5.*no date")],
)
def test_arff_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        features(tmp_path / "data.arff", text)


@pytest.mark.parametrize(("encoding", "town"), [("cp1251", "Москва"), ("cp1253", "Θεσσαλονίκη"), ("gbk", "北京市")])
def test_another_code_page_is_asked_for(tmp_path, encoding, town):
    with pytest.raises(InputError, match="--encoding"):
        features(tmp_path / "data.csv", ("x;k\n" + f"1;{town}\n" * 9).encode(encoding))
    found, table = features(tmp_path / "data.csv", options=Dialect(encoding=encoding))
    assert (found["k"][0], table.notes) == (town.casefold(), [f"read as {encoding}"])


def test_any_encoding_but_utf_8_is_named(tmp_path):
    assert features(tmp_path / "data.csv", TEXT)[1].notes == []
    assert "Windows-1252" in features(tmp_path / "data.csv", TEXT.encode("cp1252"))[1].notes[0]


def test_excel_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["error", "time", "duration", "share", "literal", "text"])
    book.active.append(["#REF!", datetime.time(6), datetime.timedelta(hours=30), -0.25, 5, "a_x000D_\nb"])
    book.active.append([2, datetime.time(0, 1), datetime.timedelta(minutes=2), 0.5, 6, "#DIV/0!"])
    book.active["D2"].number_format = book.active["D3"].number_format = "0.0%_);(0.0%)"
    book.active["E2"].number_format = '0"%"'
    book.save(tmp_path / "data.xlsx")
    found, _ = features(tmp_path / "data.xlsx")
    assert list(found.values()) == [[None, 2], [21600, 60], [108000, 120], [-25, 50], [5, 6], ["a b", None]]
    with open_table(tmp_path / "data.xlsx") as table:
        column = table.read(["text"], ["text"])["text"]
    assert (column.as_typed[1][0], column.lines.tolist()) == ("a\nb", [2, 3])


def test_a_strict_workbook_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", '<workbook xmlns="http://purl.oclc.org/ooxml/spreadsheetml/main"/>')
    with pytest.raises(InputError, match="Strict Open XML"):
        features(tmp_path / "data.xlsx")


def write_ods(frame, path):
    def cell(value):
        if pd.isna(value):
            return "<table:table-cell/>"
        kind = 'string"' if isinstance(value, str) else f'float" office:value="{value}"'
        return f'<table:table-cell office:value-type="{kind}><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [frame, *frame.values])
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="one">{rows}</table:table></office:body>'
        )


LIBRARIES = {"ods": "python_calamine", "parquet": "pyarrow.parquet", "sav": "pyreadstat", "dta": "pyreadstat"}


@pytest.mark.parametrize("suffix", LIBRARIES)
def test_other_formats_equal_the_text_file(tmp_path, suffix):
    library, path = pytest.importorskip(LIBRARIES[suffix]), tmp_path / f"data.{suffix}"
    frame = pd.read_csv(io.StringIO(TEXT)).dropna(how="all").reset_index(drop=True)
    if suffix in ("sav", "dta"):
        frame["day"] = pd.to_datetime(frame["day"])
        frame["ok"] = frame["ok"].fillna("")
    write = {"ods": write_ods, "parquet": pd.DataFrame.to_parquet}.get(suffix) or getattr(library, f"write_{suffix}")
    write(frame, str(path))
    assert_same(read(path, ranks="a,b"), read(tmp_path / "data.csv", TEXT, ranks="a,b"))
    with pytest.raises(InputError, match="not a readable"):
        features(path, path.read_bytes()[:60])


@pytest.mark.parametrize("suffix", [*LIBRARIES, "xls"])
def test_without_the_extra_the_message_has_the_command(tmp_path, monkeypatch, suffix):
    monkeypatch.setitem(sys.modules, LIBRARIES.get(suffix, "python_calamine"), None)
    zipfile.ZipFile(tmp_path / f"data.{suffix}", "w").close()
    with pytest.raises(InputError, match=r"pip install '.\[formats\]'"):
        features(tmp_path / f"data.{suffix}")


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_and_missing_codes(tmp_path, suffix):
    readstat, path = pytest.importorskip("pyreadstat"), tmp_path / f"data.{suffix}"
    frame = pd.DataFrame({"view": [3, 1, 99 if suffix == "sav" else "a"], "rank": [1, 2, 3], "ok": [1, 2, 1]})
    labels = {"view": {1: "Poor", 2: "Fair", 3: "Good"}, "rank": {1: "Best", 3: "Worst"}, "ok": {1: "Yes", 2: "No"}}
    missing = {"missing_ranges": {"view": [99]}} if suffix == "sav" else {"missing_user_values": {"view": ["a"]}}
    getattr(readstat, f"write_{suffix}")(frame, str(path), variable_value_labels=labels, **missing)
    assert features(path)[0] == {"view": ["good", "poor", None], "rank": [1, 2, 3], "ok": [1, 0, 1]}
    with open_table(path) as table:
        view = table.read(["view"], ())["view"]
    assert view.declared.levels == ["Poor", "Good"]
    np.testing.assert_array_equal(read_numbers(view).values, [3, 1, nan])


@pytest.mark.parametrize("how", [{}, {"dtype": str}, {"parse_dates": ["day"]}, {"dtype_backend": "numpy_nullable"}])
def test_a_frame_gives_what_its_file_does(tmp_path, how):
    expected, file = features(tmp_path / "data.csv", TEXT + "\n")
    found, table = features(pd.read_csv(tmp_path / "data.csv", **how))
    assert (found, table.empty_rows, file.empty_rows) == (expected, 1, 1)


def test_a_polars_frame_gives_what_its_file_does(tmp_path):
    expected = features(tmp_path / "data.csv", TEXT)[0]
    assert features(pytest.importorskip("polars").read_csv(tmp_path / "data.csv", try_parse_dates=True))[0] == expected


def test_what_only_a_frame_has():
    levels = pd.Categorical(["high", "low"], ["low", "high"], ordered=True)
    frame = pd.DataFrame(
        {0: levels, "order": [["a", "b"], ["b", "a"]], "n": [2**60 + 1, None]}, ["p", "q"], dtype=object
    )
    frame = frame.astype({0: levels.dtype, "n": "Int64"}).rename_axis("who")
    with open_table(frame, parse_options({}), ["who"]) as table:
        columns = table.read(table.names, ())
    assert table.names == ["who", "0", "order", "n"]
    assert columns["0"].declared.category and columns["0"].declared.levels == ["low", "high"]
    assert (columns["order"].as_typed[1], columns["n"].as_typed[1]) == (["a > b", "b > a"], [str(2**60 + 1)])
    assert features(pd.DataFrame({"x": [nan, 1]}), keep_empty=True)[0] == {"x": [None, 1]}


def test_floats_are_read_exactly(tmp_path):
    numbers = (np.random.default_rng(0).normal(size=300) * 1e-7).tolist()
    found = features(tmp_path / "data.csv", "x,y\n" + "".join(f"{x!r},{x!r} kg\n" for x in numbers))[0]
    assert found == {"x": numbers, "y": numbers}


def test_lists_stay_lists():
    cells = [["lr=0.1", "a > b", "NA"], [("x", "y"), 2.0, None], None, np.array(["NA"]), []]
    with open_table(pd.DataFrame({"order": cells}), keep_empty=True) as table:
        column = table.read(["order"], ["order"])["order"]
    codes, lists = column.lists
    assert (column.holds_lists, codes.tolist()) == (True, [0, 1, -1, 2, -1])
    assert lists == [(("lr=0.1",), ("a > b",), ("NA",)), (("x", "y"), ("2",)), (("NA",),)]


def test_ballots_are_taken_as_they_are(tmp_path):
    (tmp_path / "a.soi").write_text("# ALTERNATIVE NAME 1: NA\n# ALTERNATIVE NAME 2: Total\n1: 1\n\n2: 2\n")
    table, _ = read_preflib(tmp_path / "a.soi", None)
    column = table.read(["ordering"], ())["ordering"]
    assert (column.texts, column.place(1)) == (["NA", "Total"], "line 5")


def test_dicts_give_what_their_file_does(tmp_path):
    expected = features(tmp_path / "data.csv", TEXT)[0]
    dicts = [row.dropna().to_dict() for _, row in pd.read_csv(tmp_path / "data.csv").dropna(how="all").iterrows()]
    assert features(dicts)[0] == expected
    assert features({"n": None, "day": datetime.date(2024, 1, 31), "ok": True})[0] == {
        "n": [None],
        "day": [JAN_31],
        "ok": [1],
    }


@pytest.mark.parametrize("source", ["parquet", "arrow", "polars", "dicts"])
def test_long_ids_beside_a_null_keep_their_digits(tmp_path, source):
    arrow, ids = pytest.importorskip("pyarrow"), [2**60 + 1, 2**60 + 2, None]
    data = arrow.table({"id": ids, "x": [1.0, 2.0, 3.0]})
    if source == "parquet":
        pytest.importorskip("pyarrow.parquet").write_table(data, tmp_path / "data.parquet")
        data = tmp_path / "data.parquet"
    elif source != "arrow":
        data = data.to_pylist() if source == "dicts" else pytest.importorskip("polars").from_arrow(data)
    with open_table(data) as table:
        assert table.read(["id"], ["id"])["id"].as_typed[1] == [str(ids[0]), str(ids[1])]


def test_a_duration_of_spss_may_pass_a_day(tmp_path):
    frame = pd.DataFrame({"a": [25 * 3600.0, nan], "b": [60.0, 1.5]})
    formats = {"a": "TIME8", "b": "DTIME11"}
    pytest.importorskip("pyreadstat").write_sav(frame, str(tmp_path / "data.sav"), variable_format=formats)
    assert features(tmp_path / "data.sav")[0] == {"a": [90_000, None], "b": [60, 1.5]}


@pytest.mark.parametrize("asks_to_calculate", [True, False])
def test_a_zero_is_a_result_unless_the_file_asks_to_be_calculated(tmp_path, asks_to_calculate):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    book.active.append(["a", "b"])
    book.active.append([0, "=A2"])
    book.calculation.fullCalcOnLoad = asks_to_calculate
    book.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as saved, zipfile.ZipFile(path, "w") as changed:
        for name in saved.namelist():
            changed.writestr(name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>0</v>", saved.read(name)))
    if asks_to_calculate:
        with pytest.raises(InputError, match="cell B2: a formula that was never calculated"):
            features(path)
    else:
        assert features(path)[0] == {"a": [0], "b": [0]}


@given(st.lists(st.one_of(st.none(), st.integers(-(10**18), 10**18), st.floats(-1e300, 1e300)), min_size=1, max_size=6))
def test_typed_numbers_keep_their_value_beside_text_with_a_decimal_comma(numbers):
    with open_table([{"x": cell} for cell in [*numbers, "2,25"]]) as table:
        values = read_numbers(table.read(["x"], ())["x"]).values
    np.testing.assert_array_equal(values, np.array([*numbers, 2.25], float))


def test_a_dict_of_columns_is_not_taken_for_one_row():
    with pytest.raises(InputError, match="Make a DataFrame"):
        features({"town": ["Ulm", "Bonn"], "size": ["S", "M"]})
