"""`gcds(method="paper")` beside Table 1 and section 6.2 of Zhou, Jiao, Liu and Huang (2021)."""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import gendist
from benchmarks.tables import show
from benchmarks.tasks import LAWS, simulated

NETWORKS: dict[str, dict[str, Any]] = {name: {"generator": (50,), "noise_dim": 3} for name in ("M1", "M2", "M3")}
NETWORKS["M4"] = {"generator": (40, 15), "noise_dim": 4}
PUBLISHED = {"M1": (0.259, 0.022), "M2": (0.312, 0.247), "M3": (3.377, 2.082), "M4": (0.016, 0.027)}


def true_moments(name: str, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The conditional mean and standard deviation, in closed form."""
    x1, x2, x3, x4, x5 = x.T[:5]
    if name == "M1":
        return x1**2 + np.exp((x2 + x3) / 3) + np.sin(x4 * x5), np.ones(len(x))
    if name == "M2":
        return x1**2 + np.exp(x2 + x3 / 3) + x4 - x5, 0.5 + x2**2 / 2 + x5**2 / 2
    if name == "M3":
        scale, first, second = 5 + x1**2 / 3 + (x2 + x3) / 2 + x4 + x5, np.cosh(1) * np.e**0.125, np.cosh(2) * np.e**0.5
        return scale * first, np.abs(scale) * np.sqrt(second - first**2)
    return np.zeros(len(x)), np.sqrt(x1**2 + 0.25**2)


def errors(name: str, seed: int) -> list[float]:
    """The mean squared errors of the mean and of the standard deviation, on 2,000 new rows."""
    task = simulated(name, *LAWS[name], seed=seed)
    fit = gendist.gcds(task.formula, task.train, method="paper", seed=seed, **NETWORKS[name])
    mean, sd = true_moments(name, task.test.to_numpy())
    return [np.mean((fit.mean(task.test) - mean) ** 2), np.mean((fit.std(task.test) - sd) ** 2)]


def table_one(replications: int) -> pd.DataFrame:
    rows = []
    for name, cells in PUBLISHED.items():
        found = pd.DataFrame([errors(name, seed) for seed in range(replications)])
        for moment, mse, error, cell in zip(("mean", "sd"), found.mean(), found.sem(), cells, strict=True):
            rows.append((name, moment, mse, error, cell, mse / cell))
    return pd.DataFrame(rows, columns=["model", "of", "MSE", "std err", "published", "ratio"]).set_index("model")


def abalone_coverage(splits: int, method: str = "paper") -> pd.DataFrame:
    abalone, rows = gendist.datasets.abalone(), []
    for seed in range(splits):
        shuffled = abalone.sample(frac=1, random_state=seed)
        fit = gendist.gcds("rings ~ .", shuffled[:3759], method=method, seed=seed)
        rows.append(fit.coverage(shuffled[3759:], alpha=0.1)[["coverage", "width"]].iloc[0])
    return pd.DataFrame(rows).agg(["mean", "sem", "min", "max"]).rename_axis("over splits")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=10, help="of each simulation")
    parser.add_argument("--splits", type=int, default=10, help="of abalone")
    arguments = parser.parse_args()
    if arguments.replications:
        show(f"Table 1, {arguments.replications} replications", table_one(arguments.replications))
    if arguments.splits:
        show(f"Abalone, 90% intervals, {arguments.splits} splits", abalone_coverage(arguments.splits))
