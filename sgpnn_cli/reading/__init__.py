"""From typed columns to a `Dataset`, and to new rows for a model.

`roles` gives each column its part, `features/` fits a `Recipe`, and that makes `Rows`, whose answers `labels/` reads.
`read` does all this for training, and lets `checks/` look at the result. `new_rows` applies a model's recipe.
"""
