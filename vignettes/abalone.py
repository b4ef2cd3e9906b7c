# %% [markdown]
# # The age of abalone
#
# An abalone's age is read by cutting its shell and counting rings under a microscope. How much do the easy
# measurements say about that count? We follow section 6.2 of Zhou, Jiao, Liu and Huang (2021), first with their
# algorithm and then with gendist's defaults.

# %%
import os
from pathlib import Path

import pandas as pd

import gendist
from gendist import gcds

SMALL = os.environ.get("GENDIST_SMALL") == "1"
OUTPUT = Path(globals().get("__file__", "abalone.py")).parent / "output"
OUTPUT.mkdir(exist_ok=True)

abalone = gendist.datasets.abalone().sample(frac=1, random_state=0)
train, test = abalone[: 600 if SMALL else 3759], abalone[3759:]

# %% [markdown]
# ## The published analysis
#
# A generator turns five normal numbers and the covariates into a number of rings. A critic tries to tell its draws
# from the data. The networks and the 90/10 split are the paper's.

# %%
networks = {"generator": (50, 20), "critic": (50, 25), "noise_dim": 5}
paper = gcds("rings ~ .", train, method="paper", **networks)
print(paper.summary())

# %% [markdown]
# The paper's Figure 2 shows the distribution of rings for each sex, at that sex's average measurements. Infants have
# the fewest, and every distribution leans to the right.

# %%
typical = train.drop(columns="rings").groupby("sex", observed=True).mean()
typical["sex"] = typical.index
paper.plot_density(typical).savefig(OUTPUT / "abalone_paper_densities.png")

# %% [markdown]
# Its Figure 3 shows a 90% prediction interval for each of the 418 test animals. Such an interval is for one animal's
# own count. It is not a confidence interval for a mean, and more data would hardly narrow it.

# %%
paper.plot_intervals(test, alpha=0.1, by="sex").savefig(OUTPUT / "abalone_paper_intervals.png")
print(paper.coverage(test, alpha=0.1, by="sex").round(3))

# %% [markdown]
# ## The defaults
#
# With no options, gendist sees that rings are counts, cross-fits its networks, and calibrates them on rows that they
# did not train on. The distributions are now probabilities of whole numbers, and the intervals have whole ends.

# %%
fit = gcds("rings ~ .", train)
print(fit.summary())

# %%
fit.plot_density(typical).savefig(OUTPUT / "abalone_densities.png")
fit.plot_intervals(test, alpha=0.1, by="sex").savefig(OUTPUT / "abalone_intervals.png")
print(fit.coverage(test, alpha=0.1, by="sex").round(3))

# %% [markdown]
# ## Side by side
#
# With 418 test rows a coverage has a standard error of 1.5 points, so read each figure with its interval. CRPS scores
# the whole distribution, in rings, and lower is better.

# %%
rows = {"published": {"coverage": 0.8971}}
for name, each in {"method='paper'": paper, "default": fit}.items():
    covered = each.coverage(test, alpha=0.1).iloc[0]
    rows[name] = {**covered[["coverage", "ci_lower", "ci_upper", "width"]], "crps": each.score(test)["crps"]}
print(pd.DataFrame(rows).T.round(4).to_string(na_rep=""))
