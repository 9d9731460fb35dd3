"""sgpnn-plus as the commands use it: without importing scikit-learn."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from sgpnn_cli.errors import InputError
from sgpnn_cli.models.choice.fitting import fit_choices
from sgpnn_cli.models.contract import Forecast, State, Training
from sgpnn_cli.models.core import Core
from sgpnn_cli.models.parameters import Count, Seed, with_parameters
from sgpnn_cli.models.plus.fitting import fit_blend
from sgpnn_cli.models.plus.state import Blend

MAX_TIE_LABELS = 100


@with_parameters
class PlusCore(Core):
    """All of `SGPNNPlus`, which explains the parameters, but its scikit-learn base class."""

    state = Blend
    most_one_hot = 64
    uses_weights = True
    uses_scores = True
    reads_lines = True
    learns_history = True
    weighs_recent = True

    subgroups: Sequence[Count] | None = None
    fast: bool = False
    n_jobs: Count | Literal[-1] | None = 1
    random_state: Seed = None
    target: Literal["ranks", "scores"] = "ranks"
    ties: bool = False
    share: bool = True

    def check_shape(self, rows: int, labels: int) -> None:
        if self.ties and labels > MAX_TIE_LABELS:
            raise InputError(f"With ties, sgpnn-plus takes up to {MAX_TIE_LABELS} labels, not {labels:,}.")

    def _fit_with_forecast(self, data: Training) -> tuple[State, Forecast]:
        offer, rng = data.offer, self._rng()
        fit_rows = partial(fit_blend, data, rng, fast=self.fast, share=self.share, n_jobs=self.n_jobs)
        # The blend reads only the row features of a table, and calibrates on its rankings.
        suits_blend = offer.values is None and offer.suits_table and (data.line_ranks > 1).any()
        if suits_blend and offer.places is None:
            return fit_rows(ties=self.ties)
        has_more_to_read = len(data.origins) or data.code_levels or len(data.widths) > 1
        blend, held_out = fit_rows() if suits_blend and has_more_to_read else (None, Forecast())
        return fit_choices(data, rng, self.ties, blend, held_out)
