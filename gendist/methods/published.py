"""What the methods that train one network on all rows share: their feed, and the checks of their options."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from gendist.design.messages import listing
from gendist.training.examples import Examples
from gendist.training.loop import Feed


def feed_of(examples: Examples, t: np.ndarray, batch: int, noise: tuple[int, ...], rng: np.random.Generator) -> Feed:
    """Batches of `x` and `t`, drawn as the weights say, with fresh `noise` of this shape for each row."""
    t = t.astype(np.float32)

    def feed(steps: int) -> dict[str, np.ndarray]:
        rows = examples.pick(rng, steps, batch)
        fresh = rng.standard_normal((steps, batch, *noise), np.float32)
        return {"x": examples.x.take(rows, axis=0), "t": t.take(rows, axis=0), "noise": fresh}

    return feed


def whole(value: Any, option: str, least: int = 1) -> int:
    """An option that counts something."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value < least:
        raise ValueError(f"`{option}` must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def amount(value: Any, option: str) -> float:
    """An option that is a finite number, and not negative."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < np.inf:
        raise ValueError(f"`{option}` must be a finite number of at least 0, not {value!r}.")
    return float(value)


def choice(value: Any, option: str, choices: Collection[str]) -> str:
    """An option that names one of a few things."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"`{option}` must be one of {listing(list(choices))}, not {value!r}.")
    return value
