"""Formats, layouts and limits."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading_helpers import assert_same, read

from sgpnn_cli.datasets.opening import open_data
from sgpnn_cli.errors import InputError
from sgpnn_cli.rankings.forms import has_preference
from sgpnn_cli.reading.options import LabelOptions
from sgpnn_cli.tables import limits, source
from sgpnn_cli.tables.delimited import split_records
from sgpnn_cli.tables.opening import open_table

pytestmark = pytest.mark.usefixtures("in_shell")

HEADER = "body_mass,town,tea,café\n"
BODY = "61.5,Köln,1,2\n70.25,Bonn,2,1\n,Köln,1,\n"
CLEAN = HEADER + BODY
RANKS = {"ranks": "tea,café"}


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.csv", content)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append([cell[0] if isinstance(cell, tuple) else cell for cell in row])
            for column, cell in enumerate(row, start=1):
                if isinstance(cell, tuple):
                    sheet.cell(sheet.max_row, column).number_format = cell[1]
    book.save(buffer)
    return buffer.getvalue()


ROWS = [HEADER.strip().split(","), [61.5, "Köln", 1, 2], [70.25, "Bonn", 2, 1], [None, "Köln", 1]]
ARFF = "% made up\n@RELATION r\n@attribute 'body mass' REAL\n@attribute town {Köln,'Bonn'}\n"
SAVED = {
    "semicolons.csv": CLEAN.replace(",", ";").replace(".", ","),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "sep-line.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf16.csv": CLEAN.replace(",", "\t").encode("utf-16"),
    "mac.csv": CLEAN.replace("\n", "\r").strip(),
    "title.csv": "Drinks, by town\n\nExported,2024-01-31,,\n,,,\n" + CLEAN,
    "two-row-header.csv": "about,about,rank,rank\n" + CLEAN,
    "qualtrics.csv": HEADER
    + "Mass?,Town?,Rank: tea,Rank: café\n"
    + ",".join(['"{""ImportId"":""Q""}"'] * 4)
    + "\n"
    + BODY,
    "units.csv": HEADER + "(kg),,-,-\n" + BODY,
    "filler.csv": HEADER + "----,----,----,----\n" + BODY.replace("\n", "\n\n , ,,\n# a remark\n" + HEADER, 1) + " \n",
    "trailing-columns.csv": CLEAN.replace("\n", ",,\n"),
    "trailing-in-rows.csv": HEADER + BODY.replace("\n", ",\n"),
    "spaces.csv": " Body Mass , TOWN,Tea ,Cafe\u0301\n" + BODY.replace(",", " , ").replace("Köln", "KÖLN", 1),
    "whole.csv": HEADER + "61.5,Köln,1.0,2.0\n70.25,Bonn,2.0,1.0\nn/a,Köln,1.0,-\n",
    "quoted.csv": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "row-numbers.csv": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "data.csv.gz": gzip.compress(CLEAN.encode()),
    "data.csv.bz2": bz2.compress(CLEAN.encode()),
    "DATA.TSV.XZ": lzma.compress(CLEAN.replace(",", "\t").encode()),
    "data.zip": zipped(CLEAN),
    "data.xlsx": workbook(notes=[["about", "this"]], data=[["Title"], [], *([None, *row] for row in ROWS)]),
    "data.arff": ARFF + "@attribute tea numeric\n@attribute café {0,1,2}\n@data\n"
    "61.5, 'Köln', 1, 2\n% remark\n{0 70.25, 1 'Bonn', 2 2, 3 1}\n{0 ?, 2 1}\n",
}


@pytest.fixture
def clean(tmp_path):
    return read(tmp_path / "clean.csv", CLEAN, **RANKS)


def test_the_clean_file(clean):
    assert clean.X["town"].tolist() == ["köln", "bonn", "köln"]
    np.testing.assert_array_equal(clean.X["body_mass"], [61.5, 70.25, np.nan])
    np.testing.assert_array_equal(clean.ranks, [[2, 1], [1, 2], [np.nan, 1]])


@pytest.mark.parametrize("name", SAVED)
def test_equals_the_clean_file(tmp_path, clean, name):
    assert_same(read(tmp_path / name, SAVED[name], **RANKS), clean)


def test_xarff_needs_no_options(tmp_path, clean):
    text = ARFF + "@attribute L RANKING {tea,café}\n@data\n61.5,Köln,tea>café\n70.25,Bonn,'café>tea'\n?,Köln,tea\n"
    assert_same(read(tmp_path / "data.xarff", text), clean)


def test_xlsx_cells_are_read_as_they_are_shown(tmp_path):
    rows = [
        ["id", "day", "ok", "mass", "typed", "a", "b"],
        [(7, "000"), datetime.date(2024, 2, 1), True, 1.234, "1.234", (0.85, "0%"), (0.07, "0.0%")],
        [(8, "000"), datetime.datetime(2024, 2, 1, 12), False, "2,5", "1.234,5", "5%", (0.5, "0%")],
    ]
    dataset = read(tmp_path / "data.xlsx", workbook(data=rows), scores="a,b", id="id")
    assert dataset.X.to_numpy().tolist() == [[19754, 1.234, 1, 1234], [19754.5, 2.5, 0, 1234.5]]
    assert (dataset.groups.tolist(), dataset.raw_scores.tolist()) == (["007", "008"], [[85, 7], [5, 50]])


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["town", "rank", None, "site"], [None, "a", "b"], ["Ulm", 1, 2, "N"], [None, 2, 1], [None, 1, 2]]:
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:D2", "A3:A4", "D3:D5"):
        book.active.merge_cells(cells)
    book.active.append(["Bonn", 1, 2, "S"])
    book.save(tmp_path / "data.xlsx")
    X = read(tmp_path / "data.xlsx", ranks="a,b").X[:3]
    assert X.astype(object).fillna("").to_numpy().tolist() == [["n", "ulm"], ["n", "ulm"], ["n", ""]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_blocks_give_what_the_whole_file_does(tmp_path, monkeypatch, encoding):
    text = "x;note;a;b\n" + '1,234;"größer\nals";1;2\n\n2,5;5" disk;2;1\n' * 30 + "3 ;True;1; NA \n" + "3 kg;7;1;1\n"
    whole = read(tmp_path / "data.csv", text.encode(encoding), ranks="a,b")
    monkeypatch.setattr(source, "BLOCK", 128)
    assert_same(read(tmp_path / "data.csv", ranks="a,b"), whole)
    assert whole.X["x"].tolist() == [1.234, 2.5] * 30 + [3, 3]
    with pytest.raises(InputError, match="line 124, column 'a': 'top' is not a number"):
        read(tmp_path / "data.csv", (text + "1;x;top;2\n").encode(encoding), ranks="a,b")


@given(st.lists(st.text('a," \n', max_size=40), min_size=1, max_size=4))
def test_rows_are_the_same_wherever_blocks_end(parts):
    blocks = [part + "\n" for part in parts]
    reader = csv.reader(io.StringIO("".join(blocks) + "end\n"), skipinitialspace=True)
    rows = [(row, reader.line_num) for row in reader]
    if rows[-1][0] != ["end"]:
        with pytest.raises(InputError, match="never closed"):
            list(split_records(iter(blocks), ",", 1, "file"))
        return
    scanned = list(split_records(iter(blocks), ",", 1, "file"))
    assert [max(width, 1) for records in scanned for width in records.widths] == [
        max(len(row), 1) for row, _ in rows[:-1]
    ]
    assert [line for records in scanned for line in records.lines] == [1, *(last + 1 for _, last in rows[:-2])]


REFUSED = [
    ("empty.csv", "", "is empty"),
    ("header.csv", HEADER + "\n", "no rows below its header"),
    ("short.csv", CLEAN + "70,Bonn,2\n", "line 5: 3 cells, but the header in line 1 names 4 columns"),
    ("shifted.csv", CLEAN + "70,5,Bonn,2,\n", "line 5: 5 cells.*Put quotes"),
    ("nameless.csv", "x,,tea,café\n1,5,1,2\n", "line 2, column 2: '5' has no name"),
    ("quote.csv", CLEAN + '70,"Bonn,2,1\n' + BODY, "line 5: a quote"),
    ("total.csv", CLEAN + ",Total,4,3\n", "line 5: 'Total' looks like a summary"),
    ("mean.csv", CLEAN + ",Mean,2,1\n,SD,1,1\n", "line 5: 'Mean' looks like a summary"),
    ("zeros.csv", CLEAN + "\0" * 9, "damaged|not UTF-8"),
    ("no-bom.csv", "x,tea\n1,2\n".encode("utf-16-le"), "--encoding utf-16-le"),
    ("cut.csv.gz", SAVED["data.csv.gz"][:-9], "cannot be read"),
    ("plain.csv.xz", CLEAN, "cannot be read"),
    ("cut.xlsx", SAVED["data.xlsx"][:-99], "not a readable xlsx"),
    ("two.xlsx", workbook(one=ROWS, two=ROWS), "Give --sheet: one, two"),
    ("formula.xlsx", workbook(one=[*ROWS, [1, "Bonn", "=1+1", 1]]), "cell C5: a formula"),
    ("word.xlsx", workbook(one=[[], *ROWS, [1, "Bonn", "top", 1]]), "sheet 'one', line 6, column 'tea'"),
    ("doubt.xlsx", workbook(one=[*ROWS, ["1,234", "Bonn", 2, 1]]), "line 5, column 'body_mass'.*--decimal"),
    ("old.xls", "", "not a readable xls"),
    ("data.json", "", "Save the table as CSV or xlsx"),
    ("cut.arff", ARFF, "no @data"),
    ("word.arff", SAVED["data.arff"] + "1,Bonn,top,1\n", "line 12, column 'tea'"),
    ("wide.csv", ",".join(f"c{i}" for i in range(10_001)) + "\n", "10,001 columns; the limit is 10,000"),
    ("line.csv", CLEAN + "x" * 2 * limits.MAX_LINE, "longer than the limit"),
]


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[case[0] for case in REFUSED])
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path / name, content, **RANKS)
    assert name in str(error.value)


@pytest.mark.parametrize("rows", ["1,2 2,1 3,3", "1,2 -1,-2 3,1 -2,1 1,2", "1,2 2,1 1,2 2,1 6,9", "1,0 2,0 1,0 2,0 6,"])
def test_a_last_row_that_adds_up_by_chance_is_data(tmp_path, rows):
    text = "x,a,b\n" + "".join(f"{i},{row}\n" for i, row in enumerate(rows.split()))
    assert len(read(tmp_path / "data.csv", text, scores="a,b").ranks) == len(rows.split())


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("rows", "options", "count"),
    [
        ([[1, 2, 3], [3, 1, 2], [1, 2, 3]], {"ranks": "1,2,3"}, 2),
        ([["a", "b", "c"], ["c", "a", "b"], ["a", "b", "c"]], {"ordering": "a,b,c"}, 2),
        ([["x", 1, 2], [5, 2, 1], ["x", 1, 2]], {"ranks": "1,2"}, 1),
        ([["top", "next", "end"], ["c", "a", "b"], ["top", "next", "end"]], {"ordering": "top,next,end"}, 1),
        ([["ResponseId", "Q_1", "Q_2"], ["Response ID", "Tea", "Milk"], ["R_1", 1, 2]] * 2, {"ranks": "Tea,Milk"}, 2),
        ([["a", "b", "c"], [1, 2, 3], [3, 1, 2], [1, 2, 3]], {"ranks": "a,b,c", "header_rows": 2}, 2),
    ],
)
def test_a_repeat_of_the_header_is_data_if_it_can_be(tmp_path, suffix, rows, options, count):
    content = workbook(one=rows) if suffix == "xlsx" else "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert len(read(tmp_path / f"data.{suffix}", content, **options)) == count


def test_limits_on_labels_and_unpacked_size(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="1,002 different labels; the limit is 1,000"):
        read(tmp_path / "data.csv", "x,o\n" + "".join(f"1,a{i}>b{i}\n" for i in range(501)), ordering="o")
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 1 << 20)
    with pytest.raises(InputError, match="unpacks to more than 1 MiB"):
        read(tmp_path / "data.csv.gz", gzip.compress((HEADER + BODY * 50_000).encode()), **RANKS)


def test_options_settle_sheet_and_encoding(tmp_path, clean):
    assert_same(read(tmp_path / "data.xlsx", workbook(one=ROWS[:2], two=ROWS), sheet="Two", **RANKS), clean)
    assert_same(read(tmp_path / "data.csv", CLEAN.encode("mac_roman"), encoding="mac_roman", **RANKS), clean)


@pytest.mark.parametrize("name", ["iris", "cold"])
def test_xarff_equals_the_catalogue(public_file, name):
    dataset, expected = read(public_file(f"formats/{name}_dense.xarff")), open_data(name, LabelOptions())
    np.testing.assert_array_equal(dataset.X, expected.X)
    np.testing.assert_array_equal(dataset.ranks, expected.ranks)


def test_public_arff_files(public_file):
    german = read(public_file("formats/german2009.xarff"))
    assert german.ranks.shape == (407, 5)
    assert "lower saxony" in german.X["State"].cat.categories
    emotions = read(public_file("formats/emotions.arff"), scores="amazed*,happy*,relaxing*,quiet*,sad*,angry*")
    assert (emotions.X.shape, emotions.sizes) == ((593, 72), (6,))


def test_reaction_yields(public_file):
    path = public_file("formats/doyle_yields.csv")
    dataset = read(path, long_key="aryl_halide,additive", long_label="base,ligand", scores="yield")
    assert dataset.ranks.shape == (384, 12)
    assert (np.isnan(dataset.ranks).sum(), np.sum(~has_preference(dataset.ranks))) == (9, 25)
    assert not {"base_smiles", "ligand_cas_number", "row", "col"} & set(dataset.X)
    assert {"aryl_halide", "additive"} <= set(dataset.X) and dataset.groups is None


def test_the_manual_states_the_limits():
    page = (Path(__file__).parents[2] / "docs" / "files.md").read_text(encoding="utf-8")
    for name, limit in vars(limits).items():
        assert not name.startswith("MAX_") or f"| {limit:,} |" in page


def test_ids_stay_as_typed_where_a_later_block_has_only_digits(tmp_path, monkeypatch):
    monkeypatch.setattr("sgpnn_cli.tables.source.BLOCK", 64)
    ids = [*(f"R{i}" for i in range(20)), *(f"{i:03}" for i in range(40)), "True", "NA"]
    path = tmp_path / "ids.csv"
    path.write_text("id,x\n" + "".join(f"{own},1\n" for own in ids))
    with open_table(path) as table:
        assert table.read(["id"], {"id"})["id"].cells.tolist() == ids
