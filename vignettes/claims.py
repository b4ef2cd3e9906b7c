# %% [markdown]
# # Pricing claims that are mostly zero
#
# Most motor policies cost nothing in a year, and a few cost a great deal. One fit gives the chance of a claim, the
# pure premium and the tail risk of each policy, and of the whole portfolio. The policies are simulated, so every
# answer can be held against the truth.

# %%
import os
from pathlib import Path

import numpy as np
import pandas as pd

import gendist
from gendist import gcds

SMALL = os.environ.get("GENDIST_SMALL") == "1"
OUTPUT = Path(globals().get("__file__", "claims.py")).parent / "output"
OUTPUT.mkdir(exist_ok=True)


def simulate(n, seed):
    """A Poisson number of lognormal claims. Young drivers claim more often, and dear cars cost more."""
    rng = np.random.default_rng(seed)
    age, exposure = rng.uniform(18, 80, n), rng.uniform(0.1, 1, n)
    area, value = rng.choice(["rural", "town", "city"], n), rng.lognormal(2.7, 0.5, n)
    rate = exposure * (0.12 + 0.5 * np.exp((18 - age) / 8)) * np.where(area == "city", 1.5, 1)
    median = 300 * np.sqrt(value)
    claimant = np.repeat(np.arange(n), rng.poisson(rate))
    cost = np.bincount(claimant, median[claimant] * rng.lognormal(0, 0.9, len(claimant)), n)
    policies = pd.DataFrame({"cost": cost, "age": age, "area": area, "value": value, "exposure": exposure})
    return policies.assign(true_premium=rate * median * np.exp(0.9**2 / 2))


past, coming = simulate(2000 if SMALL else 30_000, seed=0), simulate(1000 if SMALL else 10_000, seed=1)
print(f"{(past.cost == 0).mean():.1%} of policies had no claim.")

# %% [markdown]
# ## The fit
#
# Exposure, the part of the year for which a policy ran, enters as a covariate. An offset would scale the mean, but a
# shorter policy has fewer claims, not smaller ones, and the fit learns that. The summary shows that the point mass at
# zero was found. With so many zeros a central interval says little, since it is often the single point zero, which
# covers safe drivers more often than risky ones. High quantiles are the better measure of risk.

# %%
fit = gcds("cost ~ age + area + value + np.log(exposure)", past)
print(fit.summary())

drivers = fit.grid(age=[20, 50], exposure=1.0)
fit.plot_density(drivers).savefig(OUTPUT / "claims_density.png", dpi=150)

# %% [markdown]
# ## A tariff
#
# The pure premium is the mean. The value at risk is a high quantile, and the expected shortfall is the mean beyond it.
# `expect` prices any other contract, such as one with a deductible of 500 and a limit of 10,000.

# %%
tariff = fit.grid(age=[20, 30, 50], area=["rural", "city"], exposure=1.0)
prices = {
    "P(claim)": 1 - fit.cdf(tariff, y=0),
    "premium": fit.mean(tariff),
    "with deductible": fit.expect(tariff, func=lambda cost: np.clip(cost - 500, 0, 10_000)),
    "VaR 99%": fit.quantile(tariff, q=0.99),
    "ES 99%": fit.tail_mean(tariff, q=0.99),
}
print(pd.DataFrame(prices).droplevel("exposure").round(2))

fit.plot_effect("age", by="area", at={"exposure": 1.0}).savefig(OUTPUT / "claims_premium.png", dpi=150)

# %% [markdown]
# ## Do the premiums pay for the claims?
#
# Sort next year's policies into fifths by premium. The observed costs are noisy, since a few claims make up much of
# them; the true premiums are what they would average to. About 1% of policies should pass their 99% quantile.

# %%
book = coming.assign(premium=fit.mean(coming))
fifths = pd.qcut(book.premium, 5, labels=range(1, 6)).rename("fifth")
print(book.groupby(fifths, observed=True)[["premium", "true_premium", "cost"]].mean().round(1))
print(fit.calibration(coming, q=[0.95, 0.99, 0.995]).round(4))

# %% [markdown]
# ## The portfolio
#
# Draws are independent across policies, so their sum is a draw of the year's total. That leaves out shocks that hit
# many policies at once, and the error of the fit itself, so real capital needs a margin on top.

# %%
totals = fit.sample(coming, size=200 if SMALL else 2000, seed=0).sum(axis=0)
print(f"Expected total {totals.mean():,.0f} (truth {coming.true_premium.sum():,.0f}).")
print(f"One year in a hundred costs over {np.quantile(totals, 0.99):,.0f}. This one cost {coming.cost.sum():,.0f}.")

# %% [markdown]
# ## Handing the model over
#
# The saved file holds no policy and no code, and gives the same prices.

# %%
fit.save(OUTPUT / "claims.gendist")
print(gendist.load(OUTPUT / "claims.gendist").mean({"age": 35, "area": "town", "value": 20, "exposure": 0.5}))
