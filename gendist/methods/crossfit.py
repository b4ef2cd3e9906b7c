"""`method="auto"`: race the candidates on two folds, finish those that earn a share, and blend them."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from gendist import parallel
from gendist.design import Layout
from gendist.law.committee import MEMBERS, Team
from gendist.methods.blending import blend
from gendist.methods.candidates import Candidate
from gendist.methods.families import Classifiers, Family, Generators, Potentials
from gendist.methods.members import CONTEST_ROUNDS, Fold, Member
from gendist.methods.trained import Trained
from gendist.training.examples import Examples, Folds

_HEAT = 2  # Folds in the first round.
_RACING_ROWS = 1000  # With fewer rows, two folds say too little to drop a candidate.


def fit_gcds(examples: Examples, layout: Layout, rng: np.random.Generator, bar: tqdm) -> Trained:
    """The default generators."""
    return fit_auto(examples, layout, "gcds", rng, bar)


def fit_vqr(examples: Examples, layout: Layout, rng: np.random.Generator, bar: tqdm) -> Trained:
    """The default convex potentials."""
    return fit_auto(examples, layout, "vqr", rng, bar)


def fit_auto(examples: Examples, layout: Layout, estimator: str, rng: np.random.Generator, bar: tqdm) -> Trained:
    family = family_for(examples, estimator)(examples, layout, rng)
    split = Folds.split(examples, rng, MEMBERS)
    folds = [Fold(family, split, k, rng) for k in range(split.count)]
    teams: dict[str, list[Member]] = {}

    def extend(candidates: Sequence[Candidate], folds: Sequence[Fold]) -> None:
        jobs = [(candidate, fold) for fold in folds for candidate in reversed(candidates)]
        for member in parallel.each(lambda job: job[1].train(job[0], bar.update), jobs):
            teams.setdefault(member.candidate.name, []).append(member)

    def survivors(candidates: Sequence[Candidate], folds: Sequence[Fold]) -> list[tuple[Candidate, float]]:
        shares = blend(folds, [teams[candidate.name] for candidate in candidates])
        return [(candidate, float(share)) for candidate, share in zip(candidates, shares, strict=True) if share]

    candidates = family.candidates()
    bar.reset(len(folds) * rounds_of(candidates))
    heat = folds[:_HEAT] if examples.size >= _RACING_ROWS else folds
    extend(candidates, heat)
    if len(heat) < len(folds):
        candidates = [candidate for candidate, _ in survivors(candidates, heat)]
        bar.total = bar.n + (len(folds) - len(heat)) * rounds_of(candidates)
        extend(candidates, folds[len(heat) :])
    chosen = survivors(candidates, folds)

    contested = [candidate.name for candidate, _ in chosen if family.takes_a_critic(candidate)]
    bar.total += len(contested) * len(folds) * CONTEST_ROUNDS
    for name in contested:
        teams[name] = parallel.each(lambda member: folds[member.run.member].contest(member, bar.update), teams[name])

    law = family.law(tuple(team_of(family, teams[candidate.name], share) for candidate, share in chosen))
    runs = tuple(member.run for candidate, _ in chosen for member in teams[candidate.name])
    blended = ", ".join(f"{share:.0%} {candidate.name}" for candidate, share in chosen)
    return Trained(
        law, runs, f"{len(folds)} cross-fitted {family.noun}s{' with critics' * bool(contested)}: {blended}", split
    )


def family_for(examples: Examples, estimator: str) -> type[Family]:
    """With one response the optimal map is the quantile function, however it is learned, so vqr needs no potential."""
    if len(examples.scales) > 1:
        return Potentials if estimator == "vqr" else Generators
    return Classifiers if examples.scales[0].kind in ("binary", "categorical") else Generators


def rounds_of(candidates: Sequence[Candidate]) -> int:
    """The rounds that one member of each trains for at most."""
    return sum(candidate.schedule.chunks * candidate.schedule.chunk for candidate in candidates)


def team_of(family: Family, members: Sequence[Member], share: float) -> Team:
    """One candidate's members, in the order of their folds."""
    candidate, weights = members[0].candidate, np.stack([member.weights for member in members])
    return Team(candidate.name, family.game(candidate.trunk).shape, weights, tuple(range(len(members))), share)
