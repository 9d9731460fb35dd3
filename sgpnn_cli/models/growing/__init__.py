"""The one tree grower, for sgpnn-plus and the baselines. Prediction does not need it."""
