"""Generated data with a known truth, in which every two options meet at least once.

To put a new option under the laws, add it to `OPTIONS`, and let `World` write it.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd

from sgpnn_cli import read, train

OPTIONS = {
    "form": ["ranks", "careless", "picks", "scores", "costs"],  # careless people get only their first place right
    "method": ["sgpnn-plus", "plackett-luce", "rpc", "extra-trees"],
    "ids": [False, True],
    "weights": [False, True],
    "offers": [False, True],
    "lines": [False, True],
    "subgroups": [1, 2],
    "history": [False, True],
    "time": [False, True],
    "layout": ["plain", "shown", "available"],  # the first shown column has an advantage
}
WITH_CHANCES = ("sgpnn-plus", "plackett-luce")  # these also take a history
LABELS = list("abcde")
WORTHS, EFFECTS = np.array([0.6, 0.3, 0, -0.3, -0.6]), np.array([-1, 1, 0, 0.5, -0.5])
ROWS_PER_ID = 4


@dataclass(frozen=True)
class World:
    form: str
    method: str
    ids: bool
    weights: bool
    offers: bool
    lines: bool
    subgroups: int
    history: bool
    time: bool
    layout: str

    def __str__(self):
        switches = [name for name, value in vars(self).items() if value is True]
        return "-".join([self.method, self.form, self.layout, *switches, *["subgroups"] * (self.subgroups > 1)])

    @property
    def is_possible(self):
        takes_history = self.ids and self.method in WITH_CHANCES
        return (takes_history or not self.history) and (self.offers or self.layout != "available")

    @property
    def is_long(self):
        return (self.offers or self.lines) and self.layout != "shown"

    @property
    def names(self):
        """The subgroups. A second one is always ranked, so that it meets every form."""
        return ["main", "other"][: self.subgroups]

    def answers(self, rows, seed, signal=1.0):
        """A line for each row and label on offer, with a column of answers for each subgroup."""
        rng, shape = np.random.default_rng(seed), (rows, len(LABELS))
        person = np.arange(rows) // (ROWS_PER_ID if self.ids else 1)
        x, price = rng.normal(size=rows).round(2), rng.uniform(1, 3, shape).round(2)
        tastes = self.ids * 1.2 * rng.normal(size=shape)[person]
        utilities = signal * (WORTHS + np.outer(x, EFFECTS) + tastes - self.lines * price)
        places = rng.random(shape).argsort(axis=1)
        offered = places < (3 if self.offers else len(LABELS))
        utilities += signal * (self.layout == "shown") * (places == 0)
        cells = {"row": np.arange(rows)[:, None], "id": person[:, None], "label": np.array(LABELS), "x": x[:, None]}
        cells |= {"price": price, "place": places, "weight": rng.uniform(0.5, 2, rows).round(2)[person, None]}
        for name, form in zip(self.names, [self.form, "ranks"], strict=False):
            cells[name] = _written(form, np.where(offered, utilities + rng.gumbel(size=shape), -np.inf), rng)
        lines = pd.DataFrame({name: np.broadcast_to(values, shape)[offered] for name, values in cells.items()})
        lines["week"] = lines["row"] % ROWS_PER_ID + lines["id"] // 10 + 1000 * seed
        return lines.assign(row=[f"r{row:04}" for row in lines["row"]], id=[f"p{seed}-{id}" for id in lines["id"]])

    def file(self, lines):
        """Those lines as a user would hold them."""
        of_rows = ["row", "x", *["id"] * self.ids, *["weight"] * self.weights, *["week"] * self.time]
        of_lines = ["label", *["price"] * self.lines, *self.names]
        if self.layout == "available":
            absent = lines.drop_duplicates("row")[of_rows].merge(pd.DataFrame({"label": LABELS}), how="cross")
            lines = pd.concat([lines.assign(available=1), absent.assign(available=0, price=0)])
            lines, of_lines = lines.drop_duplicates(["row", "label"]).sort_values("row"), [*of_lines, "available"]
        if self.is_long:
            return lines[[*of_rows, *of_lines]].reset_index(drop=True)
        columns, values = ("place", of_lines) if self.layout == "shown" else ("label", self.names)
        wide = lines.pivot(index=of_rows, columns=columns, values=values).infer_objects()
        return wide.set_axis([f"{name}_{label}" for name, label in wide], axis=1).reset_index()

    @property
    def options(self):
        """The keywords of `read`."""
        options = {"long_key": "row", "long_label": "label"} if self.is_long else {}
        options["features"] = "x"
        for option, column, is_used in [
            ("id", "id", self.ids),
            ("weight", "weight", self.weights),
            ("time", "week", self.time),
        ]:
            if is_used:
                options[option] = column
        if self.lines:
            options["line_features"] = "price" if self.is_long else "price_*"
        options |= {"shown": {"shown": "label_*"}, "available": {"available": "available"}}.get(self.layout, {})
        main = {"careless": "ranks", "picks": "scores"}.get(self.form, self.form)
        for name, option in zip(self.names, [main, "ranks"], strict=False):
            options.setdefault(option, {})[name] = name if self.is_long else f"{name}_*"
        return options

    def trained(self, file, **keywords):
        return train(read(file, **self.options), self.method, **keywords)


def _written(form, utilities, rng):
    """Rows × labels of answers."""
    if form == "careless":
        is_first = utilities == utilities.max(axis=1, keepdims=True)
        utilities = np.where(is_first, np.inf, utilities + 4 * rng.gumbel(size=utilities.shape))
    ranks = (-utilities).argsort(axis=1).argsort(axis=1) + 1
    if form == "scores":
        return (50 + 10 * utilities).round(1)
    if form == "costs":
        return np.exp(3 - utilities.clip(-9) / 2).round(2)
    return (ranks == 1).astype(int) if form == "picks" else ranks


def all_pairs():
    """Few worlds that hold every possible pair of values, chosen greedily."""
    candidates = [world for values in product(*OPTIONS.values()) if (world := World(*values)).is_possible]
    pairs = {world: set(combinations(vars(world).items(), 2)) for world in candidates}
    missing, chosen = set().union(*pairs.values()), []
    while missing:
        chosen.append(max(candidates, key=lambda world: len(pairs[world] & missing)))
        missing -= pairs[chosen[-1]]
    return chosen
