"""Simulating paths: each step draws every path's next row at once, and moves it into that path's window."""

from dataclasses import replace

import numpy as np

from gendist import parallel
from gendist.law.conditional import Law
from gendist.law.mixture import Mixture
from gendist.numerics import interpolate
from gendist.series.design import SeriesDesign
from gendist.series.law import Anchored


def simulate(
    law: Law, design: SeriesDesign, windows: np.ndarray, known: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Paths [origins, size, steps, d] from latent windows [origins, lags, series] and x's `known` columns by step."""
    (origins, steps, width), d = known.shape, len(law.scales)
    x = np.empty((origins * size, width + windows[0].size), np.float32)
    x[:, width:] = np.repeat(windows.reshape(origins, -1), size, axis=0)
    paths, order = np.empty((len(x), steps, d)), np.argsort(design.own)
    for step in range(steps):
        parallel.stop_if_abandoned()
        x[:, :width] = np.repeat(known[:, step], size, axis=0)
        paths[:, step] = _draw(law, x, rng)
        x[:, width:-d] = x[:, width + d :]
        x[:, -d:] = design.latent(paths[:, step, order])
    return paths.reshape(origins, size, steps, d)


def _draw(law: Law, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One draw [rows, d] of each row's calibrated law, as `Law.sample` gives, but with no table and one anchor."""
    latent, levels, forecast, spread = law.latent, law.calibration.levels, np.zeros(1), np.ones(1)
    if isinstance(latent, Anchored):
        (forecast, spread, x), latent = latent.anchor.read(x), latent.inner
    if levels is not None:
        assert isinstance(latent, Mixture)
        r = latent.at_scores(x, interpolate(rng.standard_normal(len(x)), *levels[::-1]))[:, None]
    else:
        noise = rng.standard_normal((len(x), 1, latent.noise_dim), np.float32)
        r = replace(law, latent=latent)._stretched(x, latent.generate(x, noise))[:, 0]
    return law._decoded(forecast + spread * r)
