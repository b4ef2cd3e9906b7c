"""Images from covariates: an autoencoder, a law of its code, and then a contest that sharpens the decoder."""

import math
from dataclasses import replace

import numpy as np

from gendist.images.codes import CodeLaw
from gendist.images.pixels import chunks
from gendist.images.principal import residuals_of
from gendist.images.studio import CONTESTED, STEADY, Studio
from gendist.law.images import Coded, Encoding, Painted
from gendist.methods.trained import Trained
from gendist.networks.backend import Tensor, by_rows
from gendist.networks.convolution import Pyramid
from gendist.networks.painting import AutoencoderShape, CriticShape, DecoderShape, EncoderShape, products_of
from gendist.networks.weights import bound, template
from gendist.training.history import Run
from gendist.training.image_losses import Evidence, Sharpening
from gendist.training.loop import Batch

_DETAIL = 300  # A pattern earns a place in the code if it has more than one part in this many of the variance.
_CRITIC = 4.0  # Nats of reconstruction that a unit of the critic's suspicion is worth.


def fit(studio: Studio, code_law: CodeLaw, code: int, width: int, rounds: int | None, *, ranked: bool) -> Trained:
    """A `code` of so many numbers, and `width` filters on the finest grid. A `ranked` law keeps its encoder."""
    shape = DecoderShape(Pyramid.of(studio.pixels.size, width), studio.layout, code)
    rounds, precision = rounds or studio.rounds(products_of(shape.pyramid)), _precision(studio)
    encoding, decoder, run = _autoencoder(studio, shape, rounds, precision)
    parts = chunks(np.arange(len(studio.table.y)), studio.pixels.count)
    codes = np.concatenate([encoding.codes(studio.x(rows), studio.t(rows)) for rows in parts])
    # One scale serves the whole code. If idle numbers were magnified, ranks would not mean the same at every x.
    means, sd = codes[studio.typical].mean(axis=0), float(codes[studio.typical].std(axis=0).max() + 1e-6)
    trained = code_law(studio, (codes - means) / sd)
    law = Coded(trained.latent, means, sd, decoder, encoding if ranked else None)
    law, contests = _sharpened(studio, law, shape, codes, rounds // 4, precision)
    networks = f"variational autoencoder {shape.pyramid.describe()}, with a {trained.networks} for its code of {code}"
    networks += ", and a critic" * any(contest.kept for contest in contests)
    return Trained(law, (run, *trained.runs, *contests), networks, notes=trained.notes)


def _precision(studio: Studio) -> float:
    """1 / σ² of the pixels' errors: the grain, and a share of the variance that the covariates leave."""
    variance = np.mean(np.sum(residuals_of(studio).residuals ** 2, axis=1))
    grain = np.zeros(1) if studio.grain is None else studio.grain**2
    return float(1 / (grain.mean() + max(variance - grain.sum(), 0) / _DETAIL + 1e-6))


def _autoencoder(studio: Studio, shape: DecoderShape, rounds: int, precision: float) -> tuple[Encoding, Painted, Run]:
    game = Evidence(AutoencoderShape(shape))

    def noise(rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {"noise": rng.standard_normal((*rows.shape, 1, shape.noise_dim), "f")}

    rows = studio.judged
    judged = {"x": studio.x(rows), "images": studio.images(rows), **noise(rows, studio.rng("judging"))}

    def judge(weights: np.ndarray) -> float:
        shared = (weights, np.float32(precision))
        return float(np.log(by_rows(_row_losses, game, shared, judged, block=studio.batch, blocks=1).mean() + 1e-9))

    schedule = replace(STEADY, rounds=rounds, strengths={"precision": precision})
    start = [studio.start(game.shape, "autoencoder")]
    weights, run = studio.train("autoencoder", game, start, noise, schedule, judge if studio.folds else None)
    encoder = EncoderShape(shape)
    first, second = np.split(weights, [sum(math.prod(variable.shape) for variable in template(encoder).weights)])
    return Encoding(encoder, first), Painted(shape, second, studio.grain), run


def _row_losses(game: Evidence, shared: tuple[Tensor, Tensor], batch: Batch) -> Tensor:
    with bound(game.architectures, shared[:1]) as (network,):
        return game.row_losses(network, batch, shared[1])


def _sharpened(
    studio: Studio, law: Coded, shape: DecoderShape, codes: np.ndarray, rounds: int, precision: float
) -> tuple[Coded, tuple[Run, ...]]:
    def batches(rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        drawn = law.draw_codes(studio.x(rows.ravel()), rng.standard_normal((rows.size, 1, law.codes.noise_dim), "f"))
        return {"noise": drawn.reshape(*rows.shape, 1, -1), "code": codes[rows], **studio.speckles(rng, *rows.shape, 1)}

    def with_decoder(weights: np.ndarray) -> Coded:
        return replace(law, decoder=replace(law.decoder, weights=weights))

    game = Sharpening(shape, CriticShape(shape.pyramid.narrowed(), studio.layout))
    strengths = {"precision": precision, "critic": _CRITIC}
    schedule = replace(CONTESTED, rounds=rounds, strengths=strengths)
    weights, runs = studio.contest(game, law.decoder.weights, batches, schedule, with_decoder)
    return with_decoder(weights), runs
