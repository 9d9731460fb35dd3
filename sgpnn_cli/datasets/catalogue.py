"""The datasets that have a name. A new one is an entry here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sgpnn_cli.datasets import loaders
from sgpnn_cli.datasets.conjoint import Conjoint, Data, conjoin
from sgpnn_cli.errors import DataUnavailable, InputError, suggest


@dataclass(frozen=True)
class Entry:
    """`origin` names the data that several entries are cut from, since those are not independent.

    `published` data is split as its literature splits it, with equal rows free to fall into different folds.
    `terms` are shown with the data: its licence, what to cite, or a caution.
    """

    family: str
    load: Callable[[str], Data]
    ships: bool = True
    origin: str | None = None
    terms: str = ""
    published: bool = True


def _product(name: str) -> Data:
    return conjoin(name, [load(source) for source in name.split("-")])


_SEMI_SYNTHETIC = (
    *("authorship", "bodyfat", "calhousing", "cpu", "elevators", "fried", "glass", "housing"),
    *("iris", "pendigits", "segment", "stock", "vehicle", "vowel", "wine", "wisconsin"),
)
_BIOLOGICAL = ("cold", "diau", "dtt", "heat", "spo")
_WITH_TIES = (
    *("authorship", "blocks", "breast", "ecoli", "glass", "iris"),
    *("libras", "segment", "vehicle", "vowel", "wine", "yeast"),
)
_SCENARIOS = (
    *("ASP-POTASSCO", "BNSL-2016", "CPMP-2015", "GLUHACK-2018", "IPC2018", "MAXSAT-PMS-2016", "MAXSAT12-PMS"),
    *("MIP-2016", "QBF-2011", "QBF-2016", "SAT11-HAND", "SAT11-RAND", "SAT12-INDU", "SAT18-EXP"),
)
_FURTHER_SCENARIOS = (  # no method was tuned on these
    *("CSP-2010", "MAXSAT-WPMS-2016", "MAXSAT15-PMS-INDU", "MAXSAT19-UCMS"),
    *("QBF-2014", "SAT11-INDU", "SAT12-HAND", "SAT15-INDU"),
)
_TIES_NOTE = (
    "This set is nearly classification: most rows are one winner above a tie of all others. Published sets of the "
    "same name differ, so their figures cannot be compared. plr-political has real ties."
)
_POLITICAL_TERMS = (
    'Cite: S. Thies, J. C. Alfaro and V. Bengs, "MORE-PLR: Multi-Output Regression Employed for Partial Label '
    'Ranking", Discovery Science 2024.'
)
_CHOICE_TERMS = "The file is from the examples of xlogit (arteagac/xlogit), which is under the GPL, version 3."
_FOOTBALL_TERMS = "The results are from martj42/international_results, which is in the public domain (CC0)."
_ASLIB_TERMS = (
    "ASlib's scenarios are under the GPL, version 3. Cite: B. Bischl et al., "
    '"ASlib: A Benchmark Library for Algorithm Selection", Artificial Intelligence 237, 2016.'
)
_PLATE_TERMS = "The reaction data is under CC BY 4.0. Credit the Doyle lab's collection, doyle-lab-ucla/ochem-data."
_SUSHI_TERMS = (
    "The sushi data may be used for research, but not redistributed. Cite: T. Kamishima, "
    '"Nantonac Collaborative Filtering: Recommendation Based on Order Responses", KDD 2003.'
)

CATALOGUE = {
    **{
        f"restaurants-{places}": Entry(
            "paper", partial(loaders.restaurants, places=places), ships=False, origin="restaurants"
        )
        for places in (5, 10, 20)
    },
    "german": Entry("paper", loaders.german, ships=False),
    "emotions": Entry("paper", loaders.emotions),
    "emotions-391": Entry("paper", loaders.authors_emotions, ships=False, origin="emotions"),
    "sushi": Entry("paper", loaders.sushi, ships=False, terms=_SUSHI_TERMS),
    **dict.fromkeys(("iris-wine", "iris-stock", "wine-stock", "iris-wine-stock"), Entry("conjoint", _product)),
    **dict.fromkeys(_SEMI_SYNTHETIC, Entry("semi-synthetic", loaders.benchmark)),
    **dict.fromkeys(_BIOLOGICAL, Entry("biological", loaders.benchmark, origin="yeast-genes")),
    **{
        f"plr-{name}": Entry("ties", partial(loaders.benchmark, folder="ties"), origin=name, terms=_TIES_NOTE)
        for name in _WITH_TIES
    },
    "plr-political": Entry("real-ties", loaders.political, ships=False, terms=_POLITICAL_TERMS),
    **{f"aslib-{name}": Entry("aslib", loaders.scenario, ships=False, terms=_ASLIB_TERMS) for name in _SCENARIOS},
    **{
        f"aslib-{name}": Entry("aslib-further", loaders.scenario, ships=False, terms=_ASLIB_TERMS)
        for name in _FURTHER_SCENARIOS
    },
    **dict.fromkeys(
        loaders.PLATES, Entry("reactions", loaders.plate, ships=False, terms=_PLATE_TERMS, published=False)
    ),
    **dict.fromkeys(
        loaders.CHOICE_STUDIES,
        Entry("choices", loaders.choice_study, ships=False, terms=_CHOICE_TERMS, published=False),
    ),
    "football": Entry("matches", loaders.football, ships=False, terms=_FOOTBALL_TERMS, published=False),
    **dict.fromkeys(("era", "esl", "lev", "swd", "balance-scale"), Entry("ordinal", loaders.ordinal)),
    "toy": Entry("ordinal", loaders.toy, terms="The toy data is generated."),
}


def entry(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(f"There is no dataset '{name}' in the catalogue. {suggest(name, CATALOGUE)}")
    return CATALOGUE[name]


def load(name: str) -> Data:
    """A dataset of the catalogue. Raises `DataUnavailable` if its files cannot be had."""
    known = entry(name)
    try:
        data = known.load(name)
    except InputError as error:  # such as an extra that is not installed
        raise DataUnavailable(f"'{name}' cannot be read. {error}") from None
    except (ValueError, KeyError, IndexError) as error:
        raise DataUnavailable(f"The files of '{name}' do not have the published layout: {error}") from None
    return data if isinstance(data, Conjoint) else replace(data, published=known.published)
