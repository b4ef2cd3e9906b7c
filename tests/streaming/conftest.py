"""A real cluster of two worker processes, and a table that is too large to be held under a lowered limit."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import gendist
from gendist import limits

HELD = 2000


@pytest.fixture(scope="package")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="package", autouse=True)
def few_held_rows():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "HELD_ROWS", HELD)
        yield


@pytest.fixture(scope="package")
def simulate():
    def rows(n, seed):
        """y is normal with mean 2 x1 + (g == "b") and sd exp(0.3 x2)."""
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"x1": rng.normal(size=n), "x2": rng.normal(size=n), "g": rng.choice(["a", "b"], n)})
        table["true_mean"] = 2 * table.x1 + (table.g == "b")
        return table.assign(y=table.true_mean + np.exp(0.3 * table.x2) * rng.normal(size=n))

    return rows


@pytest.fixture(scope="package")
def sorted_table(simulate):
    """Sorted by its response, with ten incomplete rows."""
    table = simulate(14_010, 0).sort_values("y", ignore_index=True)
    table.loc[::1401, "x2"] = np.nan
    return dd.from_pandas(table, npartitions=7)


@pytest.fixture(scope="package")
def streamed(client, sorted_table):
    return gendist.gcds("y ~ x1 + x2 + g", sorted_table)
