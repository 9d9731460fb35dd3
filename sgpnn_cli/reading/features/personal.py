"""Signs that a column identifies people, whom a model or a page would give away."""

import re

import numpy as np

from sgpnn_cli.tables.column import Column

_EMAIL = r"[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[^\W\d]{2,}\b"  # `Au@TiO2.H2O` is a catalyst
_PHONE = (
    r"\+\d[\d ()-]{8,}"  # +44 7700 900123
    r"|(?:\(\d{3}\) ?|\b\d{3}[-.])\d{3}[-.]\d{4}\b"  # (202) 555-0101
    r"|\b0\d{2,4} \d{3,4} ?\d{3,4}\b"  # 07700 900123
)
ADDRESS = re.compile(f"{_EMAIL}|{_PHONE}")

# These are matched against the letters of a column's name: `sysrespnum` for `sys_RespNum`.
_PERSON = (
    "(?:person|individual|resp|respondent|participant|subject|panell?ist|member|household|voter|contact"
    "|user|customer|cust|client|consumer|shopper|guest|patient|student|employee|worker|farmer|player|athlete"
    "|judge|rater|taster|assessor|annotator|reviewer|referee|interviewer|enumerator)"
)
_NAME = re.compile(rf"(?:\w*your|{_PERSON}s?)?(?:first|given|last|family|sur|full|nick)?name|nameof(?:the)?{_PERSON}")
_CODE = re.compile(rf"(?:sys)?{_PERSON}(?:id|code|key|ref|no|nr|num|number)?|id|who|login|phone(?:number)?")
_FEW_KINDS = 5  # up to which a column `customer` holds kinds of customers, such as new and returning


def holds_addresses(column: Column) -> bool:
    """Whether most of a column's filled cells are whole e-mail addresses or phone numbers."""
    if column.cells.dtype != object:
        return False
    is_address = np.fromiter(map(ADDRESS.fullmatch, column.texts), bool)
    return column.rows_among(is_address) > column.rows_among(~is_address)


def is_named_after_people(name: str, column: Column) -> bool:
    """Whether the name of a column suggests people."""
    letters = re.sub(r"[\W\d_]", "", name).casefold()
    return bool(_NAME.fullmatch(letters) or (_CODE.fullmatch(letters) and column.identities.max() >= _FEW_KINDS))
