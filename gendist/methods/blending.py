"""Choosing each candidate's share of the law by how the blend does on held-out rows."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from gendist.law.scores import mean_distance
from gendist.methods.members import Fold, Member

_LEAST_SHARE = 0.08
_OPTIMISM = 5.0  # Nats, over all rows, by which choosing checkpoints on the same rows flatters a trained candidate.


def blend(folds: Sequence[Fold], members: Sequence[Sequence[Member]]) -> np.ndarray:
    """The share of each candidate, given as its members for these folds.

    It minimises the mean of two proper scores of the mixture: the log score, which sees shape and tails, and the
    log of the CRPS, which is steadier and forgives overconfidence.
    """
    family = folds[0].family
    losses = np.array([np.concatenate([member.losses for member in team]) for team in members])
    losses = family.nats(np.nan_to_num(losses, nan=1e9, posinf=1e9), float(np.nanmin(losses.mean(axis=1))))
    likelihoods = np.exp(losses.min(axis=0) - losses)
    excess = losses.mean(axis=1) - losses.mean(axis=1).min()
    trained = np.array([not team[0].candidate.linear for team in members])
    crps = None if members[0][0].draws is None else _crps_terms(folds, members)

    def objective(shares: np.ndarray) -> float:
        score = -np.log(shares @ likelihoods + 1e-12).mean() if family.mixes else shares @ excess
        if crps is not None:
            errors, spreads = crps
            score = (score + np.log(errors @ shares - spreads @ shares @ shares / 2 + 1e-12).sum()) / 2
        return score + _OPTIMISM * (shares @ trained) / losses.shape[1]

    count = len(members)
    shares = optimize.minimize(
        objective,
        np.full(count, 1 / count),
        method="SLSQP",
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        options={"ftol": 1e-8},
    ).x
    shares = np.where(shares >= _LEAST_SHARE, shares, 0)
    return shares / shares.sum()


def _crps_terms(folds: Sequence[Fold], members: Sequence[Sequence[Member]]) -> tuple[np.ndarray, np.ndarray]:
    """E|X_a - y| [responses, a] and E|X_a - X_b| [responses, a, b], of which a mixture's CRPS is a quadratic form."""
    observed = np.concatenate([fold.observed for fold in folds])
    draws = [np.concatenate([member.draws for member in team]) for team in members]
    size, count = draws[0].shape[-1], len(draws)
    errors = np.stack([np.abs(each - observed[..., None]).mean(axis=(0, 2)) for each in draws], axis=1)
    own = [mean_distance(each).mean(axis=0) for each in draws]
    spreads = np.empty((len(errors), count, count))
    for a in range(count):
        spreads[:, a, a] = own[a]
        for b in range(a):
            pooled = mean_distance(np.concatenate([draws[a], draws[b]], axis=-1)).mean(axis=0) * (2 * size - 1)
            same_noise = np.abs(draws[a] - draws[b]).mean(axis=(0, 2))
            spreads[:, a, b] = spreads[:, b, a] = (pooled - same_noise) / (size - 1) - (own[a] + own[b]) / 2
    return errors, spreads
