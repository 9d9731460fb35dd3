"""How each dataset of the catalogue is made from its files."""

import numpy as np
import pandas as pd

from sgpnn_cli.datasets import aslib
from sgpnn_cli.datasets.downloads import Remote
from sgpnn_cli.datasets.unification import unify
from sgpnn_cli.files import shipped
from sgpnn_cli.rankings.forms import canonical, from_orderings
from sgpnn_cli.reading.dataset import Dataset, Subgroup
from sgpnn_cli.reading.options import parse_options
from sgpnn_cli.reading.read import read_dataset

_GITHUB = "https://raw.githubusercontent.com"
_AUTHORS = f"{_GITHUB}/ayman-elgharabawy/PNN/9bb78d38c4023db72bf6dd2ac115d1455e01a74f/Data"
_GERMAN = Remote("german", f"{_AUTHORS}/LRData")
_SONGS = Remote("emotions", f"{_AUTHORS}/SGPNData")
_POLITICAL = Remote("political", f"{_GITHUB}/Advueu963/MORE-PLR/1b9c03713ee7d36c773e704d3b7cfeb6f9b0eca4/data")
_CHOICES = Remote("choice", f"{_GITHUB}/arteagac/xlogit/c3d6d44b4df679f8757b7076f3058fc3f840ab90/examples/data")
_RESTAURANTS = Remote("restaurants", f"{_GITHUB}/afzm4/cs3001_final_project/a53cc49ac17993d7ca3d0a9c15d4888092626acb")
_SUSHI = Remote("sushi", "https://www.kamishima.net/asset/sushi3-2016.zip", "sushi3-2016")
_REACTIONS = Remote("reactions", f"{_GITHUB}/doyle-lab-ucla/ochem-data/e739f4d4d2002218fd225de5e8b2e6c235cabd6b/deebo")
_FOOTBALL = Remote(
    "matches", f"{_GITHUB}/martj42/international_results/65d212aac5deec5157071dcf6e9b05fce0223c84/results.csv"
)
_ASLIB = f"{_GITHUB}/coseal/aslib_data/551b22beef8df17de59286b4822ef720e0aa4d6f"

# The data options of each plate. Its id is the substrate, which so stays on one side of every split.
PLATES: dict[str, dict[str, str]] = {
    "deoxyf": {
        "long_key": "substrate_smiles",
        "long_label": "base_name,fluoride_name",
        "scores": "yield",
        "smiles": "*_smiles",
        "id": "substrate_name",
    },
    "aryl-scope-ligand": {
        "long_key": "electrophile_smiles,nucleophile_smiles",
        "long_label": "ligand_name",
        "scores": "yield",
        "smiles": "electrophile_smiles,nucleophile_smiles,ligand_smiles",
        "id": "electrophile_id",
        "ignore": "electrophile_name,nucleophile_name,nucleophile_id,product_smiles",
    },
    "cn-processed": {
        "long_key": "substrate_smiles,additive_smiles",
        "long_label": "ligand_name,base_name",
        "scores": "yield",
        "smiles": "substrate_smiles,additive_smiles,ligand_smiles,base_smiles",
        "id": "substrate_id",
        "ignore": "additive_id,product_smiles",
    },
    "maldi-amine": {
        "long_key": "substrate_smiles",
        "long_label": "condition",
        "scores": "EIC*",
        "smiles": "substrate_smiles",
        "aggregate": "mean",
        "ignore": "substrate_id,Normalized*",
    },
}
# The data options of each choice study. The tariffs of `electricity` have no names.
CHOICE_STUDIES: dict[str, dict[str, str]] = {
    "yogurt": {"long_key": "chid", "long_label": "alt", "scores": "choice", "line_features": "price,feat", "id": "id"},
    "electricity": {
        "long_key": "chid",
        "scores": "choice",
        "line_features": "pf,cl,loc,wk,tod,seas",
        "id": "id",
    },
}
_POSITIVE = ("amazed-surprised", "happy-pleased", "relaxing-calm", "quiet-still")
_NEGATIVE = ("sad-lonely", "angry-aggressive")
_NO_ANSWER = 977  # in the political survey
SUSHI_ITEMS = ("ebi", "anago", "maguro", "ika", "uni", "ikura", "tamago", "toro", "tekka-maki", "kappa-maki")
_SUSHI_FEATURES = (
    *("gender", "age_band", "seconds"),
    *(f"{time}_{place}" for time in ("childhood", "current") for place in ("prefecture", "region", "west")),
    "moved",
)


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{i + 1}" for i in range(count))


def benchmark(name: str, folder: str = "benchmarks") -> Dataset:
    table = pd.read_csv(shipped(f"data/{folder}/{name.removeprefix('plr-')}.csv.xz"), dtype=float)
    ranks = table.filter(regex="^L")
    return Dataset(name, table.filter(regex="^A"), canonical(ranks.to_numpy()), (Subgroup("ranking", tuple(ranks)),))


def scenario(name: str) -> Dataset:
    folder = name.removeprefix("aslib-")
    return aslib.scenario(name, *Remote(f"aslib/{folder}", f"{_ASLIB}/{folder}").files(*aslib.FILES))


def plate(name: str) -> Dataset:
    """The files write an unspecified group as `[R]`, for which SMILES has `*`."""
    lines = pd.read_csv(*_REACTIONS.files(f"{name}.csv")).replace(r"\[R\]", "*", regex=True)
    return read_dataset(lines.loc[:, ~lines.columns.str.startswith("Unnamed")], parse_options(PLATES[name]), name)


def choice_study(name: str) -> Dataset:
    [path] = _CHOICES.files(f"{name}_long.csv")
    return read_dataset(path, parse_options(CHOICE_STUDIES[name]), name)


def football(name: str) -> Dataset:
    [path] = _FOOTBALL.files("international-results.csv")
    options = {"shown": "home_team,away_team", "scores": "home_score,away_score", "features": "neutral", "time": "date"}
    return read_dataset(path, parse_options(options), name)


def political(name: str) -> Dataset:
    """German voters' answers, and the places that they give to six parties, with ties."""
    table = pd.read_csv(*_POLITICAL.files("PLR-REAL-Political.csv")).drop(columns="caseid")
    places = table.filter(regex="^Pos. of ")
    parties = tuple(column.removeprefix("Pos. of ").removesuffix(" in Ranking") for column in places)
    answers = table.drop(columns=places.columns)
    X = _typed(answers.mask(answers == _NO_ANSWER))
    return Dataset(name, X, canonical(places.to_numpy(float)), (Subgroup("ranking", parties),))


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as floats, and text as categories."""
    return table.astype({name: float if dtype.kind in "if" else "category" for name, dtype in table.dtypes.items()})


def _ordinal(name: str, X: pd.DataFrame, levels: np.ndarray) -> Dataset:
    return Dataset(
        name, X, levels[:, None].astype(float), (Subgroup("level", ("level",), _numbered("", levels.max())),)
    )


def ordinal(name: str) -> Dataset:
    table = pd.read_csv(shipped(f"data/ordinal/{name}.csv.xz"))
    return _ordinal(name, table.drop(columns="level").astype(float), table["level"].to_numpy())


def toy(name: str) -> Dataset:
    """Generated: five levels of the noisy saddle 10(x₁ − ½)(x₂ − ½) on the unit square."""
    rng = np.random.RandomState(0)  # the one NumPy stream that is promised never to change
    points = rng.uniform(size=(300, 2))
    latent = 10 * (points - 0.5).prod(axis=1) + rng.normal(scale=0.125, size=len(points))
    return _ordinal(name, pd.DataFrame(points, columns=["x1", "x2"]), np.digitize(latent, [-1, -0.1, 0.25, 1]) + 1)


def song_table() -> pd.DataFrame:
    """All 593 songs: their features, and 1 or 0 for each feeling."""
    return pd.read_csv(shipped("data/emotions.csv.xz"), dtype=float)


def emotions(name: str) -> Dataset:
    """The songs' relation follows the rule that fits 378 of the authors' 391 songs."""
    table = song_table()
    has_no_negative = table[list(_NEGATIVE)].sum(axis=1) == 0
    relation = np.select([has_no_negative, table["amazed-surprised"] == 1], [2.0, 1.0], 3.0)
    return _songs(name, table.drop(columns=[*_POSITIVE, *_NEGATIVE]), table, relation)


def authors_emotions(name: str) -> Dataset:
    """The 391 songs that the paper used, with the authors' own relation."""
    table = pd.read_csv(*_SONGS.files("Emotions.csv"), dtype=float)
    feelings = table.filter(regex=r"^Sub\d_").rename(columns=lambda column: column.partition("_")[2])
    return _songs(name, table.filter(regex="^Attribute"), feelings, table["Rel_1"].to_numpy())


def _songs(name: str, X: pd.DataFrame, feelings: pd.DataFrame, relation: np.ndarray) -> Dataset:
    """Present feelings rank first. The relation of positive to negative ones is an ordinal target between them."""
    positive, negative = (canonical(-feelings[list(names)].to_numpy()) for names in (_POSITIVE, _NEGATIVE))
    subgroups = (
        Subgroup("positive", _POSITIVE),
        Subgroup("relation", ("relation",), ("positive", "neither", "negative")),
        Subgroup("negative", _NEGATIVE),
    )
    return Dataset(name, X, np.column_stack([positive, relation, negative]), subgroups)


def german(name: str) -> Dataset:
    """The 2009 features, with both years' results. The files hold orderings, not ranks."""
    years = ("2005", "2009")
    tables = [np.loadtxt(path, delimiter=",") for path in _GERMAN.files(*(f"german{year}.csv" for year in years))]
    features = tables[1][:, :-5]
    return Dataset(
        name,
        pd.DataFrame(features, columns=_numbered("A", features.shape[1])),
        np.hstack([from_orderings(table[:, -5:]) for table in tables]),
        tuple(Subgroup(year, _numbered("L", 5)) for year in years),
    )


def restaurants(name: str, places: int) -> Dataset:
    """One row for each user who rated any of the most-rated restaurants."""
    rated, profiles = _RESTAURANTS.files("rating_final.csv", "userprofile.csv")
    ratings = pd.read_csv(rated)
    users = pd.read_csv(profiles, index_col="userID", na_values="?", dtype={"smoker": str})
    chosen = ratings.groupby("placeID").size().sort_values(ascending=False, kind="stable").index[:places]
    wide = ratings[ratings["placeID"].isin(chosen)].pivot(index="userID", columns="placeID")
    aspects = ("food", "service")
    scores = [wide[f"{aspect}_rating"][chosen].to_numpy(float) for aspect in aspects]
    return Dataset(
        name,
        _typed(users.loc[wide.index]).reset_index(drop=True),
        np.hstack([canonical(-block) for block in scores]),
        tuple(Subgroup(aspect, tuple(map(str, chosen))) for aspect in aspects),
        np.hstack(scores),
    )


def sushi(name: str) -> Dataset:
    """The ten-item rankings, unified: respondents with equal features share a row."""
    order, people = _SUSHI.files("sushi3a.5000.10.order", "sushi3.udata")
    ranks = from_orderings(np.loadtxt(order, skiprows=1, usecols=range(2, 12)))
    X = pd.DataFrame(np.loadtxt(people, dtype=int)[:, 1:], columns=_SUSHI_FEATURES)
    if len(X) != len(ranks):
        raise ValueError(f"{len(X)} respondents, but {len(ranks)} rankings")
    places = [column for column in X if column.endswith(("prefecture", "region"))]
    X = X.astype({column: str if column in places else float for column in X}).astype(dict.fromkeys(places, "category"))
    return unify(Dataset(name, X, ranks, (Subgroup("ranking", SUSHI_ITEMS),)))
