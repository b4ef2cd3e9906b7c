"""The default beside Tables 1, A.1 and A.5 of Zhou, Jiao, Liu and Huang (2021): our MSE over the published one.

Table 1 is held against the best of the paper's four methods, and the others against GCDS.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import optimize, special

import gendist
from benchmarks.paper import true_moments
from benchmarks.tables import show
from benchmarks.tasks import LAWS, simulated

LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
SIZES = [1000, 2500, 5000, 7500]
MODELS = pd.Index(["M1", "M2", "M3", "M4"], name="model")
TABLE_1 = pd.DataFrame([[0.259, 0.022], [0.312, 0.247], [3.377, 2.082], [0.004, 0.027]], MODELS, ["mean", "sd"])
TABLE_A1 = pd.DataFrame(
    [
        [0.356, 0.281, 0.263, 0.268, 0.306],
        [1.044, 0.427, 0.334, 0.411, 0.993],
        [0.994, 1.209, 8.298, 9.364, 17.31],
        [0.080, 0.037, 0.881, 0.026, 0.072],
    ],
    MODELS,
    LEVELS,
)
TABLE_A5 = pd.DataFrame(
    [
        [0.432, 0.262, 0.240, 0.234],
        [2.148, 0.549, 0.308, 0.281],
        [126.082, 23.496, 3.219, 2.339],
        [0.060, 0.036, 0.018, 0.016],
    ],
    MODELS,
    SIZES,
)


def two_normals(centre: float, level: float) -> float:
    """The quantile of an even mixture of N(-centre, 1) and N(centre, 1)."""
    if level == 0.5:
        return 0.0
    return optimize.brentq(lambda y: (special.ndtr(y - centre) + special.ndtr(y + centre)) / 2 - level, -40, 40)


def true_quantiles(name: str, x: np.ndarray) -> np.ndarray:
    mean, sd = true_moments(name, x)
    if name == "M3":
        factors = np.exp(0.5 * np.array([two_normals(2, level) for level in LEVELS])) / (np.cosh(1) * np.e**0.125)
        return np.sort(mean[:, None] * factors, axis=1)
    if name == "M4":
        return 0.25 * np.array([[two_normals(4 * centre, level) for level in LEVELS] for centre in x[:, 0]])
    return mean[:, None] + sd[:, None] * special.ndtri(LEVELS)


def errors(name: str, n: int, seed: int) -> dict[object, object]:
    """Mean squared errors on 2,000 new rows."""
    task = simulated(name, *LAWS[name], seed=seed, n=n)
    fit, x = gendist.gcds(task.formula, task.train, seed=seed), task.test.to_numpy()
    mean, sd = true_moments(name, x)
    moments = {"mean": np.mean((fit.mean(task.test) - mean) ** 2), "sd": np.mean((fit.std(task.test) - sd) ** 2)}
    quantiles = ((fit.quantile(task.test, q=LEVELS) - true_quantiles(name, x)) ** 2).mean()
    return {"model": name, "n": n} | moments | quantiles.to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=10, help="at 5,000 rows")
    parser.add_argument("--others", type=int, default=10, help="replications at each other size")
    options = parser.parse_args()
    counts = {n: options.replications if n == 5000 else options.others for n in SIZES}
    runs = pd.DataFrame([errors(name, n, seed) for name in MODELS for n in SIZES for seed in range(counts[n])])
    means = runs.groupby(["n", "model"]).mean()
    show("Table 1", means.loc[5000][["mean", "sd"]] / TABLE_1, digits=2)
    show("Table A.1, by level", means.loc[5000][LEVELS] / TABLE_A1, digits=2)
    show("Table A.5, by rows", means["mean"].unstack("n") / TABLE_A5, digits=2)


if __name__ == "__main__":
    main()
