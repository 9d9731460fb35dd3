"""What history gains must not depend on the order of an id's training rows."""

import numpy as np
import pandas as pd
import pytest

from sgpnn_cli import read, train


def purchases(seed, people, tasks):
    """Generated choices among three brands, by people who each have a strong taste of their own."""
    rng = np.random.default_rng(seed)
    price = rng.integers(2, 7, (people, tasks, 3))
    utilities = 1.2 * rng.normal(size=(people, 1, 3)) - 0.7 * price + rng.gumbel(size=price.shape)
    lines = pd.MultiIndex.from_product([range(people), range(tasks), list("abc")], names=["who", "task", "brand"])
    chosen = utilities == utilities.max(axis=2, keepdims=True)
    return pd.DataFrame({"price": price.ravel(), "chosen": chosen.ravel().astype(int)}, lines).reset_index()


@pytest.mark.parametrize("method", ["plackett-luce", "sgpnn-plus"])
def test_history_helps_where_train_has_sorted_the_rows_by_their_answers(method):
    options = {"long_key": "who,task", "long_label": "brand", "id": "who", "line_features": "price"}
    model = train(read(purchases(0, 60, 6), scores="chosen", **options), method)
    new = purchases(1, 200, 8)
    known, asked = new[new["task"] < 6], new[new["task"] >= 6]

    def log_likelihood(history):
        chances = model.predict(asked, long=True, history=history)["chance"]
        return np.log(chances[asked["chosen"].to_numpy() == 1]).mean()

    assert log_likelihood(known) > log_likelihood(()) + 0.08
