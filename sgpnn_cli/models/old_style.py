"""Methods that still write `_fit(X, Y)` and `_costs`. This goes once all have a `State`."""

import pickle
from copy import copy
from dataclasses import dataclass

import numpy as np

from sgpnn_cli.models.contract import Forecast, Inputs, State
from sgpnn_cli.models.features import positions


@dataclass
class Old(State):
    blob: np.ndarray

    @property
    def estimator(self):
        return pickle.loads(self.blob.tobytes())

    def forecast(self, inputs, wanted):
        result = Forecast(self.estimator._costs(inputs.X))
        if "confidence" in wanted and hasattr(self.estimator, "ensemble_"):
            result.confidence = self.estimator.expected_tau(inputs)
        return result


class OldStyle:
    def _adopt(self, fitted):
        from sgpnn_cli.models.old_encoding import FeatureEncoder

        self.sizes_, self.levels_, self.widths_ = fitted.sizes, fitted.levels, fitted.widths
        old = self.encoder_ = FeatureEncoder()
        old.n_numbers_, old.gaps_, old.width_ = fitted.encoder.n_numbers, fitted.encoder.gaps, fitted.encoder.width
        old.numbers_, old.categorical_ = positions(fitted.schema)
        old.categories_ = [own.categories for own in fitted.schema.categorical]

    def _as_state(self):
        twin = copy(self)
        for name in ("fitted_", "feature_names_in_"):
            vars(twin).pop(name, None)
        return Old(np.frombuffer(pickle.dumps(twin), np.uint8)) if self.learnt_ else None

    def _fit_old(self, fitted, data):
        self._adopt(fitted)
        self.learnt_ = data is not None
        if self.learnt_:
            self._fit(data.X, data.ranks)
        return self._as_state()

    def _encode(self, X):
        return X.X if isinstance(X, Inputs) else self.fitted_.inputs(X).X
