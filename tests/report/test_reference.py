"""The committed reference runs."""

import pytest

from sgpnn_cli.experiment.results import load_run
from sgpnn_cli.experiment.spec import load_spec, validate_spec
from sgpnn_cli.files import shipped


@pytest.mark.parametrize("path", sorted(shipped("experiments").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_shipped_spec_has_a_complete_run_of_its_present_form(path):
    if path.stem == "nclor":
        pytest.importorskip("skordinal")
    record = load_run(shipped(f"results/reference/{path.stem}")).record
    assert record["complete"] and not record["quick"]
    assert validate_spec(record["spec"], "run.json").model_dump() == load_spec(path).model_dump()


@pytest.mark.parametrize(("table", "printed"), [(2, "25,365,000"), (4, "0.8125"), (5, "0.566")])
def test_the_papers_tables_need_no_run_of_the_users(sgpnn, table, printed):
    result = sgpnn("report", "--table", table)
    assert printed in result.stdout
    assert "reference run" in result.stderr
