"""Reading each response's support from the data, or checking the one that the user states."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gendist import limits
from gendist.design import Design, Layout, Response, Table
from gendist.design.messages import listing, refuse_above
from gendist.support.pilot import Pilot
from gendist.support.scales import Link, Scale
from gendist.support.shaping import choose_link, make_curve, make_steps, tame_rows

NAMES = ("real", "positive", "count", "binary", "ordinal", "categorical")
_FEW_VALUES = 10  # With no more distinct numbers than this, seen repeatedly, a response is ordinal.
_NEGLIGIBLE_STEP = 50  # Whole numbers are measurements if even the narrower conditional laws span this many steps.
_MOST_MASSES = 8


def learn_scales(
    design: Design,
    table: Table,
    support: Any,
    *,
    straight: bool = False,
    plain: bool = False,
    layout: Layout | None = None,
) -> tuple[Scale, ...]:
    """A scale for each response. `straight` keeps them near linear; `plain` reads numbers as real by default.

    `layout` is that of the table's x, if it is not the design's.
    """
    stated = _by_response(design, support)
    straight = straight or _are_collinear(table.y)
    scales = []
    for response, y in zip(design.responses, table.y.T, strict=True):
        default = "real" if plain and response.kind != "text" else None
        given = stated.get(response.name)
        scales.append(
            _learn(response, y, default if given is None else given, layout or design.layout, table, straight)
        )
    return tuple(scales)


def _by_response(design: Design, support: Any) -> dict[str, Any]:
    names = [response.name for response in design.responses]
    if not isinstance(support, Mapping):
        return dict.fromkeys(names, support)
    for name in support:
        if name not in names:
            raise ValueError(f"`support` names {name!r}, which is not among the responses: {listing(names)}.")
    return dict(support)


def _learn(response: Response, y: np.ndarray, stated: Any, layout: Layout, table: Table, straight: bool) -> Scale:
    values, counts = np.unique(y, return_counts=True)
    kind, low, high = _infer(response, values, counts) if stated is None else _check(response, values, stated)
    if kind in ("binary", "ordinal", "categorical"):
        refuse_above(limits.MAX_CLASSES, len(values), f"values of the {kind} response {response.name!r}", "Merge some.")
        return make_steps(kind, y, table.weights)
    if stated == "real":
        return make_curve(kind, y, Link(), step=_rounding_step(values, counts))

    whole = kind in ("count", "whole")
    masses = np.union1d(_point_masses(values, counts), values[np.isin(values, (low, high))])
    ordinary = tame_rows(y, ~np.isin(y, masses))
    if len(ordinary) < 5 or np.ptp(y[ordinary]) == 0:
        ordinary = np.arange(len(y))
    pilot = Pilot(table.x, layout, ordinary)
    link = choose_link(y, pilot, low, high, whole, straight)
    if whole and stated is None and _step_is_negligible(y[pilot.rows], link, pilot):
        kind, whole = "positive" if low == 0 else "real", False
        link = choose_link(y, pilot, low, high, whole, straight)
    low, high = (end if end in masses else bound for end, bound in ((values[0], low), (values[-1], high)))
    if whole:
        return make_curve(kind, y, link, low, high, whole=True)
    rest = ~np.isin(values, masses)
    return make_curve(kind, y, link, low, high, masses, step=_rounding_step(values[rest], counts[rest]))


def _infer(response: Response, values: np.ndarray, counts: np.ndarray) -> tuple[str, float, float]:
    """The kind of support and its bounds."""
    low = 0.0 if values[0] >= 0 else -np.inf
    if response.kind in ("text", "ordered"):
        kind = "categorical" if response.kind == "text" else "ordinal"
    elif np.array_equal(values, [0, 1]):
        kind = "binary"
    elif len(values) <= _FEW_VALUES and (counts.min() > 1 or len(values) == 2):
        kind = "ordinal"
    elif _are_whole(values).all():
        kind = "count" if low == 0 else "whole"
    else:
        kind = "positive" if low == 0 else "real"
    return kind, low, np.inf


def _check(response: Response, values: np.ndarray, stated: Any) -> tuple[str, float, float]:
    """As `_infer`, for a support that the user states and that the data must respect."""
    kind, low, high = _parse(stated)
    if response.kind == "text" and kind != "categorical":
        raise ValueError(
            f"The response {response.name!r} holds labels such as {response.levels[0]!r}, so its support cannot be "
            f"{stated!r}. Use support='categorical', or make it an ordered `category` or a number."
        )
    wrong = (values < low) | (values > high)
    if kind == "count":
        wrong |= ~_are_whole(values)
    if kind == "binary":
        wrong |= ~np.isin(values, (0, 1))
    if wrong.any():
        raise ValueError(
            f"The response {response.name!r} has the value {values[wrong][0]:g}, which lies outside "
            f"support={stated!r}. Correct the value, or state another support."
        )
    return kind, low, high


def _parse(stated: Any) -> tuple[str, float, float]:
    if isinstance(stated, str) and stated in NAMES:
        return stated, 0.0 if stated in ("positive", "count") else -np.inf, np.inf
    if isinstance(stated, tuple | list) and len(stated) == 2 and not any(isinstance(end, str) for end in stated):
        low, high = (float(open_ if end is None else end) for end, open_ in zip(stated, (-np.inf, np.inf), strict=True))
        if low < high:
            return "bounded", low, high
    raise ValueError(f"`support` must be one of {listing(NAMES)}, a pair (low, high) or a dict, not {stated!r}.")


def _are_whole(values: np.ndarray) -> np.ndarray:
    return (values == np.round(values)) & (np.abs(values) < 2**51)


def _are_collinear(y: np.ndarray) -> bool:
    """Whether one response is a linear function of the others, a relation that curved scales would bend."""
    return 1 < y.shape[1] <= 100 and np.linalg.eigvalsh(np.corrcoef(y.T))[0] < 1e-8


def _step_is_negligible(y: np.ndarray, link: Link, pilot: Pilot) -> bool:
    narrow = pilot.spread(link.forward(y)) * np.exp(-np.quantile(link.log_slope(y), 0.9))
    return narrow > _NEGLIGIBLE_STEP


def _point_masses(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Values with at least five times the rows of the fifth most common value near them.

    Rounding and heaping make many values equally common, so neither passes.
    """
    common = np.flatnonzero(counts >= max(5, 0.002 * counts.sum()))
    nearby = sliding_window_view(np.pad(counts, 100, constant_values=1), 201)[common]
    found = common[counts[common] >= 5 * np.sort(nearby, axis=1)[:, -5]]
    return values[found[np.argsort(-counts[found], kind="stable")][:_MOST_MASSES]]


def _rounding_step(values: np.ndarray, counts: np.ndarray) -> float:
    """The usual gap between values, if most rows are tied with others; otherwise zero."""
    tied = len(values) > _FEW_VALUES and counts.sum() > 3 * len(values)
    return float(np.quantile(np.diff(values), 0.25)) if tied else 0.0
