"""Cells: read a column of any dtype as numbers, days or labels."""

import datetime
import math
import re
from typing import Any, Literal

import numpy as np
import pandas as pd

Label = str | int | float | bool
Kind = Literal["numeric", "categorical", "date", "duration"]

_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal"}
_FORMATTED_NUMBER = re.compile(r"[-+(]?\s*[$€£¥]?\s*[-+]?[.,]?\d+(?:[.,'\s]\d+)*\s*[$€£¥%]?\)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d.*)?")
_DAY = np.timedelta64(1, "D")


def as_labels(values: pd.Series) -> tuple[np.ndarray, list[Label | None]]:
    """Codes, and the plain labels that they index. A missing or blank cell has the label None."""
    try:
        codes, distinct = pd.factorize(values.array)
    except (TypeError, NotImplementedError):
        raise ValueError(
            f"{values.name!r} holds collections, such as {values.iloc[0]!r}. Give each cell one number or label."
        ) from None
    return codes, [*map(as_label, distinct.tolist()), None]  # The code of a missing cell, -1, indexes the None.


def as_label(value: Any) -> Label | None:
    """One cell as a built-in value that is the same whatever dtype held it."""
    if isinstance(value, str):
        return str(value) if value.strip() else None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else int(value) if value.is_integer() else float(value)
    return str(value)


def is_missing(values: pd.Series) -> np.ndarray:
    """Which cells are NaN, None, NA, NaT or blank text."""
    if values.dtype.kind in "biuf":
        return np.isnan(as_numbers(values))
    if values.dtype.kind in "mM":
        return values.isna().to_numpy()
    codes, labels = as_labels(values)
    return np.array([label is None for label in labels])[codes]


def kind_of(values: pd.Series) -> Kind:
    """What a column with no missing cell holds. Text that is nearly, but not quite, numbers is refused."""
    held = pd.api.types.infer_dtype(values)
    if held == "complex":
        raise ValueError(f"{values.name!r} holds complex numbers, such as {values.iloc[0]}. Use their two parts.")
    if held in ("categorical", "boolean"):
        return "categorical"
    if values.dtype.kind in "iuf" or held in _NUMBER_OBJECTS:
        return "numeric"
    if values.dtype.kind == "M" or held in ("date", "datetime", "datetime64", "period"):
        return "date"
    if values.dtype.kind == "m" or held in ("timedelta", "timedelta64", "time"):
        return "duration"
    codes, labels = as_labels(values)
    texts = [str(label).strip() for label in labels[:-1]]
    if _mostly(np.array([bool(_ISO_DATE.fullmatch(text)) for text in texts]), codes):
        return "date"
    numeric = [not math.isnan(_parse(text)) or bool(_FORMATTED_NUMBER.fullmatch(text)) for text in texts]
    return "numeric" if _mostly(np.array(numeric), codes) else "categorical"


def _mostly(matches: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the matching labels fill most rows, or are many and make up most of the labels."""
    return bool(matches[codes].mean() >= 0.8 or (matches.sum() > 10 and matches.mean() >= 0.8))


def _parse(label: Label | None) -> float:
    try:
        return math.nan if label is None or "_" in str(label) else float(label)
    except ValueError:
        return math.nan


def as_numbers(values: pd.Series) -> np.ndarray:
    """float64, with NaN for a missing cell."""
    if values.dtype.kind in "biuf":
        if isinstance(values.dtype, np.dtype):
            return np.asarray(values.values, dtype=np.float64)
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    codes, labels = as_labels(values)
    numbers = np.array([_parse(label) for label in labels])
    for position in np.flatnonzero(np.isnan(numbers)):
        if labels[position] is not None:
            raise ValueError(
                f"{values.name!r} is read as numbers, but holds {labels[position]!r}. Remove any currency, percent or "
                "thousands marks, use a decimal point, and write a missing value as NaN. If the values are labels, "
                'fit with the column as .astype("category").'
            )
    return numbers[codes]


def timezone_of(values: pd.Series) -> str | None:
    """The name of the zone of a date column, if it has one; UTC stands in for a zone without a usable name."""
    zone = getattr(values.iloc[0], "tzinfo", None)
    try:
        return None if zone is None else str(pd.Timestamp(0, tz=str(zone)).tz)
    except (KeyError, ValueError):
        return "UTC"


def as_days(values: pd.Series, kind: Kind, timezone: str | None) -> np.ndarray:
    """Durations in days, or dates in days since 1970. A date without a zone is taken to be in `timezone`."""
    present = ~is_missing(values)
    days = np.full(len(values), np.nan)
    if not present.any():
        return days
    cells = values[present]
    try:
        if pd.api.types.is_number(cells.iloc[0]) and cells.dtype.kind != "m":
            raise ValueError(f"{cells.iloc[0]} is a bare number")
        days[present] = (_elapsed(cells, timezone) if kind == "date" else _durations(cells)) / _DAY
    except (ValueError, TypeError) as error:
        converter = "pd.to_datetime" if kind == "date" else "pd.to_timedelta"
        reason = str(error).splitlines()[0].removesuffix(" You might want to try:").rstrip(".")
        raise ValueError(f"{values.name!r} is read as {kind}s, but: {reason}. Convert it with {converter}.") from None
    return days


def _durations(cells: pd.Series) -> np.ndarray:
    is_clock_time = isinstance(cells.iloc[0], datetime.time)
    return pd.TimedeltaIndex(pd.to_timedelta(cells.astype(str) if is_clock_time else cells)).to_numpy()


def _elapsed(cells: pd.Series, timezone: str | None) -> np.ndarray:
    if isinstance(cells.iloc[0], pd.Period):
        cells = pd.PeriodIndex(cells).to_timestamp().to_series()
    dates = pd.DatetimeIndex(pd.to_datetime(cells, format="ISO8601", utc=True)).tz_localize(None)
    if timezone is not None and pd.Timestamp(cells.iloc[0]).tzinfo is None:
        summer = np.ones(len(dates), dtype=bool)
        dates = dates.tz_localize(timezone, ambiguous=summer, nonexistent="shift_forward").tz_convert(None)
    return dates.to_numpy() - np.datetime64(0, "s")


def from_days(days: np.ndarray, kind: Kind, timezone: str | None) -> pd.Index:
    """The inverse of `as_days`, to the microsecond."""
    elapsed = np.round(days * 86_400e6).astype("timedelta64[us]")
    if kind == "duration":
        return pd.TimedeltaIndex(elapsed)
    dates = pd.DatetimeIndex(elapsed + np.datetime64(0, "us"))
    return dates if timezone is None else dates.tz_localize("UTC").tz_convert(timezone)


def refuse_cells(bad: np.ndarray, values: pd.Series, advice: str) -> None:
    """Refuse a column if any cell is marked, and show the first."""
    if bad.any():
        first = int(bad.argmax())
        others = f" (one of {bad.sum():,} such rows)" if bad.sum() > 1 else ""
        raise ValueError(
            f"{values.name!r} is {values.iloc[first]} in row {row_label(values.index, first)}{others}. {advice}"
        )


def row_label(index: pd.Index, position: int) -> str:
    """A row's label as the user would type it."""
    label = index[[position]].tolist()[0]
    return repr(label) if isinstance(label, str) else str(label)


def as_weights(values: pd.Series, *, missing_ok: bool = False) -> np.ndarray:
    """Sampling weights, checked; where a missing one is allowed it counts as zero."""
    weights = as_numbers(values)
    if missing_ok:
        weights = np.where(np.isnan(weights), 0.0, weights)
    refuse_cells(~np.isfinite(weights) | (weights < 0), values, "Weights must be finite and not negative.")
    return weights
