"""`by=`: splitting judged rows into groups, and shares within them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gendist.design import frames
from gendist.results.query import Query

_BINS = 4
_FEW_VALUES = 10


def split(query: Query, by: Any) -> tuple[pd.Index | None, list[np.ndarray]]:
    """The groups' labels, and the positions of their complete rows. A numeric key with many values is binned."""
    if by is None:
        return None, [query.rows]
    keys = by if isinstance(by, list) and all(isinstance(key, str | pd.Series) for key in by) else [by]
    if len(keys) == len(query.x) and not any(isinstance(key, pd.Series) or key in query.frame.columns for key in keys):
        keys = [np.array(by)]
    columns = [_binned(frames.per_row(key, query.frame, "by").iloc[query.rows].reset_index(drop=True)) for key in keys]
    grouped = pd.Series(query.rows).groupby(columns if len(columns) > 1 else columns[0], observed=True, dropna=False)
    codes = grouped.ngroup().to_numpy()
    sizes = grouped.size()
    return sizes.index, np.split(query.rows[np.argsort(codes, kind="stable")], np.cumsum(sizes.to_numpy())[:-1])


def _binned(values: pd.Series) -> pd.Series:
    values = values.infer_objects()
    if values.dtype.kind not in "iufmM" or values.nunique() <= _FEW_VALUES:
        return values
    return pd.qcut(values if values.dtype.kind in "mM" else values.astype(float), _BINS, duplicates="drop")


def share_with_interval(query: Query, hits: np.ndarray, rows: np.ndarray) -> tuple[float, float, float]:
    """The weighted share of hits among the rows, and Wilson's 95% interval for their effective number."""
    assert query.weights is not None
    weights = query.weights[rows] / query.weights[rows].sum()
    share, size = float(np.clip(weights @ hits[rows], 0, 1)), 1 / float(weights @ weights)
    if query.groups is not None and 0 < share < 1:
        variance = float(np.sum(np.bincount(query.groups[rows], weights * (hits[rows] - share)) ** 2))
        size = min(size, share * (1 - share) / max(variance, 1e-300))
    pull = special.ndtri(0.975) ** 2 / size
    centre, half = (share + pull / 2) / (1 + pull), np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return share, min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share)
