# %% [markdown]
# # Handwritten digits
#
# An image is a response with many values, and a label is a covariate. We draw digits from their labels, complete
# digits of which half is hidden, and rewrite one digit as another in the same hand.
#
# At full size this reads MNIST from the `.npz` file that `GENDIST_MNIST` names, or else through Keras, and each of its
# three fits takes a few minutes. With `GENDIST_SMALL=1` it uses scikit-learn's 8 × 8 digits and trains briefly.

# %%
import os
from pathlib import Path

import numpy as np

from gendist import GCDS, VQR
from gendist.images import contact_sheet, inpaint

SMALL = os.environ.get("GENDIST_SMALL") == "1"
OUTPUT = Path(globals().get("__file__", "images.py")).parent / "output"
OUTPUT.mkdir(exist_ok=True)

if SMALL:
    from sklearn.datasets import load_digits

    data = load_digits()
    images, labels, test, test_labels = data.images[:1500], data.target[:1500], data.images[1500:], data.target[1500:]
elif "GENDIST_MNIST" in os.environ:
    data = np.load(os.environ["GENDIST_MNIST"])
    images, labels, test, test_labels = (data[key] for key in ("x_train", "y_train", "x_test", "y_test"))
else:
    import keras

    (images, labels), (test, test_labels) = keras.datasets.mnist.load_data()

brief = {"rounds": 280} if SMALL else {}
digits, side = np.arange(10), images.shape[1]

# %% [markdown]
# ## Draw from a label
#
# The summary scores images that the networks never trained on. A `spread` near 1 says that the draws vary as much as
# real digits do, and a `novelty` near 1 that they are no copies of the training images. For a long fit, add
# `checkpoint="digits.checkpoint"`: if it is killed, the same call goes on from there.

# %%
fit = GCDS(images, labels).fit(**brief)
print(fit.summary())
fit.plot_samples(digits, size=12).savefig(OUTPUT / "images_draws.png")

# %% [markdown]
# Means, spreads and quantiles are images too. The spread shows where one hand differs from another.

# %%
moments = np.stack([fit.mean(digits), fit.std(digits), fit.quantile(digits, q=0.9)])
contact_sheet(moments, labels=["mean", "sd", "90% quantile"]).savefig(OUTPUT / "images_moments.png")

# %% [markdown]
# ## Fill in what is missing
#
# The mask is True on the hidden pixels: here the right half. Each line of the sheet starts with what the fit was shown.
# Where that could belong to more than one digit, the draws disagree, as they should.

# %%
mask = np.zeros((side, side), bool)
mask[:, side // 2 :] = True
filling = inpaint(images, mask, **brief)
print(filling.score(test[:1000]))
filling.plot_samples(test[:10], size=11).savefig(OUTPUT / "images_inpainting.png")

# %% [markdown]
# ## Change the digit and keep the hand
#
# `VQR` gives each image a rank among the images of its label. With `latent=`, that is the rank of an autoencoder's
# code. `transport` draws the image that has the same rank under another label, which carries over slant and weight.

# %%
ranked = VQR(images, labels).fit(latent=16, **brief)
rewritten = [ranked.transport(test_labels[:12], test[:12], to={"x1": digit}) for digit in (0, 3, 7)]
sheet = contact_sheet([test[:12], *rewritten], labels=["observed", "as 0", "as 3", "as 7"])
sheet.savefig(OUTPUT / "images_transport.png")

# %% [markdown]
# `depth` orders images from typical to unusual.

# %%
fours = test[test_labels == 4]
order = np.argsort(ranked.depth([4], fours).to_numpy())
sheet = contact_sheet([fours[order[:-11:-1]], fours[order[:10]]], labels=["deepest", "shallowest"])
sheet.savefig(OUTPUT / "images_depth.png")
