"""Data with known laws, and fits that the whole suite shares. A fit never changes, so sharing is safe."""

import os

import numpy as np
import pandas as pd
import pytest

import gendist

os.environ.setdefault("MPLBACKEND", "Agg")


def simulate(n, seed):
    """y is normal with mean 1 + 2 x1 + (g == "b") and sd exp(0.3 x2); x3 is idle; y2 has correlation 0.6 with it."""
    rng = np.random.default_rng(seed)
    x1, x2, x3, e1, e2 = rng.standard_normal((5, n))
    g = rng.choice(["a", "b"], n)
    mean, sd = 1 + 2 * x1 + (g == "b"), np.exp(0.3 * x2)
    columns = {"x1": x1, "x2": x2, "x3": x3, "g": g, "true_mean": mean, "true_sd": sd}
    return pd.DataFrame(columns | {"y": mean + sd * e1, "y2": -x1 + 0.6 * e1 + 0.8 * e2})


@pytest.fixture(scope="session")
def train():
    return simulate(1500, 0)


@pytest.fixture(scope="session")
def fresh():
    return simulate(3000, 1)


@pytest.fixture(scope="session")
def fit(train):
    return gendist.gcds("y ~ x1 + x2 + x3 + g", train)


@pytest.fixture(scope="session")
def joint_fit(train):
    return gendist.gcds("y + y2 ~ x1 + x2 + x3 + g", train)


@pytest.fixture(scope="session")
def vector_fit(train):
    return gendist.vqr("y + y2 ~ x1 + x2 + x3 + g", train)
