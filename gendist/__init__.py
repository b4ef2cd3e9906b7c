"""The whole conditional distribution of a response, from a formula. Start with `gcds` or `vqr`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gendist import datasets, images
    from gendist.alerts import GendistWarning
    from gendist.diagnostics.comparison import compare
    from gendist.estimators import GCDS, VQR, gcds, vqr
    from gendist.result import Results, VQRResults
    from gendist.storage import load

__version__ = "0.1.0"
__all__ = [
    "GCDS",
    "VQR",
    "GendistWarning",
    "Results",
    "VQRResults",
    "compare",
    "datasets",
    "gcds",
    "images",
    "load",
    "vqr",
]

_HOMES = {
    "GCDS": "estimators",
    "VQR": "estimators",
    "gcds": "estimators",
    "vqr": "estimators",
    "Results": "result",
    "VQRResults": "result",
    "GendistWarning": "alerts",
    "compare": "diagnostics.comparison",
    "load": "storage",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import gendist` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'gendist' has no attribute {name!r}")
    if name in _HOMES:
        return getattr(import_module(f"gendist.{_HOMES[name]}"), name)
    return import_module(f"gendist.{name}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
