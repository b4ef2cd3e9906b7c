"""The conditional law of the responses: a latent law, calibrated and decoded.

Methods take a block of encoded rows x [rows, width]. Responses y and noise are [rows, m, ...].
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from gendist.law.latent import Latent, even_noise
from gendist.law.margin import Margin
from gendist.numerics import interpolate, normal_between, normal_log_density, normal_log_mass
from gendist.support.scales import Scale, cells_of


@dataclass(frozen=True, eq=False)
class Calibration:
    """What held-out rows taught about a latent law.

    `levels` [2, k] maps one response's normal scores to calibrated ones. `stretch` [d] widens a joint law about its
    centre. `tails` has, for each lumpy response by position, pairs [2, k] of alpha and the tail probability at which
    whole-valued ends leave out no more than alpha. `regions` has, for each kind, pairs [2, k] of a strangeness and
    the log share of rows that are as strange. `rows` is the effective number of rows behind all this.
    """

    levels: np.ndarray | None = None
    stretch: np.ndarray | None = None
    tails: dict[str, np.ndarray] = field(default_factory=dict)
    regions: dict[str, np.ndarray] = field(default_factory=dict)
    rows: float = np.inf


@dataclass(frozen=True, eq=False)
class Law:
    """`calibration` suits all members together, and `fold_calibration` those that held out one fold."""

    latent: Latent
    scales: tuple[Scale, ...]
    calibration: Calibration = field(default_factory=Calibration)
    fold_calibration: Calibration = field(default_factory=Calibration)

    def of_folds(self, folds: Collection[int]) -> "Law":
        """The law under the networks that never saw these folds."""
        return replace(self, latent=self.latent.of_folds(folds), calibration=self.fold_calibration)

    @property
    def joint(self) -> bool:
        """Whether there are several responses."""
        return len(self.scales) > 1

    @property
    def noise_dim(self) -> int:
        """The number of standard normal values that make one draw."""
        return self.latent.noise_dim if self.joint else 1

    @property
    def region_kinds(self) -> tuple[str, ...]:
        """The kinds of region that this law has; the first is its default."""
        return ("density",) * self.latent.has_density + ("rank",) * (self.latent.has_ranks or not self.joint)

    def margins(self, x: np.ndarray, responses: Sequence[int] | None = None) -> list[Margin]:
        """The law of each response, or of those at these positions."""
        responses = range(len(self.scales)) if responses is None else responses
        tables, levels, stretch = self.latent.tables(x, responses), self.calibration.levels, self.calibration.stretch
        if levels is not None:
            tables = [(t, interpolate(z, *levels)) for t, z in tables]
        if stretch is not None:
            centre = self.latent.centre(x)[..., None]
            pairs = zip(responses, tables, strict=True)
            tables = [(centre[:, j] + stretch[j] * (t - centre[:, j]), z) for j, (t, z) in pairs]
        return [Margin(t, z, self.scales[j]) for j, (t, z) in zip(responses, tables, strict=True)]

    def generate(self, x: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Responses [rows, m, d] from standard normal noise [rows, m, noise_dim]."""
        if not self.joint:
            return self.margins(x)[0].at_score(noise[..., 0])[..., None]
        return self._decoded(self._stretched(x, self.latent.generate(x, noise)))

    def sample(self, x: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws [rows, size, d]."""
        return self.generate(x, rng.standard_normal((len(x), size, self.noise_dim), np.float32))

    def even_draws(self, x: np.ndarray, size: int) -> np.ndarray:
        """Evenly spread draws [rows, size, d], which are the same at every call."""
        return self.generate(x, even_noise(len(x), size, self.noise_dim))

    def correlation(self, x: np.ndarray, responses: Sequence[int]) -> np.ndarray:
        """[rows, responses, responses], from even draws. Rare parts of a law count, so few responses get many."""
        if len(responses) == 1:
            return np.ones((len(x), 1, 1))
        draws = self.even_draws(x, 8192 if len(self.scales) <= 3 else 1024)[..., responses]
        draws -= draws.mean(axis=1, keepdims=True)
        draws /= np.maximum(np.linalg.norm(draws, axis=1, keepdims=True), 1e-300)
        return np.where(np.eye(len(responses), dtype=bool), 1.0, np.clip(draws.swapaxes(1, 2) @ draws, -1, 1))

    def covariance(self, x: np.ndarray, responses: Sequence[int]) -> np.ndarray:
        """[rows, responses, responses], with the margins' own variances."""
        sd = np.sqrt(np.stack([margin.variance() for margin in self.margins(x, responses)], axis=1))
        return self.correlation(x, responses) * sd[:, None] * sd[:, :, None]

    def ranks(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The noise that generates y, or the middle of that which generates a lump."""
        if not self.joint:
            return normal_between(*self.margins(x)[0].scores(y[..., 0]), 0.5)[..., None]
        t = np.clip(normal_between(*cells_of(self.scales, y), 0.5), -1e3, 1e3)
        return self.latent.ranks(x, self._stretched(x, t, inverse=True))

    def log_prob(self, x: np.ndarray, y: np.ndarray, *, points: int = 64) -> np.ndarray:
        """The log density [rows, m], which is a mass in each response that lies on a lump.

        In a joint law that mass is an average over so many `points` of the lump's cell; one point is its middle.
        """
        if not self.joint:
            return self.margins(x)[0].log_prob(y[..., 0])
        shares = np.full((1, len(self.scales)), 0.5)
        if points > 1 and any(scale.lumpy for scale in self.scales):
            shares = special.ndtr(even_noise(1, points, len(self.scales))[0].astype(np.float64))
        t, log_room = self._points_and_room(y[:, :, None], shares)
        inner = self._stretched(x, np.clip(t, -1e6, 1e6).reshape(len(x), -1, len(self.scales)), inverse=True)
        log_density = self.latent.log_prob(x, inner).reshape(log_room.shape) - self._log_stretch
        return special.logsumexp(log_density + log_room, axis=2) - np.log(len(shares))

    def draws_with_log_prob(self, x: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """`even_draws`, and their log densities as `log_prob` gives them, but roughly at lumps."""
        noise = even_noise(len(x), size, self.noise_dim)
        if not self.joint:
            (margin,) = self.margins(x)
            y = margin.at_score(noise[..., 0])
            return y[..., None], margin.log_prob(y)
        t, log_density = self.latent.generate_with_log_prob(x, noise)
        y = self._decoded(self._stretched(x, t))
        return y, log_density - self._log_stretch + self._points_and_room(y, 0.5)[1]

    def intervals(self, x: np.ndarray, alphas: Sequence[float], responses: Sequence[int]) -> np.ndarray:
        """The ends [rows, responses, alphas, 2] of equal-tailed intervals."""
        ends = []
        for j, margin in zip(responses, self.margins(x, responses), strict=True):
            tails = np.array([self.tail(j, alpha) for alpha in alphas])
            ends.append(margin.quantile(np.c_[tails, 1 - tails].reshape(1, -1)))
        return np.stack(ends, axis=1).reshape(len(x), len(responses), len(alphas), 2)

    def tail(self, response: int, alpha: float) -> float:
        """The probability left out on each side. A lumpy response leaves out more, since its ends count as inside."""
        alphas, tails = self.calibration.tails.get(str(response), ([], []))
        known = np.searchsorted(alphas, alpha + 1e-12)
        return float(tails[known - 1]) if known else alpha / 2

    def _decoded(self, t: np.ndarray) -> np.ndarray:
        return np.stack([scale.decode(t[..., j]) for j, scale in enumerate(self.scales)], axis=-1)

    def _stretched(self, x: np.ndarray, t: np.ndarray, *, inverse: bool = False) -> np.ndarray:
        stretch = self.calibration.stretch
        if stretch is None:
            return t
        centre = self.latent.centre(x)[:, None]
        return centre + (1 / stretch if inverse else stretch) * (t - centre)

    @property
    def _log_stretch(self) -> float:
        return 0.0 if self.calibration.stretch is None else float(np.log(self.calibration.stretch).sum())

    def _points_and_room(self, y: np.ndarray, shares: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """Latent points in y's cells, and the log factor that turns a latent density there into a density or mass."""
        low, high = cells_of(self.scales, y)
        t = normal_between(low, high, shares)
        room = np.stack([scale.log_slope(y[..., j]) for j, scale in enumerate(self.scales)], axis=-1)
        room = np.broadcast_to(room, t.shape)
        if any(scale.lumpy for scale in self.scales):
            with np.errstate(invalid="ignore"):
                room = np.where(high > low, normal_log_mass(low, high) - normal_log_density(t), room)
        return t, room.sum(axis=-1)
