"""Small images with known laws, and the fits that the tests of images share."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from gendist import GCDS, VQR
from gendist.images import inpaint


class Bars:
    """7 x 9 colour images of a bar at the top or the bottom, in one channel, with a uniform brightness and noise.

    Units are awkward on purpose: the ground is -5, the bar 2 to 4 above it, and the noise has standard deviation 0.1.
    """

    PLACES, COLOURS, NOISE = ("top", "bottom"), ("red", "green", "blue"), 0.1

    @classmethod
    def image(cls, rows, brightness):
        images = np.full((len(rows), 7, 9, 3), -5.0)
        for image, row, height in zip(images, rows.itertuples(), np.broadcast_to(brightness, len(rows)), strict=True):
            image[slice(0, 3) if row.place == "top" else slice(4, 7), :, cls.COLOURS.index(row.colour)] += height
        return images

    @classmethod
    def draw(cls, count, seed):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"place": rng.choice(cls.PLACES, count), "colour": rng.choice(cls.COLOURS, count)})
        brightness = rng.uniform(2, 4, count)
        return cls.image(rows, brightness) + cls.NOISE * rng.standard_normal((count, 7, 9, 3)), rows, brightness


@pytest.fixture(scope="session")
def bars():
    return Bars


@pytest.fixture(scope="session")
def digits():
    """Training images and labels, and then test ones."""
    data = load_digits()
    order = np.random.default_rng(0).permutation(len(data.target))
    images, labels = data.images[order].astype(np.uint8), data.target[order]
    return images[:1400], labels[:1400], images[1400:], labels[1400:]


@pytest.fixture(scope="session")
def right_half():
    return np.tile(np.arange(8) >= 4, (8, 1))


@pytest.fixture(scope="session")
def drawing(digits):
    return GCDS(*digits[:2]).fit()


@pytest.fixture(scope="session")
def filling(digits, right_half):
    return inpaint(digits[0], right_half)


@pytest.fixture(scope="session")
def coded(bars):
    return VQR(*bars.draw(600, 0)[:2]).fit(latent=2, width=16)


@pytest.fixture(scope="session")
def pixelwise(bars):
    return VQR(*bars.draw(1500, 0)[:2]).fit()


@pytest.fixture(params=["drawing", "filling", "coded", "pixelwise"])
def case(request, digits, bars):
    """Each default fit, with new rows to ask it about and the images that it was fitted to."""
    fit = request.getfixturevalue(request.param)
    if request.param in ("drawing", "filling"):
        return fit, digits[3 if request.param == "drawing" else 2][:6], digits[0]
    return fit, bars.draw(6, 1)[1], bars.draw(fit.nobs, 0)[0]
