"""From a dataset to a model, and from a model to a table: splits, held-out scores, `train` and `predict`."""
