"""Random numbers that follow from a row's content and not from its position, so that one more row changes little."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / φ: its multiples are spread evenly


def hashed(keys: np.ndarray, salt: np.ndarray | int) -> np.ndarray:
    """New random 64-bit keys from `keys` and a `salt`, which broadcast. It is the output function of SplitMix64."""
    mixed = keys + np.array(salt, np.uint64, ndmin=1) * _GOLDEN_RATIO
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def seed_for(seed: int, *purpose: object) -> int:
    """A seed of its own for each purpose, so that no draw depends on how many were made before it."""
    return int(hashed(np.array([seed], np.uint64), zlib.crc32(repr(purpose).encode()))[0])


@dataclass(frozen=True)
class RowKeys:
    """For each row: a random key of the `row` itself, and its group's `turn` in being held out."""

    row: np.ndarray
    turn: np.ndarray  # groups with a lower number are held out earlier

    def take(self, rows: np.ndarray) -> "RowKeys":
        return RowKeys(self.row[rows], self.turn[rows])

    def positions(self) -> np.ndarray:
        """For each row, a number from 0 to 1. The groups are spread evenly over that range, in their turn."""
        turns, place = np.unique(self.turn, return_inverse=True)
        return (place + 0.5) / len(turns)


def row_keys(fingerprints: np.ndarray, groups: np.ndarray, priority: np.ndarray, seed: int) -> RowKeys:
    """The keys of rows with these hashes of their features. Equal rows are told apart by their order.

    Groups that have a row of high `priority` are held out first.
    """
    equal_rows_before = pd.Series(fingerprints).groupby(fingerprints).cumcount().to_numpy()
    keys = hashed(hashed(fingerprints, seed), equal_rows_before)

    by_group = pd.DataFrame({"key": keys, "lateness": -priority}).groupby(groups).min()
    group_keys = hashed(by_group["key"].to_numpy(), 1)  # hashed again, since the least key of a large group is small
    turns = np.argsort(np.lexsort((group_keys, by_group["lateness"])))  # each group's place in that order
    return RowKeys(keys, turns[groups])
