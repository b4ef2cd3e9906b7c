"""Recognising the fitted rows, so that each is judged by networks that never saw it."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from gendist.law.blocks import NO_FOLD


@dataclass(frozen=True, eq=False)
class Membership:
    """The fitted rows' folds, in the order of their fingerprints `keys`.

    A fingerprint would let anyone test a guess at a row, so a saved fit keeps only a `digest` of them all. It
    recognises the whole table, in any order, but not a part of it.
    """

    digest: str
    folds: np.ndarray
    keys: np.ndarray | None = field(default=None, metadata={"saved": False})

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, folds: np.ndarray) -> "Membership":
        """From the fitted rows."""
        keys = _fingerprints(x, y)
        order = np.argsort(keys, kind="stable")
        return cls(_digest(keys[order]), folds[order], keys[order])

    def folds_of(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each row's fold, or `NO_FOLD` for a new row.

        New rows of discrete data often equal fitted ones, so rows count as fitted only if they come in as many copies.
        """
        keys = _fingerprints(x, y)
        order = np.argsort(keys, kind="stable")
        keys, folds = keys[order], np.full(len(x), NO_FOLD)
        known = self.keys
        if known is None:
            if _digest(keys) != self.digest:
                return folds
            known = keys
        first, own_first = np.searchsorted(known, keys), np.searchsorted(keys, keys)
        fitted = np.searchsorted(known, keys, "right") - first == np.searchsorted(keys, keys, "right") - own_first
        folds[order[fitted]] = self.folds[(first + np.arange(len(keys)) - own_first)[fitted]]
        return folds


def _fingerprints(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    keys = np.zeros(len(x), np.uint64)
    for column in (*x.T, *y.T):
        keys = (keys ^ (column + np.float64(0)).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def _digest(keys: np.ndarray) -> str:
    return hashlib.sha256(keys.tobytes()).hexdigest()
