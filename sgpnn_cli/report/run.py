"""The report on one run."""

from dataclasses import replace

import pandas as pd

from sgpnn_cli.experiment.results import Run
from sgpnn_cli.report import provenance, scores
from sgpnn_cli.report.analysis import Analysis
from sgpnn_cli.report.document import Block, Document, Findings, Paragraph, Picture, ReportTable, SectionHeading
from sgpnn_cli.report.findings import findings, hit_rates
from sgpnn_cli.report.formats import markdown
from sgpnn_cli.report.joint import joint_training
from sgpnn_cli.report.parameters import chosen_tables
from sgpnn_cli.report.significance import main_picture, significance
from sgpnn_cli.report.sweeps import sweep_blocks
from sgpnn_cli.report.targets import targets_of

_MOST_TARGETS = 6  # with more, the tables behind a curve are folded away


def summary_table(run: Run) -> pd.DataFrame:
    """`summary.csv`: each metric's mean and spread, by dataset, subgroup and method. See docs/reports.md."""
    return scores.summary(targets_of(run), run.record["metrics"])


def _answer(analysis: Analysis, curves: list[Block]) -> list[Block]:
    """How a comparison opens: a few sentences, and the table or picture that bears them out."""
    if not analysis.across:
        return curves
    texts = hit_rates(analysis.targets) + findings(analysis)
    return joint_training(analysis) or [Findings(texts), *(curves or [main_picture(analysis)])]


def run_document(run: Run, compare: bool = True, full: bool = True, against: str | None = None) -> Document:
    """Scores and hyperparameters, or a comparison of the methods. A `full` report has both, and how to rerun it."""
    targets, methods, metrics = targets_of(run), run.record["methods"], run.record["metrics"]
    tables = scores.side_by_side(targets, methods, metrics) if compare else scores.by_method(targets, metrics)
    details: list[Block] = [SectionHeading("Scores"), *(tables or [Paragraph("There are none.")])]
    details += provenance.gaps(run, targets)
    opening: list[Block] = []
    curves: list[Block] = []
    if compare:
        analysis = Analysis(run, against)
        curves = sweep_blocks(list(analysis.within), methods)
        opening = _answer(analysis, curves)
        shown = [block.name for block in opening if isinstance(block, Picture)]
        details += [
            block for block in significance(analysis) if not (isinstance(block, Picture) and block.name in shown)
        ]
        details += scores.time_table(run)
    elif texts := hit_rates(targets):
        opening = [Findings(texts)]
    if full or not compare:
        details += chosen_tables(run, targets)
    if curves and len(targets) > _MOST_TARGETS:
        details = [
            replace(block, folded=True) if isinstance(block, ReportTable | Picture) else block for block in details
        ]
    if full:
        details += provenance.rerun(run)
    remarks = provenance.remarks(targets)
    blocks = [*opening, *provenance.protocol(run), *map(Paragraph, remarks), *details]
    title = f"Results of {run.record['name']}"
    return Document(title, blocks, scores.summary(targets, metrics), provenance.flags(run), remarks)


def run_markdown(run: Run, compare: bool) -> str:
    """What `cv` or `compare` prints."""
    return markdown.render(run_document(run, compare, full=False), "sgpnn report RUN-DIR")
