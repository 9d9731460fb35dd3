"""What reading tells the user without refusing."""

from collections import defaultdict

from sgpnn_cli.errors import listed

LEFT_OUT = "left out"  # how each note starts that speaks of rows or columns which are not in the data


class Notes:
    """Sentences, and remarks that each hold for several columns."""

    def __init__(self) -> None:
        self._sentences: list[str] = []
        self._columns: dict[str, list[str]] = defaultdict(list)

    def add(self, *sentences: str) -> None:
        self._sentences += sentences

    def about(self, column: str, remark: str) -> None:
        self._columns[remark].append(column)

    def leave_out(self, column: str, reason: str) -> None:
        self.about(column, f"{LEFT_OUT}, since {reason}")

    def lines(self) -> tuple[str, ...]:
        remarks = [f"{remark}: {listed(columns)}" for remark, columns in self._columns.items()]
        return tuple(dict.fromkeys([*self._sentences, *remarks]))
