"""Reading images and their covariates, by way of the design that tables have."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from gendist import limits
from gendist.design import Design, Table, frames, read_arrays
from gendist.design.inputs import MAX_ONE_HOT
from gendist.images.pixels import Pixels, as_mask, as_stack, complete_rows

RESPONSE = "image"
_ROWS_A_CLASS = 5


@dataclass(frozen=True, eq=False)
class ImageDesign(Design):
    """A design of the covariates, whose one response stands for images of these `pixels`.

    Its table's y holds the images as they came, flattened.
    """

    pixels: Pixels = field(kw_only=True)


def read_images(
    images: Any, exog: Any = None, *, mask: Any = None, missing: str = "drop", weights: Any = None, groups: Any = None
) -> tuple[ImageDesign, Table]:
    """Learn a design from images, and from covariates or a mask. An image with a NaN pixel is an incomplete row."""
    stack = as_stack(images, "images")
    shape, covariates = stack.shape[1:], _with_classes(exog, weights if isinstance(weights, str) else None)
    hidden = None if mask is None else as_mask(mask, shape)
    if len(stack) < limits.MIN_ROWS:
        raise ValueError(f"A fit needs at least {limits.MIN_ROWS} images, but has {len(stack)}.")
    if covariates is not None and len(covariates) != len(stack):
        raise ValueError(f"There are {len(stack):,} images, but {len(covariates):,} rows of covariates.")
    if covariates is not None and RESPONSE in covariates.columns:
        raise ValueError(f"A covariate cannot be called {RESPONSE!r}, which is the response's name. Rename or drop it.")
    values = stack.reshape(len(stack), -1)
    positions = np.where(complete_rows(values, "images"), np.arange(len(values)), np.nan)
    stand_in = pd.Series(positions, None if covariates is None else covariates.index, name=RESPONSE)
    design, table = read_arrays(stand_in, covariates, missing=missing, weights=weights, groups=groups)
    values = values[table.y[:, 0].astype(np.intp)]
    parts = {part.name: getattr(design, part.name) for part in fields(design)}
    parts["formula"] = design.formula if hidden is None else "hidden pixels ~ visible pixels"
    table = replace(table, frame=table.frame.drop(columns=RESPONSE), y=values, source=None)
    return ImageDesign(**parts, pixels=Pixels.of(values, shape, hidden)), table


def given_of(pixels: Pixels, table: Table) -> np.ndarray:
    """What the fitted rows are conditioned on, before `Pixels.condition`."""
    return table.x if pixels.hidden is None else table.y


def _with_classes(exog: Any, weights: str | None) -> pd.DataFrame | None:
    """The covariates, with labels as categories: integer columns with few values, or that count off classes."""
    if exog is None:
        return None
    exog = frames.to_pandas(exog)
    if not isinstance(exog, pd.DataFrame | pd.Series) and frames.is_table(exog):
        exog = frames.as_frame(exog)
    elif np.ndim(exog) not in (1, 2):
        raise ValueError(f"The covariates must be a vector or a matrix, but have shape {np.shape(exog)}.")
    frame = pd.DataFrame(exog).copy()
    for j, (name, column) in enumerate(frame.items()):
        is_whole = column.dtype.kind in "iu" and name != weights
        if is_whole and 1 < (count := column.nunique()) <= len(column) / _ROWS_A_CLASS:
            counts_off = column.min() in (0, 1) and int(column.max()) - int(column.min()) + 1 == count
            if count <= MAX_ONE_HOT or counts_off:
                frame.isetitem(j, column.astype("category"))
    return frame
