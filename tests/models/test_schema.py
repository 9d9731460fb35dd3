"""One schema reads a file, its DataFrame and its dataset alike."""

import io
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from reading_helpers import read

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.tables.field import Field
from sgpnn_cli.tables.opening import open_table

nan = np.nan
TEXT = """age,day,early,gene,region,share,zip,a,b
30,31/01/2024,yes,TRUE,North,85%,007,1,2
,01/02/2024,No,maybe,north ,7%,080,2,1
50,,y,FALSE,South,,007,1,2
"""
NUMBERS = [[30, 19753, 1, 85], [nan, 19754, 0, 7], [50, nan, 1, nan]]


@pytest.fixture
def sources(tmp_path):
    path = tmp_path / "data.csv"
    data = read(path, TEXT, ranks="a,b", categorical="zip")
    return path, data.X, pd.read_csv(path).drop(columns=["a", "b"])


@pytest.mark.parametrize("fitted_on", ["dataset", "written", "frame"])
def test_every_source_gives_the_same_arrays(sources, fitted_on):
    path, X, frame = sources
    schema = Schema.fit(frame.astype({"zip": "category"}) if fitted_on == "frame" else X)
    if fitted_on == "written":
        schema = schema.as_written({"day": "date", "early": "yes/no"}, {"share": "%"})
    new = [X, frame, frame.iloc[:, ::-1].rename(columns=str.upper), frame.convert_dtypes()]
    for source in (path, frame, X):
        with open_table(source) as table:
            columns = table.read(schema.names, [own.name for own in schema.categorical])
        new.append(pd.DataFrame({field.name: field.read(columns[field.name]) for field in schema.fields}))
    for source in new:
        values = schema.read(source)
        np.testing.assert_array_equal(values.numbers, NUMBERS)
        assert (values.codes.tolist(), values.unseen) == ([[2, 0, 0], [1, 0, 1], [0, 1, 0]], {})


def test_a_few_rows_are_read_as_training_was(sources):
    frame = sources[2]
    schema = Schema.fit(frame)
    again = Schema([Field(**own) for own in asdict(schema)["fields"]])
    np.testing.assert_array_equal(again.read(frame.iloc[[1]]).numbers, [[nan, 19754, 0, 7, 80]])


def test_other_data_frames_are_matched_by_name(sources):
    polars = pytest.importorskip("polars")
    path, X, _ = sources
    other = polars.read_csv(path)
    np.testing.assert_array_equal(Schema.fit(X).read(other.select(other.columns[::-1])).numbers, NUMBERS)


def test_declared_categories_stay_apart_and_unseen_ones_are_counted():
    schema = Schema.fit(pd.DataFrame({"k": pd.Categorical(["CO", "Co", "na", "Ni"])}))
    values = schema.read(pd.DataFrame({"k": ["Co", "CO", "Na", "NA", None, " NI", "Pd"]}))
    assert (values.codes.ravel().tolist(), values.unseen) == ([1, 0, 3, -1, -1, 2, -1], {"k": 1})


def test_dates_and_durations_of_a_frame():
    days = pd.to_datetime(["2024-01-31 01:00", None]).tz_localize("Europe/Berlin")
    frame = pd.DataFrame({"day": days, "time": pd.to_timedelta(["1h", None]), "ok": [True, False]})
    schema, expected = Schema.fit(frame), [[19753, 3600, 1], [nan, nan, 0]]
    np.testing.assert_array_equal(schema.read(frame).numbers, expected)
    np.testing.assert_array_equal(schema.read(pd.read_csv(io.StringIO(frame.to_csv()))).numbers, expected)


def test_numbers_are_not_copied():
    X = np.ones((3, 2), np.float32)
    assert Schema.fit(X).read(X).numbers is X
    assert Schema.fit(np.ones((3, 0))).read(pd.DataFrame(index=range(4))).numbers.shape == (4, 0)


def test_a_few_mixed_answers_are_categories_but_a_slip_among_numbers_is_refused():
    assert Schema.fit(pd.DataFrame({"k": ["1", "2", "3+"]})).fields[0].categories == ["1", "2", "3+"]
    with pytest.raises(InputError, match=r"row 30, column 'k': 'ten' is not a number.*'category'"):
        Schema.fit(pd.DataFrame({"k": [*map(str, range(30)), "ten"]}))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"y": [1]}), "lacks the features x"),
        (np.ones((1, 2)), "X has 2 features"),
        (pd.DataFrame({"x": ["soon"]}), "row 0, column 'x': 'soon' is not a number"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), "two columns"),
    ],
)
def test_refusals(X, message):
    with pytest.raises(InputError, match=message):
        Schema.fit(pd.DataFrame({"x": [1.0]})).read(X)


def test_the_import_is_light():
    code = "import sys, sgpnn_cli.models.schema, sgpnn_cli.tables.opening; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "pydantic", "openpyxl", "charset_normalizer", "scipy"}.intersection(loaded)


def test_a_spreadsheet_s_serial_numbers_are_no_days():
    with open_table(pd.DataFrame({"day": [45296.0, nan]}), keep_empty=True) as table:
        columns = table.read(["day"], ())
    with pytest.raises(InputError, match="'45296' is not a date"):
        Field("day", "date").read(columns["day"])


@pytest.mark.parametrize(("trained", "seconds"), [(["45:10", "1:07:45"], 1150), (["08:30", "17:00:00"], 69_000)])
def test_a_new_time_is_read_as_those_of_training_were(trained, seconds):
    assert Schema.fit(pd.DataFrame({"t": trained})).read(pd.DataFrame({"t": ["19:10"]})).numbers == [[seconds]]


@pytest.mark.parametrize("cells", [["0", "1", "3+"], ["1 Poor", "2 Fair"], ["5 kg", "7"], ["5 mW", "5 MW"], ["y", "n"]])
def test_an_estimator_and_the_reader_type_alike(cells):
    frame = pd.DataFrame({"k": cells})
    X = read(frame.assign(a=1, b=2), ranks="a,b").X
    assert Schema.fit(frame).fields[0].categories == Schema.fit(X).fields[0].categories


@pytest.mark.parametrize(("known", "codes"), [(["5 mM", "5 mm"], [0, 1]), (["10 mm", "5 mm"], [1, 1])])
def test_a_unit_keeps_its_capital_unless_an_older_model_has_lost_it(known, codes):
    schema = Schema([Field("k", "category", categories=known)])
    assert schema.read(pd.DataFrame({"k": ["5 mM", "5 mm"]})).codes.ravel().tolist() == codes
