"""The numbers beside the ranks that a stored model gives for its first subgroup, which has three labels."""

import pandas as pd


def figures(model, X):
    part = model.parts[0]
    found = part.predict(X, part.state.offers)
    columns = {}
    if found.pairwise is not None:
        columns |= {f"pairwise {i} {j}": found.pairwise[:, i, j] for i, j in ((0, 1), (0, 2), (1, 2))}
    for name, width in (("confidence", 1), ("first", 3), ("scores", 3)):
        if (values := getattr(found, name)) is not None:
            columns |= {f"{name} {i}": values.reshape(len(X), -1)[:, i] for i in range(width)}
    return pd.DataFrame(columns)
