"""What all estimators of format 1 shared. A method's own attributes are migrated by `baselines` or `plus`."""

from importlib import import_module
from typing import Any

import numpy as np

from sgpnn_cli.models.encoding import Encoder
from sgpnn_cli.models.fitted import Fitted
from sgpnn_cli.models.region import Region
from sgpnn_cli.models.saving import Archive
from sgpnn_cli.models.scaling import Scale
from sgpnn_cli.models.schema import Schema
from sgpnn_cli.tables.field import Field

_FAR = 10.0  # deviations from the mean; the format kept nothing else about where the training rows lay


def plain(value: Any, archive: Archive) -> Any:
    """A part of the manifest as plain data. An object becomes a dict, with the path of its class under `class`."""
    if isinstance(value, list):
        return [plain(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return archive.array(f"{value['array']}.npy")
    if "scalar" in value:
        return archive.array(f"{value['scalar']}.npy")[()]
    if "tuple" in value:
        return tuple(plain(value["tuple"], archive))
    attributes = {key: plain(item, archive) for key, item in value["dict"].items()}
    return {"class": value["class"], **attributes} if "class" in value else attributes


def migrate(method: str, old: dict[str, Any]) -> Fitted:
    """An estimator from its attributes."""
    encoder = old["encoder_"]
    categories = dict(zip(encoder["categorical_"], encoder["categories_"], strict=True))
    fields = [
        Field(name, "category", categories=categories[i]) if i in categories else Field(name)
        for i, name in enumerate(encoder["names_"])
    ]
    mean, factor = encoder["mean_"], encoder["factor_"]
    scale, region = Scale(mean, mean, factor, None), None
    if "scale_" in old:  # sgpnn-plus scaled the standardised numbers again
        deviation = np.divide(1, factor, out=np.zeros_like(factor), where=factor > 0)
        scale = Scale(mean, mean + old["scale_"]["centre"] * deviation, factor * old["scale_"]["factor"], 3.0)
        low, high = (scale.apply(mean + sign * _FAR * deviation) for sign in (-1, 1))
        region = Region(low, high, np.zeros(len(fields), bool))
    migration = import_module(f"{__package__}.{'plus' if method == 'sgpnn-plus' else 'baselines'}")
    levels = list(map(len, encoder["categories_"]))
    return Fitted(
        schema=Schema(fields),
        encoder=Encoder(encoder["standardise"], scale, encoder["gaps_"], levels, [True] * len(levels)),
        region=region,
        sizes=old["sizes_"],
        levels=old["levels_"],
        native_ordinal=old["widths_"] == old["sizes_"],
        ties=False,
        unranked=np.empty(0, int),
        state=migration.migrate(method, old) if old["learnt_"] else None,
    )
