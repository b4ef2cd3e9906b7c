"""What every method returns."""

from dataclasses import dataclass, field
from typing import Any

from gendist.law.latent import Latent
from gendist.training.examples import Folds
from gendist.training.history import Run


@dataclass(frozen=True, eq=False)
class Trained:
    """A latent law, the runs that made it, and its networks in a few words.

    With `folds` the law is calibrated and judged out of fold; without, it is left as trained and judged in sample.
    `notes` are sentences for the summary. `options` are plain data that stand in for the user's in the recipe.
    """

    latent: Latent
    runs: tuple[Run, ...]
    networks: str
    folds: Folds | None = None
    notes: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
