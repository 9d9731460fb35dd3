import io
import re
import shutil
import subprocess
from base64 import b64decode
from html import escape, unescape
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from report.made_runs import AWKWARD, BENCHMARKS, make_run, table4, table5

from sgpnn_cli.report import output
from sgpnn_cli.report.document import Document, Items, Paragraph, ReportTable, cells, labels
from sgpnn_cli.report.figures.canvas import image
from sgpnn_cli.report.formats import csv, html, latex, markdown
from sgpnn_cli.report.paper import table2 as paper2
from sgpnn_cli.report.paper import table4 as paper4
from sgpnn_cli.report.paper import table5 as paper5
from sgpnn_cli.report.run import run_document

METHODS = ["constant", AWKWARD, "$\\x^$", "<b>m</b>", "_寿司"]
DATASETS = [AWKWARD, "=1+1", "[é]*--~{#\\", "long name " * 9, "two\nlines", "iris"]


@pytest.fixture(scope="module")
def document():
    return run_document(make_run(DATASETS, METHODS, name=AWKWARD, quick=True, absent={"`x`": "<i>gone</i>"}))


@given(st.text("ab1 \\`*_[]()<>|~&#;!-+.=$", min_size=1, max_size=8).map(str.strip).filter(bool))
def test_markdown_shows_any_text_as_typed(text):
    blocks = [Paragraph(text), Items([text]), ReportTable("t", labels(text, "b"), [cells(text, "c")])]
    page = (
        MarkdownIt().enable(["table", "strikethrough"]).render(markdown.render(Document(text, blocks, pd.DataFrame())))
    )
    for tag in ("h1", "p", "li", "th", "td"):
        assert f"<{tag}>{escape(text)}</{tag}>" in page


def test_wide_markdown_tables_are_split_and_lose_nothing():
    methods = ["constant", *(f"method-{i}" for i in range(11))]
    text = markdown.render(run_document(make_run(BENCHMARKS, methods, metrics=["tau"])))
    assert max(len(line) for line in text.splitlines() if line.startswith("|")) <= 160
    assert len(re.findall(r"± 0\.\d", text)) == len(BENCHMARKS) * len(methods)


def test_csv_guards_formulas_and_marks_every_row(document):
    table = pd.read_csv(io.StringIO(csv.render(document)))
    assert {"'=1+1", AWKWARD, "two\nlines"} < set(table["dataset"])
    assert set(table["run"]) == {"quick incomplete"}


def test_html_is_escaped_and_needs_no_other_file(document):
    page = html.render(document)
    assert f"<h1>Results of {escape(AWKWARD)}</h1>" in page
    assert not re.search(r"<(b|c|i|script|link)\b|url\(|https?:", page)
    assert "sgpnn compare" in page
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    assert len(pictures) == page.count("src=") == 2
    for picture in pictures:
        text = "".join(ElementTree.fromstring(b64decode(unescape(picture))).itertext())
        assert all(name in text for name in [*METHODS, "Quick run"])


@pytest.mark.parametrize("kind", [markdown, latex, html])
def test_a_quick_or_incomplete_run_is_marked(kind):
    marked = kind.render(run_document(make_run(["iris"], ["constant"], quick=True, complete=False)))
    assert "Quick run" in marked
    assert "Incomplete run" in marked
    assert not re.search("Quick|Incomplete", kind.render(run_document(make_run(["iris"], ["constant"]))))


def compile_latex(document, folder, text=None):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    (folder / "report.tex").write_text(text or latex.render(document), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


def test_latex_compiles_with_awkward_names(document, tmp_path):
    assert r"a\_b \& \textless{}c\textgreater{} \textbar{} 5\%" in latex.render(document)
    compile_latex(document, tmp_path)


def test_latex_fragments_compile_inside_a_paper(document, tmp_path):
    files = output.export(document, tmp_path, "latex")
    inputs = "".join(rf"\input{{{file.stem}}}\ref{{tab:{file.stem}}}\clearpage" for file in files)
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,array,booktabs,graphicx}"
    compile_latex(document, tmp_path, rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    assert all("Quick run" in file.read_text(encoding="utf-8") for file in files)


def test_parts_have_safe_and_different_names():
    tables = [ReportTable(caption, labels("a"), []) for caption in ("../É x", "e_x", "寿司", "刺身")]
    assert list(Document("", tables, pd.DataFrame()).parts()) == ["e-x", "e-x-2", "table", "table-2"]


def test_names_that_no_font_has_stay_apart_in_a_picture():
    def picture(name):
        return image(lambda figure: figure.subplots().set_yticks([0], [name]), "png")

    assert picture("\U00014400") != picture("\U00014401")  # Anatolian hieroglyphs


def test_latex_compiles_with_every_latin_character_and_a_table_of_several_pages(tmp_path):
    table = ReportTable("All", labels("Character"), [cells(chr(code)) for code in range(1, 0x250)])
    compile_latex(Document("Characters", [table], pd.DataFrame()), tmp_path)


def test_latex_compiles_the_papers_tables(tmp_path):
    documents = [paper2.document(table4()), paper4.document(table4()), paper5.document(table5())]
    blocks = [block for document in documents for block in document.blocks]
    together = Document("Tables", blocks, pd.DataFrame())
    assert "U+" not in latex.render(together)
    compile_latex(together, tmp_path)
