"""Containers: whatever holds the user's rows becomes a pandas frame. No cell is interpreted here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gendist.design.messages import listing, no_column
from gendist.design.partitions import is_lazy


def to_pandas(data: Any) -> Any:
    """Convert a Polars or Arrow container, or a masked array; leave anything else as it is."""
    if is_lazy(data):
        raise ValueError(
            "This needs rows in memory, so call .compute() on those that it should use. Only a formula's `data`, and "
            "the calls that answer by row or judge a fit, take a Dask table; a series takes none."
        )
    if isinstance(data, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data)
    if not hasattr(type(data), "to_pandas"):
        return data
    try:
        return data.to_pandas()
    except ImportError:  # Polars converts through pyarrow, which it does not require.
        return pd.DataFrame(data.to_dicts()) if hasattr(data, "columns") else pd.Series(data.to_list(), name=data.name)


def is_table(data: Any) -> bool:
    """Whether `data` names its columns."""
    if isinstance(data, list | tuple):
        return len(data) > 0 and isinstance(data[0], Mapping)
    return isinstance(data, pd.DataFrame | Mapping) or (isinstance(data, np.ndarray) and data.dtype.names is not None)


def as_frame(data: Any) -> pd.DataFrame:
    """A frame with text column names, from a frame, a dict of columns or of single values, or a list of records."""
    data = to_pandas(data)
    if not is_table(data):
        raise ValueError(f"The data must be a DataFrame or a dict of columns, not a {type(data).__name__}.")
    if isinstance(data, Mapping):
        columns = {name: to_pandas(values) for name, values in data.items()}
        lengths = {name: len(values) for name, values in columns.items() if pd.api.types.is_list_like(values)}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"The columns must be equally long, but their lengths are {listing([*lengths.items()])}.")
        data = columns if lengths else one_row(columns)
    frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)
    return frame if has_names(frame) else frame.set_axis([str(name) for name in frame.columns], axis=1)


def one_row(cells: Mapping[Any, Any] | pd.Series, label: Any = None) -> pd.DataFrame:
    """A frame of one row. Its dtype is object, because inferring one for each column would take most of the time."""
    row = dict(cells.items())
    values = np.fromiter(row.values(), dtype=object, count=len(row))[None]
    names = pd.Index([str(name) for name in row], dtype=object)
    return pd.DataFrame(values, index=None if label is None else [label], columns=names, dtype=object)


def has_names(frame: pd.DataFrame) -> bool:
    """Whether every column is named with text, and not merely numbered."""
    return all(isinstance(name, str) for name in frame.columns.tolist())


def as_array(values: Any) -> np.ndarray:
    """An array in which numbers stay numbers, even beside text."""
    return np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)


def by_position(values: Any, names: Sequence[str]) -> pd.DataFrame:
    """Name the columns of an array. A vector is a column if there is one name, and otherwise a row."""
    array = as_array(values)
    if not names:
        return pd.DataFrame(index=range(len(np.atleast_1d(array))))
    if array.ndim < 2:
        array = array.reshape((-1, 1) if len(names) == 1 or array.size == 0 else (1, -1))
    if array.ndim > 2 or (len(array) > 0 and array.shape[1] != len(names)):
        raise ValueError(f"Expected a column for each of {listing(names)}, but got shape {np.shape(values)}.")
    index = values.index if isinstance(values, pd.DataFrame | pd.Series) and len(values) == len(array) else None
    return pd.DataFrame(array.reshape(-1, len(names)), index=index, columns=list(names))


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """The one column of that name."""
    if name not in frame.columns:
        raise ValueError(no_column(name, frame.columns))
    values = frame[name]
    if isinstance(values, pd.DataFrame):
        raise ValueError(f"The data have {values.shape[1]} columns named {name!r}. Rename or drop all but one.")
    return values


def per_row(values: Any, frame: pd.DataFrame, option: str) -> pd.Series:
    """An option with one value for each row: a column's name, a Series (matched by index) or an array."""
    if isinstance(values, str):
        return column(frame, values)
    if isinstance(values, pd.Series) and not values.index.equals(frame.index):
        if not (values.index.is_unique and frame.index.isin(values.index).all()):
            raise ValueError(f"The index of `{option}` does not match the data's. Pass an array to match by position.")
        return values.reindex(frame.index)
    values = to_pandas(values)
    if np.shape(values) != (len(frame),):
        raise ValueError(
            f"`{option}` must be a column's name or one value for each of the {len(frame):,} rows, "
            f"but has shape {np.shape(values)}."
        )
    return pd.Series(values).set_axis(frame.index)


def subset_positions(subset: Any, frame: pd.DataFrame) -> np.ndarray:
    """The positions of the rows that a mask, a boolean column's name or a list of index labels selects."""
    positions = pd.Series(np.arange(len(frame)), index=frame.index)
    if subset is None:
        return positions.to_numpy()
    if isinstance(subset, str) or pd.api.types.infer_dtype(np.atleast_1d(as_array(subset))) == "boolean":
        mask = per_row(subset, frame, "subset")
        if pd.api.types.infer_dtype(mask) != "boolean":
            raise ValueError(f"The column {subset!r} must hold True and False to serve as `subset`.")
        return np.flatnonzero(mask.astype("boolean").fillna(False))
    try:
        return np.atleast_1d(positions.loc[subset])
    except (KeyError, TypeError) as error:
        raise ValueError(f"`subset` must be a boolean mask or labels of the data's index: {error}") from None
