"""Benchmark tasks and their scores. Lower is better for every score."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

LEVELS = (np.arange(500) + 0.5) / 500
Law = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # covariate rows -> one response each


@dataclass
class Task:
    name: str
    formula: str
    train: pd.DataFrame
    test: pd.DataFrame
    law: Law | None = None

    @property
    def responses(self) -> list[str]:
        return self.formula.split("~")[0].replace(" ", "").split("+")

    def true_draws(self, rows: int, size: int) -> np.ndarray:
        """Shape (rows, size, responses), for the first test rows of a simulation."""
        x = self.test.drop(columns=self.responses).to_numpy()[:rows]
        rng = np.random.default_rng(99)
        return np.stack([self.law(np.tile(row, (size, 1)), rng).reshape(size, -1) for row in x])


def m1(x, rng):
    return x[:, 0] ** 2 + np.exp((x[:, 1] + x[:, 2]) / 3) + np.sin(x[:, 3] * x[:, 4]) + rng.standard_normal(len(x))


def m2(x, rng):
    scale = 0.5 + x[:, 1] ** 2 / 2 + x[:, 4] ** 2 / 2
    return x[:, 0] ** 2 + np.exp(x[:, 1] + x[:, 2] / 3) + x[:, 3] - x[:, 4] + scale * rng.standard_normal(len(x))


def m3(x, rng):
    scale = 5 + x[:, 0] ** 2 / 3 + (x[:, 1] + x[:, 2]) / 2 + x[:, 3] + x[:, 4]
    return scale * np.exp(0.5 * (rng.choice([-2, 2], len(x)) + rng.standard_normal(len(x))))


def m4(x, rng):
    return rng.choice([-1, 1], len(x)) * x[:, 0] + 0.25 * rng.standard_normal(len(x))


def helix(x, rng):
    u = rng.uniform(0, 2 * np.pi, (len(x), 1))
    return 2 * x + u * np.c_[np.sin(2 * u), np.cos(2 * u)] + 0.4 * rng.standard_normal((len(x), 2))


def eight(x, rng):
    angle = rng.integers(0, 8, len(x)) * np.pi / 4
    return 4 * np.c_[np.cos(angle), np.sin(angle)] + 0.35 * rng.standard_normal((len(x), 2))


def gaussian(d: int) -> Law:
    root = np.linalg.cholesky(0.6 ** np.abs(np.subtract.outer(range(d), range(d))))
    slope = np.random.default_rng(0).standard_normal((2, d))
    return lambda x, rng: x @ slope + np.exp(0.3 * x[:, :1]) * (rng.standard_normal((len(x), d)) @ root.T)


# name: (law, number of standard normal covariates). M1-M4 are as the GCDS authors ran them.
LAWS = {
    "M1": (m1, 5),
    "M2": (m2, 5),
    "M3": (m3, 30),
    "M4": (m4, 5),
    "helix": (helix, 1),
    "eight": (eight, 1),
    "gauss2": (gaussian(2), 2),
    "gauss6": (gaussian(6), 2),
    "gauss16": (gaussian(16), 2),
}


def simulated(name: str, law: Law, width: int, seed: int = 0, n: int = 5000) -> Task:
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n + 2000, width))
    y = law(x, rng).reshape(len(x), -1)
    xs, ys = [f"x{j + 1}" for j in range(width)], [f"y{j + 1}" for j in range(y.shape[1])]
    data = pd.DataFrame(np.c_[x, y], columns=xs + ys)
    return Task(name, f"{' + '.join(ys)} ~ {' + '.join(xs)}", data[:n], data[n:], law)


def real(name: str, formula: str, data: pd.DataFrame) -> Task:
    """A random fifth of the rows, 2,000 at most, less rows with a level that training lacks, is the test set."""
    order = np.random.default_rng(0).permutation(len(data))
    k = min(len(data) // 5, 2000)
    train, test = data.iloc[order[k:]], data.iloc[order[:k]]
    for column in data.select_dtypes(exclude="number"):
        test = test[test[column].isin(train[column])]
    return Task(name, formula, train, test)


def parser(description: str) -> argparse.ArgumentParser:
    """The command line of a benchmark that runs on tasks."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", help="the tasks to run; by default, all")
    parser.add_argument("--data", type=Path, help="the folder of real tables; without it only simulations run")
    return parser


def load(names: list[str] | None = None, data: Path | None = None) -> list[Task]:
    """The named tasks, or all. Real tables are listed in `tasks.csv` (name, file, formula) in the `data` folder."""
    tables = pd.read_csv(data / "tasks.csv").set_index("name") if data else pd.DataFrame()
    return [
        simulated(name, *LAWS[name])
        if name in LAWS
        else real(name, tables.formula[name], pd.read_csv(data / tables.file[name]))
        for name in names or [*LAWS, *tables.index]
    ]


def score(task: Task, quantiles: Callable, sample: Callable) -> dict[str, float]:
    """`score` is the distance from the true law (W1, sliced for a joint response) or, on real data, CRPS or energy.

    quantiles(rows) has shape (rows, LEVELS); sample(rows, size) has shape (rows, size, responses).
    """
    y = task.test[task.responses].to_numpy(float)
    if y.shape[1] > 1 and task.law:
        draws, true = sample(task.test[:40], 8000), task.true_draws(40, 8000)
        axes = np.random.default_rng(0).standard_normal((y.shape[1], 32))
        axes /= np.linalg.norm(axes, axis=0)
        return {"score": np.abs(np.sort(draws @ axes, 1) - np.sort(true @ axes, 1)).mean()}
    if y.shape[1] > 1:
        scale = task.train[task.responses].std().to_numpy()
        draws = sample(task.test, 500) / scale
        spread = np.mean([np.linalg.norm(draws - np.roll(draws, k, 1), axis=2).mean() for k in (1, 2, 3)])
        return {"score": np.linalg.norm(draws - (y / scale)[:, None], axis=2).mean() - spread / 2}
    q = quantiles(task.test)
    covered = ((q[:, 24:26].mean(1) <= y[:, 0]) & (y[:, 0] <= q[:, 474:476].mean(1))).mean()
    if task.law:
        true = np.quantile(task.true_draws(500, 20_000)[..., 0], LEVELS, axis=1).T
        return {"score": np.abs(q[:500] - true).mean(), "coverage90": covered}
    return {"score": 2 * np.maximum(LEVELS * (y - q), (LEVELS - 1) * (y - q)).mean(), "coverage90": covered}
