from typing import NamedTuple


class Lender(NamedTuple):
    subgroup: int
    rows: object
    tried: object


def fit_borrowing(own, rows, lenders):
    return None
