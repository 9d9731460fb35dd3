"""The exports of Qualtrics and SurveyMonkey: two header rows, fields that the tool adds, and trial responses."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from os.path import commonprefix

import numpy as np

from sgpnn_cli.tables.column import Column
from sgpnn_cli.tables.headings import Heading
from sgpnn_cli.tables.text import fold, fold_name

# Names as only those tools spell them. Two of them, or one with a second header row, show that a tool wrote the file.
_SIGNATURES = frozenset(
    {"responseid", "startdate", "recordeddate", "distributionchannel"}
    | {"respondentid", "respondent id", "collectorid", "collector id", "collector_id", "date_modified"}
)
# The next two are matched against names without spaces, signs and capitals.
_ID = re.compile(r"respon(?:se|dent)id")
_TOOL_FIELD = re.compile(
    r"""
    respon(?:se|dent)id | collectorid | responseset | external(?:data)?reference | customdata\d* | custom\d
    | (?:start|end|recorded)date | date(?:created|modified) | duration(?:inseconds)? | status | progress | finished
    | (?:ip|email)address | (?:recipient)?(?:first|last)?name | recipientemail
    | location(?:latitude|longitude|accuracy) | distributionchannel | userlanguage
    | lastseen(?:flowelementid|questionids)
    | q(?: recaptcha\w+ | relevantid\w+ | duplicaterespondent | straightlining\w+ | unanswered\w+ | ambiguoustext\w+
         | ballotboxstuffing | totalduration | url | language | chl | terminateflag | datapolicyviolations )
    """,
    re.VERBOSE,
)
# What Qualtrics adds to a question's code for its display order, its timing and the respondent's browser.
_ADDED_TO_QUESTION = re.compile(
    r"DO-(?:Q|BL|BR)-.+|.+_(?:DO(?:_\w+)?|(?i:(?:First|Last)[ _]Click|Page[ _]Submit|Click[ _]Count"
    r"|Browser|Version|Operating[ _]System|(?:Screen[ _])?Resolution|Flash[ _]Version|Java[ _]Support|User[ _]Agent))"
)
_IMPORT_ID = re.compile(r"""\{["']ImportId""")
_NO_ITEM = ("response", "open-ended response")  # SurveyMonkey's second row, below a question without items
UNANSWERED = "-99"  # Qualtrics' export can write this for a question that was seen but not answered
_TRIAL_WORDS = {"preview", "test", "spam"}  # in Qualtrics' Status, as in `Survey Preview`
_TRIAL_CODES = ("1", "2", "8", "9", "12", "17", "40")  # as numbers: sums with 1 (preview), 2 (test) or 8 (spam)


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(_bare(name)))


def are_import_ids(row: Sequence[str]) -> bool:
    """Whether a row is the third of Qualtrics' header. An index may stand in front."""
    return any(map(_IMPORT_ID.match, row[:2]))


def are_export_texts(names: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the second row spells out a field that only a tool has, as `Start Date` does below `StartDate`."""
    are_names = len(set(names)) == len(names) == len(second) and all(names[1:]) and names != second
    return are_names and not _SIGNATURES.isdisjoint(map(_bare, second))


def spanned(top: Sequence[str], second: Sequence[str]) -> list[Heading]:
    """The headings where each question in the `top` row spans some columns, with their items in the `second`.

    A column is called by its item. Where two questions have the same item, the question stands in front.
    """
    headings, question = [], ""
    for cell, item in zip_longest(top, second, fillvalue=""):
        question = cell or question
        if cell and item.lower() in _NO_ITEM:
            item = ""
        text = f"{question} - {item}" if question and item not in ("", question) else item or cell
        headings.append(Heading(item or cell, question, item, text))
    counts = Counter(fold_name(heading.name) for heading in headings)
    clashing = {heading.question for heading in headings if heading.item and counts[fold_name(heading.item)] > 1}
    headings = [
        heading._replace(name=heading.text) if heading.question in clashing else heading for heading in headings
    ]
    return _with_tool_fields(headings) if _signatures(headings) else headings


def described(names: Sequence[str], texts: Sequence[str], is_export: bool = False) -> list[Heading]:
    """The headings where a row of `texts` follows the names.

    Columns such as Q2_1 and Q2_2 are one question. Their items are what their texts do not share.
    """
    texts = [*texts, *[""] * len(names)][: len(names)]
    headings = [Heading(name, text=text) for name, text in zip(names, texts, strict=True)]
    texts = [re.sub(" [–—] ", " - ", text) for text in texts]
    questions = defaultdict(list)
    for position, name in enumerate(names):
        stem = name.removesuffix("_TEXT").rpartition("_")[0] or texts[position].rpartition(" - ")[0]
        if stem and not _ADDED_TO_QUESTION.fullmatch(name):
            questions[stem].append(position)
    for positions in questions.values():
        question = _shared_question([texts[position] for position in positions])
        items = [texts[position].removeprefix(question).strip() for position in positions]
        if all(items) and len(set(map(fold_name, items))) == len(items) > 1:
            for position, item in zip(positions, items, strict=True):
                headings[position] = headings[position]._replace(question=question.rstrip(" -:"), item=item)
    return _with_tool_fields(headings) if is_export or _signatures(headings) else headings


def _shared_question(texts: list[str]) -> str:
    """The start that all texts share, up to its last dash, colon or question mark."""
    shared = commonprefix(texts)  # noqa: RUF071 (text, not paths)
    if " - " in shared:
        return shared[: shared.rfind(" - ") + len(" - ")]
    return shared[: max(map(shared.rfind, "-:?")) + 1]


def single(names: Sequence[str], in_use: Sequence[bool]) -> list[Heading]:
    """The headings of one row. In an export that has lost its second row, the columns of a question are numbered."""
    headings = [Heading(name) for name in names]
    if any(map(is_id, names)):
        starts = [position for position, name in enumerate(names) if name]
        end = max((position + 1 for position, used in enumerate(in_use) if used), default=0)
        for start, stop in zip(starts, [*starts[1:], end], strict=True):
            if any(in_use[start + 1 : stop]):
                for number, position in enumerate(range(start, stop), start=1):
                    headings[position] = Heading(f"{names[start]} - {number}", names[start], str(number))
    had_second_row = any(heading.item for heading in headings)
    return _with_tool_fields(headings) if _signatures(headings) >= (1 if had_second_row else 2) else headings


def _signatures(headings: Sequence[Heading]) -> int:
    return sum(heading.name.lower() in _SIGNATURES or heading.text.lower() in _SIGNATURES for heading in headings)


def _with_tool_fields(headings: Sequence[Heading]) -> list[Heading]:
    """The headings of an export, with the tool's fields marked. In any other file, `Status` is the user's."""
    return [heading._replace(export=_is_from_tool(heading)) for heading in headings]


def _is_from_tool(heading: Heading) -> bool:
    name, text = heading.name, heading.text
    is_embedded = name.startswith("Q_") and name == text
    is_listed = not heading.item and (_TOOL_FIELD.fullmatch(_bare(name)) or _TOOL_FIELD.fullmatch(_bare(text)))
    return bool(is_embedded or is_listed or _ADDED_TO_QUESTION.fullmatch(name))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def status_column(headings: Sequence[Heading]) -> str | None:
    """The name of the column in which Qualtrics says how each response came about."""
    names = (h.name for h in headings if h.export and "status" in (h.name.lower(), h.text.lower()))
    return next(names, None)


def trial_responses(status: Column) -> np.ndarray:
    """Which rows are previews, tests or spam."""
    texts = map(fold, status.texts)
    return status.per_row([text in _TRIAL_CODES or not _TRIAL_WORDS.isdisjoint(text.split()) for text in texts], False)
