"""The ways to fit images. The keyword arguments of each are the options that a user may give."""

from typing import Any

import numpy as np

from gendist.images import autoencoding, codes, filling, principal
from gendist.images.studio import Studio
from gendist.law.images import Painted, PixelMap
from gendist.methods.published import choice, whole
from gendist.methods.trained import Trained
from gendist.networks.convolution import Pyramid
from gendist.networks.painting_paper import PlainCriticShape, PlainGeneratorShape
from gendist.networks.stack import describe, read_widths
from gendist.training.divergences import DUALS
from gendist.training.image_losses import PlainContest
from gendist.training.loop import Schedule

_WIDTH, _CODE = 32, 16
_PAPER_RATES = (3e-3, 2e-3)  # Of a generator and a critic with 32 filters. Wider ones go slower in proportion.


def gcds_auto(studio: Studio, *, noise_dim: int = _CODE, width: int = _WIDTH, rounds: int | None = None) -> Trained:
    """A decoder of a code of `noise_dim` numbers."""
    sizes = whole(noise_dim, "noise_dim", 2), whole(width, "width"), _rounds(rounds)
    return autoencoding.fit(studio, codes.mixture, *sizes, ranked=False)


def inpaint_auto(studio: Studio, *, noise_dim: int = 32, width: int = _WIDTH, rounds: int | None = None) -> Trained:
    """A generator of the hidden pixels."""
    return filling.fit(studio, whole(noise_dim, "noise_dim"), whole(width, "width"), _rounds(rounds))


def vqr_auto(studio: Studio, *, latent: Any = None, width: int | None = None, rounds: int | None = None) -> Trained:
    """A convex potential of a code of `latent` numbers, or with none of the pixels."""
    if code := _code(latent):
        filters = whole(_WIDTH if width is None else width, "width")
        return autoencoding.fit(studio, codes.potential, code, filters, _rounds(rounds), ranked=True)
    if width is not None or rounds is not None:
        raise ValueError("`width` and `rounds` are those of an autoencoder, so they go with `latent`.")
    return principal.fit(studio, codes.potential)


def vqr_paper(
    studio: Studio,
    *,
    latent: Any = None,
    potential: str = "smooth",
    widths: Any = (128, 128),
    encoder: Any = (32, 16),
    rounds: int = 1500,
) -> Trained:
    """The published potential, of a code or of all pixels. The options but `latent` are those that tables have."""
    options = {
        "potential": choice(potential, "potential", ("smooth", "icnn")),
        "widths": read_widths(widths, "widths"),
        "encoder": read_widths(encoder, "encoder"),
        "rounds": whole(rounds, "rounds"),
    }
    if code := _code(latent):
        return autoencoding.fit(studio, codes.published_potential(**options), code, _WIDTH, None, ranked=True)
    t = studio.t(np.arange(len(studio.table.y)))
    mean, sd = t.mean(axis=0), float(np.sqrt(t.var(axis=0).mean()))
    trained = codes.published_potential(**options)(studio, (t - mean) / sd)
    law = PixelMap(mean, np.empty((0, len(mean))), None, np.array([sd]), sd, trained.latent)
    return Trained(law, trained.runs, trained.networks, notes=trained.notes)


def gcds_paper(
    studio: Studio,
    *,
    generator: Any = (256, 128),
    critic: Any = (128, 256, 256),
    noise_dim: int = 100,
    divergence: str = "kl",
    rounds: int | None = None,
) -> Trained:
    """The published networks, for either task. `generator` and `critic` list the filters of their hidden layers."""
    rising, falling = read_widths(generator, "generator"), read_widths(critic, "critic")
    if not rising or not falling:
        raise ValueError("`generator` and `critic` each need the filters of at least one layer.")
    size, layout = studio.pixels.size, studio.layout if studio.pixels.hidden is None else None
    game = PlainContest(
        PlainGeneratorShape(Pyramid(size, (2,) * len(rising), rising[::-1]), layout, whole(noise_dim, "noise_dim")),
        PlainCriticShape(Pyramid(size, (2,) * len(falling), falling), layout),
        choice(divergence, "divergence", DUALS),
    )

    def noise(rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {"noise": rng.standard_normal((*rows.shape, 1, noise_dim), "f")}

    rates = tuple(rate * 32 / max(32, *body) for rate, body in zip(_PAPER_RATES, (rising, falling), strict=True))
    rounds = _rounds(rounds) or studio.rounds(game.generator.pyramid.products + game.critic.pyramid.products, passes=2)
    schedule = Schedule(rounds, rates, anneal=False, momenta=(0.5, 0.99))
    start = [studio.start(game.generator, "generator"), studio.start(game.critic, "critic")]
    weights, run = studio.train("generator", game, start, noise, schedule)
    networks = f"generator {describe(rising)}, critic {describe(falling)}, noise {noise_dim}, {divergence}"
    notes = (f"{rounds:,} rounds are few for a game from a cold start. Raise `rounds`.",) * (rounds < 1000)
    return Trained(Painted(game.generator, weights, None), (run,), networks, notes=notes)


def _rounds(rounds: Any) -> int | None:
    return None if rounds is None else whole(rounds, "rounds")


def _code(latent: Any) -> int | None:
    if latent is None or isinstance(latent, bool):
        return _CODE if latent else None
    return whole(latent, "latent", 2)
