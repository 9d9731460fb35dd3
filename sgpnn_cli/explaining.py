"""`explain`: what is preferred, what that depends on, and which segments of the rows differ."""

from html import escape
from os import PathLike
from pathlib import Path

from sgpnn_cli.datasets.conjoint import Conjoint, Data
from sgpnn_cli.datasets.opening import load_dataset
from sgpnn_cli.errors import InputError, listed
from sgpnn_cli.explanation.answers import Explanation, Progress
from sgpnn_cli.models.plus.workers import one_blas_thread
from sgpnn_cli.reading.dataset import Dataset
from sgpnn_cli.report import output
from sgpnn_cli.report.explanation.page import document


class Explained(Explanation):
    """An `Explanation` that prints as text, shows as a page in a notebook, and can be saved."""

    __doc__ = Explanation.__doc__  # so that `help` describes the tables

    def save(self, path: str | PathLike[str], part: str | None = None) -> None:
        """Write the page, or its table or picture named `part`, in the format of the file's ending."""
        output.save(document(self, part), Path(path), part=part)

    def __repr__(self) -> str:
        return output.content(document(self), "md").decode()

    def _repr_html_(self) -> str:
        page = escape(output.content(document(self), "html").decode())  # in a frame, so that its style stays its own
        return f'<iframe srcdoc="{page}" style="width: 100%; height: 48rem; border: 0"></iframe>'


def explain(
    data: Data | str, seed: int = 0, *, price: str | None = None, progress: Progress | None = None
) -> Explained:
    """Say what is preferred overall, which features that depends on, and which segments of the rows differ.

    Parameters
    ----------
    data : what `read` or `load_dataset` returns, or a name of the catalogue. It needs no features.
    seed : decides the held-out rows, the shuffles and the draws of the segments' test. Worths do not depend on it.
    price : the line feature that is a price. It gives the `willingness_to_pay` for the others.
    progress : a function that is called now and then with the work that is done, and the total.

    Examples
    --------
    >>> import pandas as pd
    >>> from sgpnn_cli import explain, read
    >>> votes = pd.DataFrame({"tea": [1, 1, 2, 1], "coffee": [2, 2, 1, 2]})
    >>> explain(read(votes, ranks=["tea", "coffee"])).worths["first"].round(2).to_dict()
    {'tea': 0.75, 'coffee': 0.25}
    """
    if isinstance(data, str):
        data = load_dataset(data)
    if isinstance(data, Conjoint):
        sources = listed([source.name for source in data.sources])
        raise InputError(f"'{data.name}' is a product of unrelated datasets. Explain each by itself: {sources}.")
    if not isinstance(data, Dataset):
        raise InputError(f"explain takes what read or load_dataset returns, not a {type(data).__name__}.")
    with one_blas_thread():  # the matrices are small, and a second thread costs a third
        return Explained.of(data, seed, price, progress)
