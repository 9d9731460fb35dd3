"""From typed columns to a `Dataset`, and to new rows for a model.

`roles` gives each column its part. `labels/` and `features/` read the columns, and `checks/` looks at the result.
`read` does this for training and keeps a `Recipe`, by which `new_rows` repeats it.
"""
