"""Text that identifies people, which a model or a page would give away.

Its cells alone cannot tell a panel's members from a list of towns, so the column's name and the age decide.
"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from sgpnn_cli.reading.keys import Grouping
from sgpnn_cli.reading.names import words_of
from sgpnn_cli.tables.features import Feature

_FEW_KINDS = 5  # up to which a column `customer` holds kinds of customers, such as new and returning
_FEW_AGE_GROUPS = 10  # up to which text that fixes the age may be a generation or a school year

_CONTACT = re.compile(r"\w@\w[\w-]*\.\w|\+\d[\d ()-]{8}|\(\d{3}\) ?\d{3}-\d{4}")  # an e-mail address or a phone number
_AGE_WORDS = {"age", "birth", "birthday", "birthdate", "born", "dob"}

# The next patterns are matched against the letters of a column's name: `sysrespnum` for `sys_RespNum`.
_PERSON = (
    "(?:person|individual|resp|respondent|participant|subject|panell?ist|member|household|voter|contact"
    "|user|customer|cust|client|consumer|shopper|guest|patient|student|employee|worker|farmer|player|athlete"
    "|judge|rater|taster|assessor|annotator|reviewer|referee|interviewer|enumerator)"
)
_NAME = re.compile(rf"(?:\w*your|{_PERSON}s?)?(?:first|given|last|family|sur|full|nick)?name|nameof(?:the)?{_PERSON}")
_PERSON_OR_CODE = re.compile(rf"(?:sys)?{_PERSON}(?:id|code|key|ref|no|nr|num|number)?|id|login|phone(?:number)?")


def identifies_people(name: str, features: Mapping[str, Feature]) -> bool:
    """Whether a text feature holds e-mail addresses or phone numbers, is called after people, or fixes the age."""
    text = features[name].values
    assert isinstance(text, pd.Categorical)
    letters = re.sub(r"[\W\d_]", "", name).casefold()
    if _NAME.fullmatch(letters) or _CONTACT.search("\n".join(text.categories.tolist())):
        return True
    if len(text.categories) > _FEW_KINDS and _PERSON_OR_CODE.fullmatch(letters):
        return True
    if len(text.categories) <= _FEW_AGE_GROUPS or words_of(name) & _AGE_WORDS:
        return False
    return any(_fixes(text, age) for other, age in features.items() if words_of(other) & _AGE_WORDS)


def _fixes(text: pd.Categorical, other: Feature) -> bool:
    """Whether rows with the same text agree in another feature, though not all rows do."""
    is_filled = text.codes >= 0
    values = other.comparable[is_filled]
    same_text = Grouping(pd.factorize(text.codes[is_filled])[0])
    return bool((values != values[0]).any() and not same_text.varies(values).any())


def number_people(names: pd.Categorical) -> np.ndarray | None:
    """Each row's person, from 1, if some of more than a few repeat. A row without a name is a person of its own."""
    count, is_named = len(names.categories), names.codes >= 0
    if count <= _FEW_KINDS or count == is_named.sum():
        return None
    return np.where(is_named, names.codes.astype(np.int64) + 1, count + np.cumsum(~is_named))
