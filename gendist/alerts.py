"""gendist's own warnings."""

import inspect
import os
import warnings

_PACKAGE = os.path.dirname(__file__) + os.sep


class GendistWarning(UserWarning):
    """Something about the data, a fit or a question that the user should know."""


def warn(message: str) -> None:
    """Issue a `GendistWarning` at the user's line: the caller of the outermost gendist function on the stack."""
    frame, depth, level = inspect.currentframe(), 1, 2
    while frame is not None:
        depth += 1
        if frame.f_code.co_filename.startswith(_PACKAGE):
            level = depth
        frame = frame.f_back
    warnings.warn(message, GendistWarning, stacklevel=level)
