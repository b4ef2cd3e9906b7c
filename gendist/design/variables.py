"""Variables: what was learned about a column, so that later rows are read in the same way."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gendist import limits
from gendist.alerts import warn
from gendist.design import cells
from gendist.design.cells import Kind, Label
from gendist.design.messages import listing, refuse_above
from gendist.design.plain import Plain

_IDENTIFIER_SHARE = 0.95  # A factor with this many levels for each row is an identifier.


@dataclass(frozen=True)
class Variable(Plain):
    """A column of the data.

    `low`, `high` and `typical` (the median) are rounded into the fitted range, and are days for a date or a
    duration. A categorical variable has `levels` in place of a range, and the most common one as `typical`.
    """

    name: str
    kind: Kind
    levels: tuple[Label, ...] = ()
    low: float = 0.0
    high: float = 0.0
    typical: Label = 0.0
    ordered: bool = False
    timezone: str | None = None

    @property
    def is_bool(self) -> bool:
        """Whether the levels are False and True."""
        return self.kind == "categorical" and all(isinstance(level, bool) for level in self.levels)

    def encode(self, values: pd.Series) -> np.ndarray:
        """float64 numbers, days or level codes, with NaN for a missing cell."""
        if self.kind == "categorical":
            codes, labels = cells.as_labels(values)
            return np.array([self._code(label) for label in labels])[codes]
        if self.kind != "numeric":
            return cells.as_days(values, self.kind, self.timezone)
        numbers = cells.as_numbers(values)
        cells.refuse_cells(np.isinf(numbers), values, "Replace an infinite value with a number, or with NaN.")
        return numbers

    def encode_cell(self, cell: Any) -> float | None:
        """As `encode`, for one cell that is a fitted level or a finite number; None for any other."""
        if self.kind == "categorical":
            return self._codes.get(cell) if isinstance(cell, Label) else None
        is_number = self.kind == "numeric" and isinstance(cell, int | float)
        return cell if is_number and math.isfinite(cell) else None

    def decode(self, numbers: np.ndarray) -> Any:
        """The values that `encode` turns into these numbers, none of which may be missing."""
        if self.kind == "numeric":
            return numbers
        if self.kind != "categorical":
            return cells.from_days(numbers, self.kind, self.timezone)
        codes = numbers.astype(np.intp)
        return np.array(self.levels)[codes] if self.is_bool else pd.Categorical.from_codes(codes, dtype=self.dtype)

    def at_typical(self, rows: int) -> Any:
        """A column that holds the typical value throughout."""
        number = self._code(self.typical) if self.kind == "categorical" else self.typical
        return self.decode(np.full(rows, number))

    def is_far(self, numbers: np.ndarray) -> np.ndarray:
        """Which encoded values lie beyond the fitted range by more than half its length."""
        if self.kind == "categorical":
            return np.zeros(len(numbers), dtype=bool)
        margin = (self.high / 2 - self.low / 2) or abs(self.high) / 100
        return (numbers < self.low - margin) | (numbers > self.high + margin)

    @cached_property
    def dtype(self) -> pd.CategoricalDtype:
        """The pandas dtype of the levels."""
        return pd.CategoricalDtype(pd.Index(self.levels), ordered=self.ordered)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each level's place in sorted order, which does not depend on how a `category` lists its levels."""
        return np.argsort([self._codes[level] for level in sort_labels(self.levels)])

    @cached_property
    def _codes(self) -> dict[Label, int]:
        spelt: dict[Label, int] = {str(level): code for code, level in enumerate(self.levels)}
        return spelt | {level: code for code, level in enumerate(self.levels)}

    def _code(self, label: Label | None) -> float:
        if label is None:
            return math.nan
        code = self._codes.get(label, self._codes.get(str(label)))
        if code is None:
            raise ValueError(
                f"{self.name!r} has the level {label!r}, which no fitted row had. The fitted levels are "
                f"{listing(self.levels)}. Recode or drop those rows, or fit again with that level."
            )
        return float(code)


def learn_variable(values: pd.Series, *, categorical: bool = False) -> Variable:
    """Describe a named column that has no missing cell."""
    name = str(values.name)
    kind = "categorical" if categorical else cells.kind_of(values)
    if kind == "categorical":
        return _learn_levels(name, values)
    timezone = cells.timezone_of(values) if kind == "date" else None
    low, typical, high = _rounded_range(Variable(name, kind, timezone=timezone).encode(values))
    return Variable(name, kind, low=low, high=high, typical=typical, timezone=timezone)


def sort_labels(labels: Any) -> tuple[Label, ...]:
    """Numbers in order, then text in order."""
    return tuple(sorted(labels, key=lambda label: (isinstance(label, str), label)))


def _learn_levels(name: str, values: pd.Series) -> Variable:
    codes, labels = cells.as_labels(values)
    counts: dict[Any, int] = dict(zip(labels, np.bincount(codes).tolist(), strict=False))
    if len(counts) >= _IDENTIFIER_SHARE * len(values):
        raise ValueError(
            f"{name!r} has {len(counts):,} levels in {len(values):,} rows ({listing([*counts], 3)}), so it is an "
            f"identifier and says nothing about a new row. Leave it out, as in `y ~ . - id`, or convert it to numbers."
        )
    refuse_above(limits.MAX_LEVELS, len(counts), f"levels of {name!r}", "Merge the rare ones.")
    levels = sort_labels(counts)
    typical = max(levels, key=counts.__getitem__)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return Variable(name, "categorical", levels, typical=typical)
    declared = (cells.as_label(level) for level in values.cat.categories)
    levels = tuple(level for level in declared if level is not None and level in counts)
    return Variable(name, "categorical", levels, typical=typical, ordered=bool(values.cat.ordered))


def _rounded_range(numbers: np.ndarray) -> tuple[float, float, float]:
    """The least, median and greatest value to two digits of the spread, so that a saved fit quotes no row.

    The ends are rounded inwards, where every transform that the fitted rows allowed is still defined.
    """
    low, lower, median, upper, high = np.sort(numbers)[np.arange(5) * (len(numbers) - 1) // 4].tolist()
    if low == high:
        constant = float(f"{low:.3g}")
        return constant, constant, constant
    spread = min((upper - lower) or (high - low), 1e300)
    digits = min(1 - math.floor(math.log10(spread)), 300)
    step = 10.0**-digits
    inner_low, inner_high = round(low, digits), round(high, digits)
    inner_low = inner_low if inner_low >= low else round(inner_low + step, digits)
    inner_high = inner_high if inner_high <= high else round(inner_high - step, digits)
    return inner_low, min(max(round(median, digits), inner_low), inner_high), inner_high


def warn_of_similar_levels(variable: Variable) -> None:
    """Name the levels that differ only in case or surrounding spaces."""
    spellings = defaultdict(list)
    for level in variable.levels:
        spellings[str(level).strip().casefold()].append(level)
    similar = [level for group in spellings.values() if len(group) > 1 for level in group]
    if similar:
        warn(
            f"{variable.name!r} has levels that differ only in case or spaces: {listing(similar)}. They are fitted "
            "as different levels; to merge them, use .str.strip().str.lower() on the column."
        )
