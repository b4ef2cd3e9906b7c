import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    n = 120
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.uniform(1, 5, n),
            "z": rng.normal(size=n),
            "k": rng.integers(1, 5, n),
            "g": rng.choice(["a", "b", "c"], n),
            "flag": rng.random(n) < 0.4,
        }
    )
