"""The data options, declared once for the command line, specs and `read`. `--help` imports this, so it stays light."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from sgpnn_cli.tables.dialect import Names

Groups = Names | dict[str, Names]  # the names for one subgroup, or for each subgroup under its name

FORMS, CHOICES, CELLS = "Label forms", "Offered and picked", "Label cells"
LONG_FORM, COLUMNS, FEATURES, FILE = "Long form", "Other columns", "More features", "How the file is written"


@dataclass(frozen=True)
class Help:
    """How `--help` shows an option. Flags and choices need no `metavar`."""

    group: str
    text: str
    metavar: str = ""
    repeatable: bool = True


class DeclaredOptions:
    """The role of each column. The columns that no option names are the features."""

    ranks: Annotated[
        Groups | None,
        Help(
            FORMS,
            "One column per label: 1 is best, equal values tie, empty or 0 is unranked. COLS is a comma-separated "
            "list or a glob. Each use of a form makes one subgroup.",
            "[NAME=]COLS",
        ),
    ] = None
    scores: Annotated[
        Groups | None, Help(FORMS, "One column per label: higher is better, empty is unranked.", "[NAME=]COLS")
    ] = None
    costs: Annotated[
        Groups | None, Help(FORMS, "As --scores, but lower is better: run times, errors, prices.", "[NAME=]COLS")
    ] = None
    ordering: Annotated[
        Groups | None,
        Help(FORMS, "One text column (tea>coffee=juice), or first, second, ... choice columns.", "[NAME=]COLS"),
    ] = None
    ordinal: Annotated[Groups | None, Help(FORMS, "One ordered target.", "[NAME=]COL")] = None

    long_key: Annotated[
        Names | None, Help(LONG_FORM, "The columns that say which ranking a line belongs to.", "COLS")
    ] = None
    long_label: Annotated[
        Names | None,
        Help(LONG_FORM, "The columns that name a line's label. Without it, alternatives have no names.", "COLS"),
    ] = None
    line_features: Annotated[
        Names | None,
        Help(
            LONG_FORM,
            "Features of a row and a label together that are known beforehand, such as a price. In a wide file, a "
            "glob for each, whose * matches the alternatives: 'price*,time*'.",
            "COLS",
        ),
    ] = None
    aggregate: Annotated[
        Literal["mean"] | None, Help(LONG_FORM, "How to combine lines with the same key, label and line features.")
    ] = None

    shown: Annotated[
        Names | None,
        Help(CHOICES, "The labels on offer, one in each column. Needs --best, or --scores or --costs of each.", "COLS"),
    ] = None
    best: Annotated[
        Groups | None,
        Help(
            CHOICES,
            "The pick among --shown or the alternatives of a wide file, by name or position (A, B or 1, 2).",
            "[NAME=]COL",
        ),
    ] = None
    worst: Annotated[
        Groups | None,
        Help(CHOICES, "The worst among --shown. Repeat --best and --worst for several traits.", "[NAME=]COL"),
    ] = None
    pick_by: Annotated[
        Literal["name", "position"] | None,
        Help(CHOICES, "What a pick is, where labels are called A, B, ... or 1, 2, ..."),
    ] = None
    pick_codes: Annotated[
        Names | None, Help(CHOICES, "The picks that mean the first, second, ... shown column: H,A or 0,1.", "LIST")
    ] = None
    tie: Annotated[Names | None, Help(CHOICES, "The cells of --best that mean a draw.", "LIST")] = None
    available: Annotated[
        Names | None,
        Help(CHOICES, "Yes/no: whether a line is on offer. One column in long form, or one per alternative.", "COLS"),
    ] = None
    none: Annotated[
        str | None,
        Help(CHOICES, "Every task also offers 'none of these', which the file calls WORD.", "WORD", repeatable=False),
    ] = None

    labels: Annotated[
        Groups | None,
        Help(CELLS, "All labels of an ordering, --shown or long form. Default: those found.", "[NAME=]LIST"),
    ] = None
    levels: Annotated[
        Groups | None,
        Help(CELLS, "The levels of an ordinal target, or of scores in words, lowest first.", "[NAME=]LIST"),
    ] = None
    zero: Annotated[
        Literal["first", "unranked"] | None, Help(CELLS, "What a rank of 0 means, where every row holds one.")
    ] = None
    no_answer: Annotated[
        Names | None, Help(CELLS, "Cells that mean unranked: 99, 'Not sure'. With 'none', 99 is a value.", "LIST")
    ] = None
    last: Annotated[
        Names | None, Help(CELLS, "Cells that mean worse than every other: DNF, trace, timeout.", "LIST")
    ] = None
    top_k: Annotated[bool | None, Help(CELLS, "Labels left out come last, tied. By default they are unknown.")] = None

    id: Annotated[
        Names | None, Help(COLUMNS, "Not a feature. Rows with the same id stay on one side of every split.", "COL")
    ] = None
    weight: Annotated[
        Names | None, Help(COLUMNS, "How many rows this one stands for. Not a feature.", "COL", repeatable=False)
    ] = None
    fold: Annotated[
        Names | None, Help(COLUMNS, "Use these folds instead of random ones. Not a feature.", "COL", repeatable=False)
    ] = None
    time: Annotated[
        Names | None,
        Help(
            COLUMNS,
            "When the row happened: a date or a number. Scores then come from later rows, and recent rows may count "
            "more. Not a feature.",
            "COL",
            repeatable=False,
        ),
    ] = None
    features: Annotated[
        Names | None,
        Help(COLUMNS, "Only these are row features. '*' is all that no other option names: the usual default.", "COLS"),
    ] = None
    ignore: Annotated[Names | None, Help(COLUMNS, "Columns that are not features.", "COLS")] = None
    categorical: Annotated[
        Names | None, Help(COLUMNS, "Features that are categories, whatever they look like.", "COLS")
    ] = None
    keep_case: Annotated[bool, Help(COLUMNS, "Cells that differ only in letter case are different (CO and Co).")] = (
        False
    )

    # Paths or data frames. pydantic copies the default lists.
    join: Annotated[
        list[Any], Help(FEATURES, "More features for the rows, matched on a column that both files have.", "FILE")
    ] = []  # noqa: RUF012
    label_features: Annotated[
        list[Any], Help(FEATURES, "Features of the labels. One column names a label, or a part of one.", "FILE")
    ] = []  # noqa: RUF012
    smiles: Annotated[
        Names | None, Help(FEATURES, "Molecules as SMILES or InChI, turned into descriptors (the chem extra).", "COLS")
    ] = None
    text: Annotated[
        Names | None, Help(FEATURES, "Free text, which a sentence model turns into numbers (the text extra).", "COLS")
    ] = None
    text_model: Annotated[
        str | None, Help(FEATURES, "Another such model: a name on Hugging Face, or a folder.", "NAME", repeatable=False)
    ] = None


DIALECT_HELP = {  # for the fields of `Dialect`, which are data options too
    "sheet": Help(FILE, "The sheet of a workbook, where several have the columns.", "NAME", repeatable=False),
    "encoding": Help(FILE, "The text encoding, where the file is not read correctly.", "NAME", repeatable=False),
    "header_rows": Help(FILE, "Whether a second row holds the questions, where the file leaves it open."),
    "decimal": Help(FILE, "The decimal mark, where the file leaves it open (1,234)."),
    "parentheses": Help(FILE, "What a number in parentheses is, such as (92)."),
    "dates": Help(FILE, "The order in dates, where the file leaves it open (01/02/2024)."),
}
