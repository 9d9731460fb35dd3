"""Write the example files beside this script. They are generated: no person answered and no reaction was run."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

DRINKS = np.array(["tea", "coffee", "juice", "water"])

# SMILES, then made-up values: how strongly a ligand donates and how bulky it is, and how much a group withdraws.
LIGANDS = {
    "PPh3": ("c1ccc(P(c2ccccc2)c2ccccc2)cc1", -1.0, -1.0),
    "P(o-tol)3": ("Cc1ccccc1P(c1ccccc1C)c1ccccc1C", -0.8, 0.3),
    "PCy3": ("C1CCC(P(C2CCCCC2)C2CCCCC2)CC1", 0.7, -0.6),
    "PtBu3": ("CC(C)(C)P(C(C)(C)C)C(C)(C)C", 1.0, -0.2),
    "SPhos": ("COc1cccc(OC)c1-c1ccccc1P(C1CCCCC1)C1CCCCC1", 0.2, 0.7),
    "XPhos": ("CC(C)c1cc(C(C)C)c(-c2ccccc2P(C2CCCCC2)C2CCCCC2)c(C(C)C)c1", 0.3, 1.0),
}
GROUPS = {
    "N(C)C": -1.0,
    "OC": -0.7,
    "C": -0.4,
    "CC": -0.4,
    "C(=O)C": 0.6,
    "C(=O)OC": 0.6,
    "C#N": 0.8,
    "[N+](=O)[O-]": 1.0,
}
BASES = {"K2CO3": -1.0, "K3PO4": 0.0, "NaOtBu": 1.0}

# Made-up values: what each brand of coffee is worth to the average shopper, and what a euro more costs it.
BRANDS = {"Alba": 0.6, "Bruno": 0.0, "Corso": -0.3, "Dolce": -0.5}
PER_EURO = -0.8


def customers(rng: np.random.Generator, first: int, count: int) -> pd.DataFrame:
    """Customers, and how each ranks the drinks. Drinks that are liked about equally tie, and some are not ranked."""
    age = rng.integers(16, 80, count)
    region = rng.choice(["North", "South", "West"], count)
    early = rng.random(count) < 0.5
    sport = rng.gamma(2, 1.5, count).round(1)
    liking = np.column_stack(
        [
            (age - 45) / 15 + 1.5 * (region == "North"),
            2.5 * early - 0.5 - np.abs(age - 40) / 30,
            (35 - age) / 15 + 1.5 * (region == "South"),
            (sport - 3) / 1.5,
        ]
    )
    liking = pd.DataFrame(liking + rng.normal(0, 0.5, liking.shape), columns=DRINKS).mul(2).round()
    ranks = liking.mask(rng.random(liking.shape) < 0.03).rank(axis=1, method="min", ascending=False)
    facts = {
        "customer": [f"{number:03}" for number in range(first, first + count)],
        "age": age,
        "region": region,
        "early_riser": np.where(early, "yes", "no"),
        "sport_hours": np.where(rng.random(count) < 0.03, np.nan, sport),
    }
    return pd.DataFrame(facts).join(ranks.astype("Int64"))


def reactions(rng: np.random.Generator) -> pd.DataFrame:
    """A line for each substrate, temperature and catalyst, with its yield."""
    substrates, catalysts = [f"S{i}" for i in range(1, 13)], ["Pd", "Ni", "Cu"]
    suited = dict(zip(product(substrates, catalysts), rng.normal(50, 15, 36), strict=True))
    warmth = {"Pd": -0.2, "Ni": 0.1, "Cu": 0.4}
    lines = [
        (substrate, degrees, catalyst, suited[substrate, catalyst] + warmth[catalyst] * (degrees - 60))
        for substrate, degrees, catalyst in product(substrates, range(20, 101, 20), catalysts)
    ]
    table = pd.DataFrame(lines, columns=["substrate", "temperature", "catalyst", "yield"])
    table["yield"] = (table["yield"] + rng.normal(0, 3, len(table))).clip(0, 100).round(1)
    return table


def plate(rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Aryl halides, each tried with 8 of the 18 conditions. The last three have not been tried."""
    rings = {"{}c1ccc({})cc1": 0, "{}c1cccc({})c1": 0, "{}c1ccc({})nc1": 1}
    substrates, lines = rng.permutation(list(product(rings, ["Cl", "Br"], GROUPS))).tolist(), []
    conditions = list(product(LIGANDS, BASES))
    for ring, halide, group in substrates[:-3]:
        for choice in np.sort(rng.choice(len(conditions), 8, replace=False)):
            ligand, base = conditions[choice]
            _, donation, bulk = LIGANDS[ligand]
            score = 1.2 * donation - 0.7 if halide == "Cl" else 0.3 - 0.6 * donation
            score += (0.9 * bulk if rings[ring] else -0.2 * bulk) - 0.9 * BASES[base] * GROUPS[group]
            percent = round(100 / (1 + np.exp(-score - rng.normal(0, 0.25))))
            lines.append((ring.format(halide, group), ligand, base, percent))
    return {
        "plate.csv": pd.DataFrame(lines, columns=["substrate", "ligand", "base", "yield"]),
        "ligands.csv": pd.DataFrame({"ligand": list(LIGANDS), "structure": [facts[0] for facts in LIGANDS.values()]}),
        "new-substrates.csv": pd.DataFrame({"substrate": [ring.format(*parts) for ring, *parts in substrates[-3:]]}),
    }


def first_results() -> pd.DataFrame:
    """Three disappointing reactions of the first new substrate."""
    lines = [("PPh3", "NaOtBu", 12), ("P(o-tol)3", "NaOtBu", 20), ("PCy3", "NaOtBu", 35)]
    table = pd.DataFrame(lines, columns=["ligand", "base", "yield"])
    table.insert(0, "substrate", "Brc1ccc(N(C)C)cc1")
    return table


def coffee_choices(rng: np.random.Generator, shoppers: range, tasks: int) -> pd.DataFrame:
    """A line for each pack on offer. A task shows three of the four brands. Each shopper has their own tastes."""
    lines = []
    for shopper in shoppers:
        worths = np.array(list(BRANDS.values())) + rng.normal(0, 1.2, len(BRANDS))
        organic_worth = rng.normal(0.5, 0.8)
        for task in range(1, tasks + 1):
            shown = np.sort(rng.choice(len(BRANDS), 3, replace=False))
            prices, organic = rng.choice([4, 5, 6, 7], 3), rng.random(3) < 0.5
            utilities = worths[shown] + PER_EURO * prices + organic_worth * organic + rng.gumbel(size=3)
            for pack, brand in enumerate(np.array(list(BRANDS))[shown]):
                chosen = int(pack == utilities.argmax())
                lines.append((shopper, task, brand, prices[pack], "yes" if organic[pack] else "no", chosen))
    return pd.DataFrame(lines, columns=["shopper", "task", "brand", "price", "organic", "chosen"])


def coffee() -> dict[str, pd.DataFrame]:
    """A choice experiment, a shelf for each of one brand's plans, and the answers of a new shopper."""
    rng = np.random.default_rng(1)
    shelf = pd.DataFrame({"brand": ["Alba", "Bruno", "Corso"], "price": 5, "organic": "no"})
    plans = {f"at {price}": shelf.assign(price=[price, 5, 5]) for price in (4, 5, 6, 7)}
    plans["organic at 6"] = shelf.assign(price=[6, 5, 5], organic=["yes", "no", "no"])
    shelves = pd.concat(plans, names=["task"]).reset_index("task")
    return {
        "coffee.csv": coffee_choices(rng, range(1, 151), tasks=8),
        "coffee-shelves.csv": shelves.assign(shopper=151)[["shopper", *shelves]],
        "coffee-answers.csv": coffee_choices(rng, range(151, 152), tasks=8),
    }


def fixtures() -> pd.DataFrame:
    """Matches that nobody has planned, for the model of `football`."""
    matches = [("Spain", "Brazil", "TRUE"), ("Brazil", "Spain", "FALSE"), ("Scotland", "England", "FALSE")]
    return pd.DataFrame(matches, columns=["home_team", "away_team", "neutral"])


def tables() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    return {
        "drinks.csv": customers(rng, 1, 200),
        "new-customers.csv": customers(rng, 201, 4).drop(columns=DRINKS),
        "reactions.csv": reactions(rng),
        **plate(rng),
        "first-results.csv": first_results(),
        **coffee(),
        "fixtures.csv": fixtures(),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(__file__).with_name(name), index=False, lineterminator="\n")
