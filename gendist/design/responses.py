"""Responses: their kinds, and the values that a user gives for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from gendist import limits
from gendist.design import cells, frames
from gendist.design.cells import Label
from gendist.design.factors import Factor
from gendist.design.messages import refuse_above
from gendist.design.variables import Variable, sort_labels


@dataclass(frozen=True)
class Response:
    """One response, named as it was written. An ordered or text one is coded by position in `levels`."""

    name: str
    kind: Literal["numeric", "bool", "ordered", "text"]
    levels: tuple[Label, ...] = ()

    @classmethod
    def of(cls, factor: Factor) -> "Response":
        """Describe a factor of the left side."""
        name, value = factor.expression.name, factor.value
        if not factor.is_categorical:
            return cls(name, "numeric")
        return cls(name, "bool") if value.is_bool else cls(name, "ordered" if value.ordered else "text", value.levels)


def in_response_order(variable: Variable) -> Variable:
    """Sort levels whose order means nothing, so that a `category` is coded as the same text would be."""
    return (
        variable
        if variable.ordered and not variable.is_bool
        else replace(variable, levels=sort_labels(variable.levels))
    )


def check_response(factor: Factor, values: np.ndarray) -> None:
    """Refuse a response that has no distribution to fit."""
    name, levels = factor.expression.name, factor.value.levels
    if factor.width != 1:
        raise ValueError(f"The response `{name}` has {factor.width} columns. List responses one by one: `y1 + y2 ~ x`.")
    refuse_above(limits.MAX_CLASSES, len(levels), f"classes of the response {name!r}", "Merge the rare ones.")
    if values.min() == values.max():
        raise ValueError(
            f"The response {name!r} is constant: it is {levels[0] if levels else values.min()} in every fitted row, "
            "so it has no distribution to fit. Check the column and the choice of rows."
        )


def encode_given(outcomes: Sequence[Factor], y: Any, rows: int) -> np.ndarray:
    """float64 [rows, responses] from one value or vector for all rows, or one for each row."""
    names = [factor.expression.name for factor in outcomes]
    given = _as_columns(frames.to_pandas(y), names)
    if len(given) not in (1, rows):
        raise ValueError(f"`y` has {len(given):,} values for {rows:,} rows. Give one for all rows, or one for each.")
    columns = [_encode(factor.value, frames.column(given, name)) for factor, name in zip(outcomes, names, strict=True)]
    return np.broadcast_to(np.column_stack(columns), (rows, len(names))).copy()


def _as_columns(y: Any, names: list[str]) -> pd.DataFrame:
    if isinstance(y, pd.Series) and y.index.is_unique and set(names).issubset(y.index):
        y = y.to_dict()
    if isinstance(y, Mapping) or (isinstance(y, pd.DataFrame) and frames.has_names(y)):
        return frames.as_frame(y)
    return frames.by_position(y if pd.api.types.is_list_like(y) else [[np.asarray(y)[()]] * len(names)], names)


def _encode(value: Variable, given: pd.Series) -> np.ndarray:
    """A question may be about any number, such as the probability below infinity, or below one half for a bool."""
    return cells.as_numbers(given) if value.kind == "numeric" or value.is_bool else value.encode(given)
