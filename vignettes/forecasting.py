# %% [markdown]
# # Forecasting sunspots
#
# The yearly sunspot number rises quickly and falls slowly, never goes below zero, and is far harder to predict near a
# peak than near a trough. A linear autoregression has none of these features. We fit the years to 1958, and keep the
# last fifty for judging.

# %%
import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import statsmodels.api as sm

from gendist import gcds

SMALL = os.environ.get("GENDIST_SMALL") == "1"
OUTPUT = Path(globals().get("__file__", "forecasting.py")).parent / "output"
OUTPUT.mkdir(exist_ok=True)

raw = sm.datasets.sunspots.load_pandas().data
spots = pd.DataFrame({"spots": raw.SUNACTIVITY.to_numpy()}, index=pd.Index(raw.YEAR.astype(int), name="year"))
train, test = spots.loc[:1958], spots.loc[1959:]

# %% [markdown]
# ## Fit
#
# `lags=12` conditions each year on the twelve before it. The summary scores the latest fitted rows, each predicted from
# earlier ones alone, beside the last value. Its last table asks whether the residuals still depend on the past.

# %%
fit = gcds("spots ~ 1", train, lags=12, seed=0)
print(fit.summary())

# %% [markdown]
# ## One step at a time
#
# The usual calls predict each row from the rows before it, so we pass twelve earlier years too. This is Figure 2 of
# Sun, Jiang and Yu: quantile trajectories on the left, and the 50% and 95% bands on the right.

# %%
recent = spots.loc[1959 - 12 :]
levels = fit.quantile(recent, q=[0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975]).dropna()

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
levels[[0.1, 0.5, 0.9]].plot(ax=left, linewidth=1, ylabel="spots")
for low, high, opacity in ((0.025, 0.975, 0.2), (0.25, 0.75, 0.5)):
    right.fill_between(levels.index, levels[low], levels[high], alpha=opacity, color="C0", label=f"{high - low:.0%}")
for axes in (left, right):
    axes.plot(test.spots, "k.", label="observed")
    axes.set_xlabel("year")
    axes.legend(ncols=4, loc="upper center", frameon=False)
figure.savefig(OUTPUT / "forecasting_one_step.png", dpi=120)

# %% [markdown]
# ## Many steps ahead
#
# `forecast` feeds each draw back in, and so simulates whole paths.

# %%
ahead = fit.forecast(25, size=200 if SMALL else 1000, seed=0)
print(ahead.interval(alpha=0.1).head().round())
ahead.plot(observed=test, paths=3).savefig(OUTPUT / "forecasting_fan.png", dpi=120)

# %% [markdown]
# Paths answer questions that no table of intervals can, such as how high the next peak will be.

# %%
peaks = pd.Series(ahead.paths[:, 6:17, 0].max(axis=1))
print(peaks.quantile([0.05, 0.5, 0.95]).round(), "observed:", test.spots.iloc[6:17].max())

# %% [markdown]
# ## Is it any better than a line?
#
# `backtest` forecasts from each later year in turn. Origins overlap, so fifty years give only rough figures.

# %%
print(fit.backtest(recent, steps=5, size=50 if SMALL else 200).query("step in (1, 3, 5)").round(2))
print(fit.diagnose().summary())
