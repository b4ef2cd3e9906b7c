# %% [markdown]
# # Vector quantiles
#
# Quantiles of each response alone say nothing about how the responses go together. A vector quantile does: it maps a
# point of the unit square to a pair of responses, and uniform points to the whole joint distribution.

# %%
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import gendist
from gendist import vqr

SMALL = os.environ.get("GENDIST_SMALL") == "1"
OUTPUT = Path(globals().get("__file__", "vector_quantiles.py")).parent / "output"
OUTPUT.mkdir(exist_ok=True)

# %% [markdown]
# ## What separate quantiles miss
#
# These are the three shapes in Figure 1 of Sun, Jiang and Yu. The eight Gaussians have no covariate. The moons and the
# spirals have a label, shown by colour.

# %%
rng, n = np.random.default_rng(0), 300 if SMALL else 3000


def around(radius, angle, noise, label=0, shift=0):
    points = radius * np.exp(1j * angle) + shift + noise * (rng.standard_normal(n) + 1j * rng.standard_normal(n))
    return pd.DataFrame({"y1": points.real, "y2": points.imag, "label": label})


moon, arm, along = rng.integers(2, size=n), rng.integers(3, size=n), rng.random(n)
shapes = {
    "Eight Gaussians": ("1", around(4, rng.integers(8, size=n) * np.pi / 4, 0.35)),
    "Half moons": ("C(label)", around(1, np.pi * (along + moon), 0.08, moon, moon * (1 + 0.5j))),
    "Spirals": ("C(label)", around(0.3 + 2 * along, 4 * along + 2 * np.pi * arm / 3, 0.08, arm)),
}
if SMALL:
    shapes = {"Half moons": shapes["Half moons"]}

# %%
figure, grid = plt.subplots(
    len(shapes), 3, figsize=(9, 3 * len(shapes)), sharex="row", sharey="row", squeeze=False, layout="constrained"
)
for axes, (name, (covariates, data)) in zip(grid, shapes.items(), strict=True):
    together = vqr(f"y1 + y2 ~ {covariates}", data).sample(data, size=1, seed=0)[:, 0]
    apart = [vqr(f"y{j} ~ {covariates}", data).sample(data, size=1, seed=j) for j in (1, 2)]
    panels = {name: data[["y1", "y2"]].to_numpy(), "Fitted together": together, "Each alone": np.hstack(apart)}
    for ax, (title, points) in zip(axes, panels.items(), strict=True):
        ax.scatter(*points.T, c=np.array(["#0072B2", "#D55E00", "#009E73"])[data.label], s=3, linewidths=0)
        ax.set(title=title, xticks=[], yticks=[])
figure.savefig(OUTPUT / "vector_quantiles_shapes.png")

# %% [markdown]
# Each response alone has the right margin, yet the pairs land where no data are. The joint fit keeps the shape. Its map
# is continuous, so it leaves a little probability in the gaps between clusters and inside curves.
#
# ## Shell and meat
#
# For an abalone of a given sex and length, which weights of shell and of meat are usual?

# %%
abalone = gendist.datasets.abalone().sample(frac=1, random_state=0)
train, test = abalone[: 400 if SMALL else 3759], abalone[3759:]
joint = vqr("shell_weight + shucked_weight ~ sex + length", train)
print(joint.summary())

# %% [markdown]
# Here are the 90% regions at three lengths. Two 90% intervals, one for each weight, would make a box that holds fewer
# than 90% of the animals.

# %%
joint.plot_region(joint.grid(length=[0.35, 0.55, 0.7]), alpha=0.1).savefig(OUTPUT / "vector_quantiles_regions.png")

ends, weights = joint.interval(test, alpha=0.1), ["shell_weight", "shucked_weight"]
in_box = np.all([test[name].between(ends[name, "lower"], ends[name, "upper"]) for name in weights], axis=0)
in_region = joint.region(test, alpha=0.1).contains()
print(f"The regions hold {in_region.mean():.1%} of new rows, and the boxes {in_box.mean():.1%}.")

# %% [markdown]
# ## Outliers
#
# A p-value is the share of animals whose pair of weights is at least as unlikely, given sex and length. Each row is
# judged by networks that never saw it. The ranks say in which direction it is odd: near 0 is light, and near 1 heavy.
# A part that weighs more than the whole animal can only be an error in the record.

# %%
judged = train[["sex", "length", "whole_weight", *weights]].assign(pvalue=joint.outlier_pvalues())
print(judged.join(joint.rank().add_prefix("rank_")).nsmallest(8, "pvalue").round(4).to_string())
