"""Shared by the tests of the file reader."""

import numpy as np
import pandas as pd

from sgpnn_cli.datasets.reading.options import parse_options
from sgpnn_cli.datasets.reading.read import read_dataset


def read(path, content=None, **options):
    """Read a file, after writing `content` to it if that is given."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset(path, parse_options(options))


def assert_same(dataset, expected):
    """Equal features, ranks and ids. Names may be spelt differently."""
    pd.testing.assert_frame_equal(dataset.X.set_axis(expected.X.columns, axis=1), expected.X, check_exact=True)
    np.testing.assert_array_equal(dataset.ranks, expected.ranks)
    assert dataset.digest == expected.digest
