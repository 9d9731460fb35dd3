"""What the commands show of their data before any work."""

from sgpnn_cli.datasets.catalogue import CATALOGUE
from sgpnn_cli.datasets.conjoint import Conjoint, Data, feature_count, row_count
from sgpnn_cli.datasets.describe import describe


def show_data(data: Data, from_catalogue: bool = False) -> str:
    """The description of a dataset or a product. `from_catalogue` adds its terms of use."""
    if not isinstance(data, Conjoint):
        terms = CATALOGUE[data.name].terms if from_catalogue else ""
        return f"{describe(data).rstrip()}\n{terms}".rstrip()
    head = (
        f"{data.name}: {row_count(data):,} rows, {feature_count(data)} features, {len(data.subgroups)} subgroups: "
        f"the product of {len(data.sources)} sources"
    )
    return "\n".join([head, *(f"  {line}" for source in data.sources for line in describe(source).splitlines())])
