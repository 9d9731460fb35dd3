"""CSV: the document's main result as one tidy table, for scripts and spreadsheets."""

from dataclasses import replace

import pandas as pd

from sgpnn_cli.report.document import Document, Download, ReportTable
from sgpnn_cli.spreadsheet import to_csv


def render(document: Document) -> str:
    """The data. That of a run has a column `run`, with its flags, or `complete` if it has none."""
    if document.flags is None:
        return to_csv(document.data, float_format="%.10g")
    data = document.data if len(document.data) else document.data.reindex([0])  # an empty run is marked too
    return to_csv(data.assign(run=" ".join(document.flags) or "complete"), float_format="%.10g")


def fragment(document: Document, name: str, table: ReportTable | Download) -> str:
    """One table's data, or else its cells as they are shown."""
    if isinstance(table, ReportTable) and table.data is None:
        rows = [[f"{cell.text}{cell.mark} {cell.detail}".strip() for cell in row] for row in table.rows]
        return render(replace(document, data=pd.DataFrame(rows, columns=[column.title for column in table.columns])))
    return render(replace(document, data=table.data))
