"""Shared by the tests of the file reader."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd

from sgpnn_cli.models.schema import Schema
from sgpnn_cli.rankings.forms import readable
from sgpnn_cli.reading.expected import Expected
from sgpnn_cli.reading.new_answers import NewAnswers
from sgpnn_cli.reading.new_rows import open_new_file
from sgpnn_cli.reading.options import parse_options
from sgpnn_cli.reading.read import read_dataset
from sgpnn_cli.stored.recipes import recipe_of
from sgpnn_cli.tables.dialect import Dialect
from sgpnn_cli.training.new_blocks import file_blocks


def read(path, content=None, **options):
    """Read a data frame, or a file after writing `content` to it if that is given."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_dataset(path, parse_options(options))


def orderings(dataset):
    """The first subgroup's rankings as text."""
    data = dataset.subgroup(0)
    names, ends = np.array(data.subgroups[0].labels)[data.offer.labels], data.offer.counts.cumsum()[:-1]
    return list(map(readable, np.split(data.line_ranks, ends), np.split(names, ends)))


def assert_same(dataset, expected):
    """Equal features, ranks and ids. Names may be spelt differently."""
    pd.testing.assert_frame_equal(dataset.X.set_axis(expected.X.columns, axis=1), expected.X, check_exact=True)
    np.testing.assert_array_equal(dataset.line_ranks, expected.line_ranks)
    assert dataset.digest == expected.digest


def expected_of(dataset, recipe=None):
    """What a model of the dataset would expect, with its recipe stored and loaded."""
    recipe = json.loads(json.dumps(recipe or dataset.recipe))
    schema = Schema.fit(dataset.X).as_written(recipe.get("kinds", {}), recipe.get("units", {}))
    return Expected(schema.fields, dataset.subgroups, recipe_of(recipe))


def new_rows(dataset, source, join=(), history=False, recipe=None):
    """The blocks of new rows for a model of the dataset, each with the fields of its rows too, and their file."""
    with open_new_file(source, Dialect(), expected_of(dataset, recipe), join) as file:
        answers = NewAnswers(file, history)
        blocks = [SimpleNamespace(**block._asdict(), **vars(block.rows)) for block in file_blocks(file, answers, True)]
    file.unscored = answers.unscored
    return blocks, file
