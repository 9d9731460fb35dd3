"""The parts of one written number: a bound, a sign, digits with their marks, and a unit. And those of one time."""

import re
from typing import NamedTuple

from sgpnn_cli.tables.text import CAPITAL_M_UNITS, plain

OTHER_MARK = {".": ",", ",": "."}

_NUMBER = re.compile(
    r"""
    (?P<bound> [<>]=? | [≤≥] )? [ ]?
    (?P<open> \( )?
    (?P<sign> [+-]? ) (?P<currency> [$€£¥₹]? ) [ ]? (?P<late_sign> -? )
    (?P<digits> [.,]? \d (?: [\d.,] | [ '](?=\d{3}) )*+ )
    (?P<exponent> [eE][+-]?\d+ )?
    (?:
        (?: st|nd|rd|th ) (?i: [ ]choice | [ ]place )?
      | (?P<unit>
            [ ]? (?: mol|wt )? [ ]? % | [ ]? [$€£¥₹] | [ ]? °[CF]?
          | [kmμ]?g | [kcmn]m | m[lLs] | min | h  # these may follow without a space
          | [ ] [^\W\d]+ (?: /[^\W\d]+ )?
        )
    )?
    (?(open) \) )
    """,
    re.VERBOSE,
)
# For each decimal mark, digits that are well formed: the other mark, a space or an apostrophe groups the thousands.
_WELL_FORMED = {
    mark: re.compile(rf"(?:\d*|[1-9]\d{{0,2}}(?:[{other} ']\d{{2,3}})*[{other} ']\d{{3}})(?:[{mark}]\d*)?")
    for mark, other in OTHER_MARK.items()
}
# Units of measure, in the spelling of `unit_key`. Any other word after a number is a unit only if all cells have it.
_MEASURE = re.compile(
    r"[kcmμunp]?(?:m|g|l|s|mol|w|wh|j|v|a|hz|pa|bar|cal)|[kmgt]b|g(?:w|hz)"
    r"|min|h|hr|d|sec|second|minute|hour|day|week|month|year|yr|lb|oz|in|ft|mi|mph|ppm|eq|equiv|eur|usd|gbp"
)
_TIME = re.compile(
    r"(?:(?P<days>\d{1,9}) days?,? )?(?P<first>\d{1,9}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?"
    r"(?:[.,](?P<fraction>\d+))? ?(?P<half>[ap]m)?",
    re.IGNORECASE,
)


class WrittenNumber(NamedTuple):
    readings: dict[str, str]  # for each decimal mark under which the digits are well formed, the number in plain text
    is_negative: bool
    in_parentheses: bool
    is_money: bool
    bound: str  # such as `<`
    unit: str


def parse_number(cell: str) -> WrittenNumber | None:
    """The parts of a cell such as `-1.234,5 kg` or `($5)`. None if it is no number."""
    parts = _NUMBER.fullmatch(plain(cell).strip())
    if not parts:
        return None
    readings = {}
    for mark, well_formed in _WELL_FORMED.items():
        if well_formed.fullmatch(parts["digits"]):
            ungrouped = re.sub(rf"[^\d{mark}]", "", parts["digits"])
            readings[mark] = ungrouped.replace(mark, ".") + (parts["exponent"] or "")
    if not readings:
        return None
    return WrittenNumber(
        readings,
        is_negative="-" in (parts["sign"], parts["late_sign"]),
        in_parentheses=bool(parts["open"]),
        is_money=bool(parts["currency"]),
        bound=parts["bound"] or "",
        unit=parts["currency"] + (parts["unit"] or "").replace(" ", ""),
    )


def unit_key(unit: str) -> str:
    """The spelling under which units are compared: `Stars` is `star` and `KG` is `kg`, but `MW` is not `mW`."""
    if unit in CAPITAL_M_UNITS:
        return unit
    unit = unit.casefold()
    return unit.removesuffix("s") if len(unit) > 2 else unit  # `ms` is no plural


def same_unit(one: str, other: str) -> bool:
    return unit_key(one) == unit_key(other)


def is_mere_word(unit: str) -> bool:
    """Whether what follows a number is a word that is no known unit of measure, as in `2 Fair` and `3 rooms`."""
    return unit.isalpha() and unit not in CAPITAL_M_UNITS and not _MEASURE.fullmatch(unit_key(unit))


class WrittenTime(NamedTuple):
    """A cell such as `1:01:30`, `1:20.295`, `9:15 PM` or `49:10`. Only the last kind has two readings."""

    seconds: float  # where `49:10` is minutes and seconds
    has_two_readings: bool
    may_be_time_of_day: bool  # to the minute, as `9:15`, `9:15 PM` and `09:15:00` may


def parse_time(cell: str) -> WrittenTime | None:
    """None if the cell is no time."""
    parts = _TIME.fullmatch(plain(cell))
    if not parts:
        return None
    first, second, third = int(parts["first"]), int(parts["second"]), int(parts["third"] or 0)
    fraction = float(f"0.{parts['fraction'] or 0}")
    may_be_time_of_day = first < 24 and not (third or parts["fraction"] or parts["days"])
    if not (parts["third"] or parts["half"] or parts["days"]):
        return WrittenTime(60 * first + second + fraction, not parts["fraction"], may_be_time_of_day)
    hours = 24 * int(parts["days"] or 0) + hour_of_day(first, parts["half"])
    return WrittenTime(3600 * hours + 60 * second + third + fraction, False, may_be_time_of_day or bool(parts["half"]))


def hour_of_day(hour: int, half: str | None) -> int:
    """From 0 to 23, for an hour with `am` or `pm`. Any other stays as it is."""
    return hour % 12 + (12 if half.lower() == "pm" else 0) if half else hour
