"""The look that all figures share, and the step from a drawing function to an image file's bytes."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sgpnn_cli.report.document import one_line
from sgpnn_cli.report.figures.fonts import fonts_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Without the dates that these formats would record, the same run gives the same bytes.
IMAGE_FORMATS: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK, GREY, WARNING = "#1c2430", "#7a828e", "#b3261e"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "grid.color": "#e8eaee",
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "text.color": INK,
    "axes.labelcolor": INK,
    "legend.fontsize": 8,
    "legend.edgecolor": "none",
    "text.parse_math": False,  # a dollar sign in a name is a dollar sign
    "svg.hashsalt": "sgpnn",
    "pdf.fonttype": 42,
}


def image(
    draw: Callable[["Figure"], None], kind: str, alerts: Sequence[str] = (), note: str = "", live_text: bool = False
) -> bytes:
    """Draw a figure, with `alerts` above it and a `note` below. With `live_text`, an SVG's viewer sets the text."""
    from matplotlib import rcParams, style
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    def drawn() -> Figure:
        figure = Figure(layout="constrained")
        draw(figure)
        if note:
            footnote(figure, one_line(note))
        if alert := "\n".join(_wrap(figure, text) for text in alerts):
            figure.text(0.5, 1.01, alert, ha="center", va="bottom", color=WARNING, weight="bold")
        return figure

    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = drawn()
        families, lacking = fonts_for("".join(text.get_text() for text in figure.findobj(Text)))
        if len(families) > 1:
            rcParams["font.family"] = [*families, "sans-serif"]
            figure = drawn()
        if lacking and kind != "svg":
            _spell_out(figure, lacking)
        rcParams["svg.fonttype"] = "none" if live_text or lacking else "path"
        buffer = io.BytesIO()
        figure.savefig(buffer, format=kind, dpi=200, bbox_inches="tight", metadata=IMAGE_FORMATS[kind])
    return buffer.getvalue()


def _spell_out(figure: "Figure", characters: str) -> None:
    """Show characters that no installed font has as their code points, so that names can still be told apart."""
    from matplotlib.text import Text

    points = {ord(char): f"[U+{ord(char):04X}]" for char in characters}
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        ticks = [label.get_text() for label in axis.get_ticklabels()]  # these are made anew at each drawing
        if set(characters) & set("".join(ticks)):
            axis.set_ticks(axis.get_ticklocs(), [tick.translate(points) for tick in ticks])
    for text in figure.findobj(Text):
        text.set_text(text.get_text().translate(points))


def short(name: object, most: int = 40) -> str:
    """A user's name on one line of a figure. A long one loses its middle: names tend to differ at their ends."""
    text = one_line(str(name))
    return text if len(text) <= most else f"{text[: most * 3 // 5]}…{text[len(text) - most * 2 // 5 + 1 :]}"


def _wrap(figure: "Figure", text: str) -> str:
    return textwrap.fill(text, int(16 * figure.get_figwidth()))


def footnote(figure: "Figure", text: str) -> None:
    """Small print below the figure."""
    figure.text(0.01, -0.015, _wrap(figure, text), ha="left", va="top", fontsize=8, color="#4a525e")


def panel_grid(figure: "Figure", count: int, height: float, columns: int = 3, sharey: bool = False) -> list["Axes"]:
    """Size the figure for `count` panels of `height` inches, in rows of at most `columns`, and return them."""
    rows = -(-count // columns)
    columns = -(-count // rows)
    figure.set_size_inches(max(8, 2.2 * columns), height * rows)
    panels = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for axes in panels[count:]:
        axes.remove()
    return panels[:count]


def named_rows(figure: "Figure", count: int, names: Sequence[str]) -> list["Axes"]:
    """`count` panels, in which the names stand at the heights 0, 1, … from the top."""
    panels = panel_grid(figure, count, height=1 + 0.22 * len(names), sharey=True)
    for axes in panels:
        axes.set_yticks(range(len(names)), map(short, names))
        axes.set_ylim(len(names) - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=5)
    return panels


def line_style(number: int) -> dict[str, Any]:
    """The look of the nth line. Neighbours differ in more than their colour."""
    colours = (*COLOURS, INK)
    return {"color": colours[number % len(colours)], "linestyle": _DASHES[number % len(_DASHES)]}


def plain_ticks(axes: "Axes") -> None:
    """Label a logarithmic x axis 0.1, 1, 10, without formulas."""
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.xaxis.set_minor_formatter("")
