"""A rough regression that takes milliseconds, for decisions that must come before any network is trained."""

from functools import cached_property

import numpy as np

from gendist.design import Layout
from gendist.ridge import Ridge

_ROWS, _COLUMNS, _FEATURES = 1500, 60, 64


class Pilot:
    """Ridge regression on the covariates, their squares and random smooth features, for some of the rows."""

    def __init__(self, x: np.ndarray, layout: Layout, candidates: np.ndarray) -> None:
        self._rng = np.random.default_rng(0)
        self.rows = self._rng.permutation(candidates)[:_ROWS]
        self._x = x[self.rows, : min(layout.numeric + layout.dummies, _COLUMNS)]

    def spread(self, y: np.ndarray) -> float:
        """The root mean square of the leave-one-out residuals of y, which holds a value for each of `rows`."""
        return float(np.sqrt(np.mean(self._ridge.fit(y[:, None]).residuals ** 2)))

    @cached_property
    def _ridge(self) -> Ridge:
        x, width = self._x, self._x.shape[1]
        mixed = x @ self._rng.normal(size=(width, _FEATURES)) * 1.5 / np.sqrt(max(width, 1))
        return Ridge(np.c_[x, 0.3 * x**2, 0.3 * np.tanh(mixed + self._rng.normal(size=_FEATURES))])
