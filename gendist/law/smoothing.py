"""A density for a law that is known only through its draws."""

from dataclasses import dataclass

import numpy as np

from gendist.numerics import LOG_ROOT_2PI

BANDWIDTHS = np.geomspace(0.03, 1, 13)
_WHITENED = 64  # With more responses than this, they are only rescaled.
_BROAD = 16  # One part in so many is the normal law of all the draws, which thickens the tails.
_FLOOR = 1e-6  # A variance that gives a flat law some thickness.


@dataclass(frozen=True, eq=False)
class Smoothed:
    """One row's normal kernel estimate, in coordinates where its draws are white.

    The draws are drawn in so that smoothing keeps their covariance. A bandwidth of 1 thus leaves a normal law.
    """

    mean: np.ndarray
    axes: np.ndarray | None
    sds: np.ndarray
    centres: np.ndarray
    bandwidth: float

    @classmethod
    def of(cls, draws: np.ndarray, bandwidth: float) -> "Smoothed":
        """From draws [size, d]."""
        mean, axes = draws.mean(axis=0, dtype=np.float64), None
        centred = draws - mean
        if draws.shape[1] <= _WHITENED:  # The symmetric root below does not jump when two variances cross.
            power, axes = np.linalg.eigh(centred.T @ centred / len(draws))
        else:
            power = centred.var(axis=0)
        sds = np.sqrt(np.abs(power) + _FLOOR)
        return cls(mean, axes, sds, np.sqrt(1 - bandwidth**2) * _scaled(centred, axes, 1 / sds), bandwidth)

    def log_prob(self, t: np.ndarray) -> np.ndarray:
        """The log density [m] at points [m, d]."""
        points, centres = _scaled(t - self.mean, self.axes, 1 / self.sds), self.centres / self.bandwidth
        points /= self.bandwidth
        logits = points @ centres.T - 0.5 * np.sum(centres**2, axis=1)
        top = logits.max(axis=1)
        kernels = np.exp(np.maximum(logits - top[:, None], -60), dtype=np.float32).mean(axis=1)
        squares = 0.5 * np.sum(points**2, axis=1)
        narrow = top + np.log(kernels * (_BROAD - 1)) - squares - len(self.sds) * np.log(self.bandwidth)
        volume = np.log(_BROAD) + np.sum(np.log(self.sds) + LOG_ROOT_2PI)
        return np.logaddexp(narrow, -squares * self.bandwidth**2) - volume

    def draw(self, noise: np.ndarray) -> np.ndarray:
        """Points [m, d] of the estimate itself, from standard normal noise [m, d]. The kernels take turns."""
        turns = np.arange(len(noise))
        white = self.centres[(turns - turns // _BROAD) % len(self.centres)] + self.bandwidth * noise
        white[_BROAD - 1 :: _BROAD] = noise[_BROAD - 1 :: _BROAD]
        return self.mean + _scaled(white, self.axes, self.sds)


def _scaled(points: np.ndarray, axes: np.ndarray | None, factors: np.ndarray) -> np.ndarray:
    return points * factors if axes is None else points @ ((axes * factors) @ axes.T)
