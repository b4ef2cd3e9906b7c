"""How each method reads a window."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from gendist.design import Layout, Window
from gendist.methods.trained import Trained
from gendist.results.fitted import Recipe
from gendist.series.design import SeriesDesign
from gendist.series.timeline import lateness_of
from gendist.training.examples import Examples


def for_series(
    method: Callable[..., Trained], design: SeriesDesign, frame: pd.DataFrame, recipe: Recipe
) -> Callable[..., Trained]:
    """The method's counterpart for these rows. A published one reads the window as it is, with or without an LSTM."""

    def fit(examples: Examples, layout: Layout, rng: np.random.Generator, bar: tqdm, **options: Any) -> Trained:
        if recipe.method == "paper":
            window = Window(design.lags, len(design.series), design.units or 0)
            return method(examples, replace(layout, window=window), rng, bar, **options)
        from gendist.series import training

        return training.fit(examples, design, lateness_of(design.timeline, frame), recipe.estimator, rng, bar)

    return fit
