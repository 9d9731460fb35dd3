"""Columns as features of rows, of labels and of lines.

`Join`, `Molecules` and `LineFeature` are fitted steps: a model stores them, and their `transform` serves both training
and prediction.
"""
