"""Fitting the same model again, to samples of its rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gendist import fitting, parallel
from gendist.design import Table
from gendist.law.conditional import Law
from gendist.results.fitted import Fitted
from gendist.training.examples import Examples
from gendist.training.history import progress_bar

Refit = Callable[[Fitted, np.ndarray, int], Law]
"""The law that is fitted to the rows at these positions, from this seed."""


def map_refits(
    refit: Refit, fitted: Fitted, samples: Sequence[np.ndarray], rng: np.random.Generator, progress: bool | None
) -> list[Law]:
    """A refit to each sample, spread over the cores."""
    with progress_bar(progress, "refits", "fit") as bar:
        bar.reset(len(samples))

        def one(job: tuple[np.ndarray, int]) -> Law:
            law = refit(fitted, *job)
            bar.update()
            return law

        return parallel.each(one, zip(samples, rng.integers(2**62, size=len(samples)).tolist(), strict=True))


def in_full(fitted: Fitted, rows: np.ndarray, seed: int) -> Law:
    """The whole method, on the fit's own scales. Copies of a row count as a group, so they stay in one fold."""
    table = rows_of(fitted)
    repeated = len(np.unique(rows)) < len(rows)
    groups = units_of(table)[rows] if repeated or table.groups is not None else None
    weights = table.weights[rows] / table.weights[rows].mean()
    sample = Table(table.frame.iloc[rows], table.x[rows], table.y[rows], weights, groups, 0)
    return fitting.train(fitted.design, sample, replace(fitted.recipe, seed=seed), scales=fitted.law.scales).law


def quickly(fitted: Fitted, rows: np.ndarray, seed: int) -> Law:
    """For a sample that leaves some rows out. The default trains one fold's networks, and keeps its calibration."""
    from gendist.law.committee import Committee
    from gendist.methods.resampled import refit

    table, law, recipe = rows_of(fitted), fitted.law, fitted.recipe
    if recipe.method != "auto" or recipe.options or not isinstance(law.latent, Committee):
        return in_full(fitted, rows, seed)
    examples = Examples(table.x, table.y, table.weights, table.groups, law.scales, np.arange(len(table.y)))
    latent = refit(law.latent, examples, fitted.design.layout, recipe.estimator, rows, np.random.default_rng(seed))
    return replace(law, latent=latent)


def rows_of(fitted: Fitted) -> Table:
    """The fitted rows."""
    if fitted.table is None:
        raise ValueError("Refits need the fitted rows, and a loaded fit holds none. Fit again, or keep a pickle.")
    return fitted.table


def units_of(table: Table) -> np.ndarray:
    """For each row, the number of the unit that it is sampled with: its group, or itself."""
    return np.arange(len(table.y)) if table.groups is None else np.unique(table.groups, return_inverse=True)[1]
