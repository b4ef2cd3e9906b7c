"""Learning a design that is right for the whole of a Dask table, however it is sorted.

Types, scaling and knots come from a random sample. Its `witnesses` are added: the rows that hold a level, an extreme or
a kind of value which the sample lacks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gendist import limits
from gendist.design import Design, Table, cells, frames, read_formula
from gendist.design.factors import Rows, labels_of
from gendist.design.formula import columns_of, parse, refuse_other_than_text
from gendist.design.partitions import Partitions, empty_like, is_lazy, lots
from gendist.design.reading import Selection


@dataclass(frozen=True, eq=False)
class Survey:
    """The `lazy` rows that can be fitted, their `count`, and the `share` of them whose lots put them in the sample.

    The sample is the first `sampled` rows of the `table`, and the witnesses follow.
    """

    design: Design
    table: Table
    lazy: Any
    partitions: Partitions
    count: int
    share: float
    sampled: int


def survey(formula: str, data: Any, scope: Mapping[str, object], subset: Any, **options: Any) -> Survey:
    """Read the table three times. `options` are `missing`, `weights` and `groups`."""
    refuse_other_than_text(formula)
    for name in ("weights", "groups"):
        if not isinstance(options[name], str | None):
            raise ValueError(f"With a Dask table, `{name}` must be the name of one of its columns.")
    empty, data = frames.as_frame(empty_like(data)), _subset(data, subset)
    parsed = parse(formula, empty, scope, (options["weights"], options["groups"]))
    selection = Selection(columns_of(parsed.responses + parsed.covariates), **options)
    selection.usable(empty)
    counts = Partitions(data).each(
        lambda part, _, rule: (len(part), rule.usable(frames.as_frame(part))[0].sum()), selection
    )
    total, count = np.sum(list(counts), axis=0).tolist()

    lazy = data.map_partitions(lambda part: part[selection.usable(frames.as_frame(part))[0]], meta=empty_like(data))
    partitions, share = Partitions(lazy), limits.HELD_ROWS / max(count, 1)
    source = partitions if count >= limits.MIN_ROWS else Partitions(data)  # The refusal then names the missing cells.
    sample = pd.concat(source.each(lambda part, number, _: part[lots(len(part), number) < share]))
    design, table = read_formula(formula, sample, scope=scope, **options)
    if len(sample) < count:
        witnesses = [rows for rows in partitions.each(_witnesses, _Known.of(design, table)) if len(rows)]
        design, table = read_formula(formula, pd.concat([sample, *witnesses]), scope=scope, **options)
    return Survey(design, replace(table, dropped=total - count), lazy, partitions, count, share, len(sample))


def _subset(data: Any, subset: Any) -> Any:
    if subset is None:
        return data
    if not (isinstance(subset, str) or is_lazy(subset)):
        raise ValueError("With a Dask table, `subset` must be a boolean column's name or a boolean Dask Series.")
    if isinstance(subset, str):
        frames.column(empty_like(data), subset)
    mask = data[subset] if isinstance(subset, str) else subset
    if not pd.api.types.is_bool_dtype(mask.dtype):
        raise ValueError(f"`subset` must hold True and False, not {mask.dtype}.")
    return data[mask.fillna(False)]


@dataclass(frozen=True, eq=False)
class _Known:
    """What the sample shows: the `ranges` of its numbers, and the `values` of each response that has few."""

    design: Design
    ranges: dict[str, tuple[float, float]]
    values: dict[str, np.ndarray]

    @classmethod
    def of(cls, design: Design, table: Table) -> "_Known":
        variables = [one for one in (*design.variables, *design.response_variables) if one.kind != "categorical"]
        numbers = {one.name: one.encode(table.frame[one.name]) for one in variables}
        values = {one.name: np.unique(numbers[one.name]) for one in design.response_variables if one.name in numbers}
        ranges = {name: (column.min(), column.max()) for name, column in numbers.items()}
        return cls(design, ranges, {name: own for name, own in values.items() if len(own) <= limits.MAX_CLASSES})


def _witnesses(part: pd.DataFrame, _: int, known: _Known) -> pd.DataFrame:
    design, frame = known.design, frames.as_frame(part)
    if len(frame) == 0:
        return part
    variables = {one.name: one for one in (*design.variables, *design.response_variables)}
    found, numbers = [], {}
    for name, variable in variables.items():
        if variable.kind == "categorical":
            rows, labels = _new_labels(frame[name], variable.levels)
            variables[name] = replace(variable, levels=(*variable.levels, *labels))
            found.append(rows)
        column = numbers[name] = variables[name].encode(frame[name])
        if name in known.ranges:
            low, high = known.ranges[name]
            found.append(np.array([column.argmin(), column.argmax()])[[column.min() < low, column.max() > high]])
        if name in known.values:
            values, first = np.unique(column, return_index=True)
            found.append(first[~np.isin(values, known.values[name])][: limits.MAX_CLASSES])
    for variable in design.response_variables:
        found.append(np.flatnonzero(numbers[variable.name] % 1)[:1])

    inside = np.ones(len(frame), bool)  # A transform need not be defined beyond the sample; those rows are witnesses.
    for name, (low, high) in known.ranges.items():
        inside &= (low <= numbers[name]) & (numbers[name] <= high)
    rows_inside = Rows(variables, numbers, frame.index).take(inside, tuple(numbers))
    for factor in (*design.outcomes, *design.inputs.factors):
        if factor.is_categorical and not factor.expression.is_column:
            labels_inside = labels_of(factor, design.functions, rows_inside)
            found += [
                np.flatnonzero(inside)[_new_labels(labels_inside, factor.value.levels)[0]],
                np.flatnonzero(~inside),
            ]
    return part.iloc[np.unique(np.concatenate(found))]


def _new_labels(values: pd.Series, levels: tuple[Any, ...]) -> tuple[np.ndarray, list[Any]]:
    """The first row of each label that is not among the levels, and those labels."""
    codes, labels = cells.as_labels(values)
    present, first = np.unique(codes, return_index=True)
    seen = {*levels, *map(str, levels)}
    new = np.array([not {labels[code], str(labels[code])} & seen for code in present], bool)
    return first[new], [labels[code] for code in present[new]]
