"""The law of a few numbers that stand for an image, fitted by the networks that tables use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gendist.images.studio import Studio
from gendist.methods import vqr_paper
from gendist.methods.families import Family, Generators, Potentials
from gendist.methods.members import Fold
from gendist.methods.race import rounds_of, team_of
from gendist.methods.trained import Trained
from gendist.networks.trunk import TrunkShape
from gendist.support.affine import affine
from gendist.training.examples import Examples
from gendist.training.losses import Duality, Likelihood

CodeLaw = Callable[[Studio, np.ndarray], Trained]
"""Fits the law of each row's standardised code, given the covariates."""

_COMPONENTS = 16
_SHORT = 16  # Numbers of a code that the potential of tables serves as it is.


@dataclass(frozen=True, eq=False)
class _Codes(Examples):
    """Rows whose responses are already continuous and standardised."""

    def latent(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The codes, jittered so that they have a density even if images repeat."""
        return self.y[rows] + 0.01 * rng.standard_normal((*rows.shape, self.y.shape[1]), "f")


class _Mixtures(Generators):
    """A code has many clusters, and one network can afford more components than a cross-fitted team."""

    few = np.inf  # Each class of images has a shape of its own, which must not be held still.

    def game(self, trunk: TrunkShape) -> Likelihood:
        """The log score."""
        game = super().game(trunk)
        return replace(game, shape=replace(game.shape, components=_COMPONENTS))


class _Potentials(Potentials):
    """A long code needs more factors and planes than a table's few responses, for each class to have its own shape."""

    few = np.inf

    def game(self, trunk: TrunkShape) -> Duality:
        """The dual of optimal transport."""
        game = super().game(trunk)
        long = replace(game.shape, factors=min(2 * self.responses, 96), groups=2, planes=64)
        return replace(game, shape=long) if self.responses > _SHORT else game


def mixture(studio: Studio, codes: np.ndarray) -> Trained:
    """One of the default generators."""
    return _one_member(_Mixtures, studio, codes)


def potential(studio: Studio, codes: np.ndarray) -> Trained:
    """One of the default convex potentials."""
    return _one_member(_Potentials, studio, codes)


def published_potential(**options: Any) -> CodeLaw:
    """The potential of Sun, Jiang and Yu, with the options that it has for tables."""

    def fit(studio: Studio, codes: np.ndarray) -> Trained:
        def work() -> tuple[Any, ...]:
            studio.announce("potential", 0)
            found = vqr_paper.fit(_examples(studio, codes), studio.layout, studio.rng("code"), studio.bar, **options)
            return found.latent, found.runs, found.networks, None, found.notes

        return Trained(*studio.checkpoint.stage("code", work))

    return fit


def _one_member(kind: type[Family], studio: Studio, codes: np.ndarray) -> Trained:
    def work() -> tuple[Any, ...]:
        assert studio.folds is not None
        rng = studio.rng("code")
        family = kind(_examples(studio, codes), studio.layout, rng)
        smooth = next(candidate for candidate in family.candidates() if candidate.name == "smooth")
        candidate = replace(smooth.rescheduled(smooth.schedule.rounds // 3), name="code")
        studio.announce("code", rounds_of([candidate]))
        member = Fold(family, studio.folds, 0, rng).train(candidate, studio.bar.update)
        return family.law((team_of(family, [member], 1.0),)), (member.run,), family.noun

    return Trained(*studio.checkpoint.stage("code", work))


def _examples(studio: Studio, codes: np.ndarray) -> Examples:
    table, scales = studio.table, (affine(0.0, 1.0),) * codes.shape[1]
    return _Codes(table.x, codes, table.weights, table.groups, scales, studio.training.rows)
