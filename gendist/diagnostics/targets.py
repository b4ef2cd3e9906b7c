"""`of=`: a feature of each row's law, and how far an observed response says that it is off."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from gendist.law.conditional import Law
from gendist.law.margin import Margin
from gendist.results.query import Base, probabilities
from gendist.support import Curve, Steps

Of = str | float | Callable[[np.ndarray], np.ndarray]
Reading = tuple[np.ndarray, np.ndarray]
_DRAWS = 1024  # Even draws behind a function of the draws.


@dataclass(frozen=True, eq=False)
class Target:
    """`read(law, x, y)` gives [rows, names, 2]: each value, and its influence function at y.

    The influence function has mean zero where the law is right, and otherwise the true value less the fitted one, to
    first order. `bounds` [2, names] are the least and greatest possible values, and `draws` sizes blocks of rows.
    """

    names: list[str]
    read: Callable[[Law, np.ndarray, np.ndarray], np.ndarray]
    bounds: np.ndarray
    draws: int = 128

    def values(self, law: Law, x: np.ndarray) -> np.ndarray:
        """The values alone [rows, names], for rows that have no response: any possible one stands in."""
        return self.read(law, x, np.stack([scale.decode(np.zeros(len(x))) for scale in law.scales], axis=1))[..., 0]


def target_of(fit: Base, of: Of, *, smooth: bool = True) -> Target:
    """The mean of a response with labels is each class's probability. `smooth` is for quantiles of whole values."""
    if callable(of):
        return _expectation(fit, of)
    if isinstance(of, numbers.Real):
        level = float(probabilities(of, "of")[0])
        return _marginal(fit, fit._numeric("quantile effects"), lambda margin, y: _quantile(margin, y, level, smooth))
    if not isinstance(of, str) or of not in ("mean", "median", "std"):
        raise ValueError(f"`of` must be 'mean', 'std', a quantile level or a function of the draws, not {of!r}.")
    if of == "median":
        return target_of(fit, 0.5, smooth=smooth)
    if of == "std":
        return _marginal(fit, fit._numeric("standard deviation"), _std, (0.0, np.inf))
    return _marginal(fit, list(range(len(fit._names))), _mean)


def _marginal(
    fit: Base,
    responses: list[int],
    read: Callable[[Margin, np.ndarray], Reading],
    bounds: tuple[float, float] | None = None,
) -> Target:
    names: list[str] = []
    ends: list[Any] = []
    readers: list[Callable[[Margin, np.ndarray], Reading]] = []
    for j in responses:
        name, scale, levels = fit._names[j], fit._fitted.law.scales[j], fit._fitted.design.responses[j].levels
        if isinstance(scale, Steps) and (levels or scale.kind == "categorical"):
            labels = levels or [f"{value:g}" for value in scale.values]
            names += [f"{name}={label}" for label in labels]
            ends += [(0.0, 1.0)] * len(labels)
            readers.append(_classes)
        else:
            names.append(name)
            ends.append(bounds or ((scale.low, scale.high) if isinstance(scale, Curve) else scale.values[[0, -1]]))
            readers.append(read)

    def read_all(law: Law, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        parts = zip(readers, law.margins(x, responses), responses, strict=True)
        return np.concatenate([np.stack(reader(margin, y[:, [j]]), axis=-1) for reader, margin, j in parts], axis=1)

    return Target(names, read_all, np.array(ends).T)


def _mean(margin: Margin, y: np.ndarray) -> Reading:
    mean = margin.mean()[:, None]
    return mean, y - mean


def _classes(margin: Margin, y: np.ndarray) -> Reading:
    assert isinstance(margin.scale, Steps)
    classes = margin.scale.values[None]
    shares = np.exp(margin.log_prob(classes))
    return shares, (y == classes) - shares


def _std(margin: Margin, y: np.ndarray) -> Reading:
    sd = np.sqrt(margin.variance())[:, None]
    return sd, (_mean(margin, y)[1] ** 2 - sd**2) / (2 * np.maximum(sd, 1e-9 * margin.scale.sd))


def _quantile(margin: Margin, y: np.ndarray, level: float, smooth: bool) -> Reading:
    """The influence is (level - [y below the quantile]) / density.

    A quantile of whole values moves in jumps, so each value's mass is spread evenly over its step (Machado and Santos
    Silva, 2005).
    """
    scale, window = margin.scale, special.ndtr(special.ndtri(level) + np.array([[-0.15, 0, 0.15]]))
    values = margin.quantile(window)
    if smooth and (isinstance(scale, Steps) or scale.whole):
        low, high = map(special.ndtr, margin.scores(values))
        down = up = np.full(values.shape, 0.5)
        if isinstance(scale, Steps):
            halves, place = np.pad(np.diff(scale.values), 1, mode="edge") / 2, np.searchsorted(scale.values, values)
            down, up = halves[place], halves[place + 1]
        values = values - down + (down + up) * np.clip((window - low) / np.maximum(high - low, 1e-300), 0, 1)
    sparsity = (values[:, 2:] - values[:, :1]) / np.ptp(window)
    return values[:, 1:2], (level - margin.share_below(y, window[:, 1:2])) * sparsity


def _expectation(fit: Base, func: Callable[[np.ndarray], Any]) -> Target:
    def read(law: Law, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        draws = np.concatenate([law.even_draws(x, _DRAWS), y[:, None]], axis=1)
        values = np.asarray(func(fit._draws_labelled(draws)), np.float64)
        if values.shape != draws.shape[:2] or not np.isfinite(values).all():
            raise ValueError(
                f"`of` must give one finite number for each draw, as `lambda y: y > 0` does: shape {draws.shape[:2]}, "
                f"where it gave {values.shape}."
            )
        mean = values[:, :-1].mean(axis=1)
        return np.stack([mean, values[:, -1] - mean], axis=-1)[:, None]

    return Target(["expect"], read, np.array([[-np.inf], [np.inf]]), _DRAWS)
