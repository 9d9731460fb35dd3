"""The table that `predict` writes in pieces."""

import pandas as pd
import pytest

from sgpnn_cli.errors import InputError
from sgpnn_cli.spreadsheet import to_csv
from sgpnn_cli.training.predicted_table import under_one_header

USUAL = pd.DataFrame({"a": [1], "b": [2], "ranking": ["a > b"]})
WITH_NEW_LABEL = pd.DataFrame({"a": [3], "b": [2], "c": [1], "ranking": ["c > b > a"]})


def test_a_piece_without_a_new_label_leaves_its_column_empty():
    _, second = under_one_header([WITH_NEW_LABEL, USUAL])
    assert to_csv(second, header=False).strip() == "1,2,,a > b"


def test_a_new_label_after_the_header_is_refused():
    with pytest.raises(InputError, match="never saw c,"):
        list(under_one_header([USUAL, WITH_NEW_LABEL]))
