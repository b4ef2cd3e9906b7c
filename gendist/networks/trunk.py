"""The covariate trunk f(x), which every default network starts with and which runs once for each row."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy import special

from gendist.design import Layout, Window
from gendist.networks.backend import Tensor, keras, tf
from gendist.networks.recurrent import Recurrent
from gendist.networks.weights import Start, dense, fixed

_EMBEDDING = 4  # Numbers that stand for one level of a wide factor.
_REACH = 4.0  # Where the layers' part of a centre stops growing, at some fifty residual standard deviations.
_BOWL_ROWS = 2000  # With fewer rows a smooth network's bowls are flatter, and so learn less noise.
_RAMPS = 8  # Smooth steps in the map from an input to its rank.


@dataclass(frozen=True)
class TrunkShape:
    """`columns` ordinary inputs and the codes of `wide` factors feed `depth` layers of `width` units.

    `waves` periodic features of the numeric inputs let the layers follow fine detail. The encoding of a `window` takes
    the place of the first columns.
    """

    columns: int
    wide: tuple[int, ...]
    width: int
    depth: int
    waves: int = 0
    window: Window | None = None

    @classmethod
    def of(cls, layout: Layout, width: int, depth: int, waves: int = 0) -> "TrunkShape":
        """Inputs are padded to a multiple of eight, so that similar tables share compiled code."""
        columns = 8 * max(1, -(-(layout.numeric + layout.dummies) // 8))
        return cls(
            columns + (layout.window.units if layout.window else 0), layout.wide, width, depth, waves, layout.window
        )

    def padded(self, x: np.ndarray) -> np.ndarray:
        """x with zero columns in front, as the trunk takes it."""
        width = self.columns + len(self.wide) + (self.window.size if self.window else 0)
        padded = np.zeros((*x.shape[:-1], width), np.float32)
        padded[..., padded.shape[-1] - x.shape[-1] :] = x
        return padded

    def describe(self) -> str:
        """The layers in a few words."""
        return f"{self.depth}x{self.width}"


class Trunk(keras.layers.Layer):
    """Gated inputs, SiLU layers, and an output layer with skip paths to its first `skipped` outputs.

    The layers see each input plus a learned multiple of its rank, which stretches the ranges where rows are dense,
    such as the first year of a growth study. One skip path is linear, and the other a bowl in each numeric input, since
    a gate would close on an input with no linear effect before the layers found its U shape. The layers reach the first
    `centres` outputs through a sinh, so that a mean can climb as steeply as its few largest rows say.
    """

    def __init__(self, shape: TrunkShape, outputs: int, skipped: int, centres: int = 0) -> None:
        super().__init__()
        self.layout, self.is_centre = shape, np.arange(skipped) < centres
        inputs = shape.columns + _EMBEDDING * len(shape.wide)
        self.gate = self.add_weight(shape=(inputs,), initializer="ones", name="gate")
        self.tables = [
            self.add_weight(shape=(levels, _EMBEDDING), initializer="zeros", name="embeddings") for levels in shape.wide
        ]
        self.knots = fixed(self, "knots", _RAMPS + 1, 1, shape.columns)
        self.warp = self.add_weight(shape=(shape.columns,), initializer="zeros", name="warp")
        if shape.waves:
            self.directions = fixed(self, "directions", shape.columns, shape.waves)
            self.frequency = self.add_weight(shape=(shape.waves,), initializer="zeros", name="frequency")
            self.phase = self.add_weight(shape=(shape.waves,), initializer="zeros", name="phase")
        sizes = [inputs + shape.waves] + [shape.width] * (shape.depth - 1)
        self.hidden = [dense(size, shape.width, "silu") for size in sizes]
        self.last = dense(shape.width, outputs)
        self.skip = self.add_weight(shape=(inputs, skipped), initializer="zeros", name="skip")
        self.curved = fixed(self, "curved", shape.columns)
        self.bowl = self.add_weight(shape=(shape.columns, skipped), initializer="zeros", name="bowl")
        self.encoder = Recurrent(shape.window) if shape.window else None
        self.built = True

    def call(self, x: Tensor, keep: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The outputs that have a skip path, and the others. `keep` [depth, rows, width] is a dropout mask."""
        if self.encoder is not None:
            window = self.encoder.window
            x = tf.concat([self.encoder.call(x[:, -window.size :]), x[:, window.units : -window.size]], axis=1)
        ordinary = x[:, : self.layout.columns]
        codes = tf.cast(x[:, self.layout.columns :], tf.int32)
        embedded = [tf.gather(table.value, codes[:, j]) for j, table in enumerate(self.tables)]
        ranks = _ranks(ordinary, self.knots.value, tf.experimental.numpy)
        gated = tf.concat([ordinary, *embedded], axis=1) * self.gate
        hidden = tf.concat([ordinary + self.warp * ranks, *embedded], axis=1) * self.gate
        if self.layout.waves:
            turns = (tf.matmul(ranks, self.directions) * self.frequency + self.phase) / (2 * np.pi)
            hidden = tf.concat([hidden, _wave(turns)], axis=1)
        for i, layer in enumerate(self.hidden):
            hidden = layer(hidden) + hidden if i and not self.layout.waves else layer(hidden)
            if keep is not None:
                hidden = hidden * keep[i]
        direct, rest = tf.split(self.last(hidden), [self.skip.shape[1], self.last.units - self.skip.shape[1]], axis=1)
        direct = tf.where(self.is_centre, 2 * tf.sinh(tf.clip_by_value(direct / 2, -_REACH, _REACH)), direct)
        bowls = (4.4 - 30 / (6 + ordinary**2)) * self.curved * self.gate[: self.layout.columns]  # Mean near 0, sd 0.7.
        return direct + tf.matmul(gated, self.skip) + tf.matmul(bowls, self.bowl), rest

    def group_norms(self, sizes: list[int]) -> list[Tensor]:
        """The norm of the output weights of each run of outputs. A penalty on it can make the run ignore x."""
        return [tf.sqrt(tf.reduce_sum(part**2) + 1e-8) for part in tf.split(self.last.kernel, sizes, axis=1)]

    def start(
        self, start: Start, rng: np.random.Generator, x: np.ndarray, layout: Layout, *, linear: bool, oblique: float
    ) -> None:
        """Start with constant outputs. A `linear` trunk's layers start at zero, where no gradient reaches them."""
        start[self.last.kernel] = 0
        # Embeddings start at zero, and learn first as intercepts: no gradient would reach them through the layers.
        intercepts = np.eye(_EMBEDDING, self.skip.shape[1]) * (np.arange(self.skip.shape[1]) < self.skip.shape[1] - 1)
        start[self.skip][self.layout.columns :] = np.tile(intercepts, (len(self.tables), 1))
        if linear:
            for layer in self.hidden:
                start[layer.kernel] = 0
            return
        numeric, first = x[:5000, : layout.numeric], self.layout.columns - layout.numeric - layout.dummies
        columns = slice(first, first + numeric.shape[1])
        knots = np.quantile(numeric, np.linspace(0, 1, _RAMPS + 1), axis=0)[:, None]
        start[self.knots][..., columns] = knots
        start[self.curved][columns] = 1 if self.layout.waves else min(len(x) / _BOWL_ROWS, 1) ** 2
        kernel, bias = start[self.hidden[0].kernel], start[self.hidden[0].bias]
        if not self.layout.waves:
            # Each unit bends at some row, and an input starts the more stretched the less normal it is.
            kernel *= np.sqrt(len(kernel) / max(layout.width, 1))
            bends = self.layout.padded(x[rng.integers(len(x), size=len(bias))])[:, : self.layout.columns]
            bias[:] = -np.einsum("uc,cu->u", bends, kernel[: self.layout.columns])
            departure = knots[1:-1, 0] - special.ndtri(np.arange(1, _RAMPS) / _RAMPS)[:, None]
            start[self.warp][columns] = np.minimum(3 * np.sqrt(np.mean(departure**2, axis=0)), 1)
        elif numeric.shape[1]:
            bias[:] = 0.3 * rng.normal(size=len(bias))
            directions, frequencies = _wave_directions(_ranks(numeric, knots, np), self.layout.waves, oblique, rng)
            start[self.directions][columns] = directions
            start[self.frequency] = frequencies
            start[self.phase] = rng.uniform(0, 2 * np.pi, self.layout.waves)
            kernel[-self.layout.waves :] /= 2

    def start_at(self, start: Start, slopes: np.ndarray, intercepts: np.ndarray) -> None:
        """Make the first outputs a linear function of the ordinary inputs."""
        start[self.skip][self.layout.columns - len(slopes) : self.layout.columns, : len(intercepts)] = slopes
        start[self.last.bias][: len(intercepts)] = intercepts


def log_spread(output: Tensor) -> Tensor:
    """log σ, where σ is exponential in the output below 1 and linear above, so that wide laws add and never explode."""
    return tf.where(output > 0, tf.math.log1p(tf.nn.relu(output)), tf.maximum(output, -8.0))


def _ranks(x: Tensor, knots: Tensor, xp: ModuleType) -> Tensor:
    """Each input's rank, smoothed, and with about unit variance. XLA adds the ramps faster than it reduces them."""
    middles, slopes = (knots[:-1] + knots[1:]) / 2, 1.6 / (knots[1:] - knots[:-1] + 0.02)
    return sum(xp.tanh((x - middles[i]) * slopes[i]) for i in range(_RAMPS)) * (3**0.5 / _RAMPS)


def _wave(turns: Tensor) -> Tensor:
    """Arcs of a parabola, which look like a sine and cost a tenth as much."""
    centred = turns - tf.floor(turns) - 0.5
    return 8 * centred * (1 - 2 * tf.abs(centred))


def _wave_directions(
    numeric: np.ndarray, waves: int, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Waves run along one input each, but for a `share` that cross the whitened inputs at random."""
    width = numeric.shape[1]
    directions = np.zeros((width, waves))
    directions[rng.permutation(width)[np.arange(waves) % width], np.arange(waves)] = 1
    frequencies = 30 ** (rng.permutation(waves) / waves)
    oblique = int(share * waves)
    if oblique and 1 < width <= 200:
        power, axes = np.linalg.eigh(np.cov(numeric.T))
        across = axes / np.sqrt(np.abs(power) + 1e-3) @ rng.normal(size=(width, oblique))
        directions[:, -oblique:] = across / np.maximum((numeric @ across).std(axis=0), 0.1)
        frequencies[-oblique:] = 8 ** rng.random(oblique)
    return directions, frequencies
