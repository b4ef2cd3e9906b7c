"""Reading a response's support, and the scale that goes with it. Nothing here trains a network."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gendist.design import read_formula
from gendist.support import learn_scales

RNG = np.random.default_rng(0)
X, E = RNG.normal(size=(2, 2000))
READINGS = {
    "real": X + E,
    "real ": np.round(X + E, 1),
    "real  ": np.r_[X[1:], 1e6],
    "positive": np.exp(X + E),
    "positive ": np.round(3300 + 450 * E),
    "positive  ": np.round(np.round(115 + 16 * E) * 28.35),
    "count": RNG.poisson(np.exp(2 + X)),
    "count ": np.round(170 + 7 * E),
    "whole": np.round(5 * E),
    "binary": (X > 0) * 1.0,
    "binary ": X > 0,
    "ordinal, 4 values": np.digitize(E, [-1, 0, 1]) / 2,
    "ordinal, 2 values": pd.Categorical(np.where(E > 0, "high", "low"), ["low", "high"], ordered=True),
    "categorical, 2 classes": np.where(E > 0, "yes", "no"),
    "positive, point mass at 0": np.maximum(X + E, 0),
    "positive, point masses at 0, 200": np.where(X < 1, 0, np.where(E < -1, 200, np.exp(6 + E))),
    "real, point mass at 1": np.minimum(X + E, 1),
}


def scale_of(y, support=None):
    design, table = read_formula("y ~ x", {"x": X[: len(y)], "y": y}, scope={})
    return learn_scales(design, table, support)[0], table.y[:, 0]


@pytest.mark.parametrize("reading", READINGS)
def test_support_is_read_by_the_documented_rules(reading):
    assert scale_of(READINGS[reading])[0].describe() == reading.strip()


@pytest.mark.parametrize("reading", READINGS)
def test_real_turns_inference_off(reading):
    if not reading.startswith("categorical"):
        assert scale_of(READINGS[reading], "real")[0].describe() == "real"


def assert_round_trip(scale, y):
    low, high = scale.cell(y)
    inside = (np.maximum(low, np.minimum(high, 0) - 9) + np.minimum(high, np.maximum(low, 0) + 9)) / 2
    assert_allclose(scale.decode(inside), y, rtol=1e-7, atol=1e-9 * np.ptp(y))
    assert (np.diff(scale.decode(np.linspace(-40, 40, 999))) >= 0).all()


@pytest.mark.parametrize("reading", READINGS)
def test_decoding_a_values_cell_gives_the_value(reading):
    assert_round_trip(*scale_of(READINGS[reading]))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(20, 400), st.sampled_from([0, 0.1, 0.6, 0.97]), st.integers(-9, 9))
def test_any_mix_of_lumps_tails_and_units_gets_a_sound_scale(seed, n, lump, power):
    rng = np.random.default_rng(seed)
    y = [rng.standard_cauchy(n), rng.lognormal(0, 3, n), rng.poisson(3, n) * 1.0, -rng.exponential(size=n)][seed % 4]
    y[2:] = np.where(rng.random(n - 2) < lump, rng.choice([0, y[0], y.min(), y.max()]), y[2:])
    y[1] = y[0] + 1
    assert_round_trip(*scale_of(y * 10.0**power))


def test_a_stated_range_bounds_every_value():
    scale, _ = scale_of(np.clip(0.5 + E / 3, 0, 1), (0, 1))
    assert_array_equal(scale.decode(np.array([-99.0, 99.0])), [0, 1])
    assert scale_of(-np.exp(E), (None, 0))[0].decode(np.array([99.0])) <= 0


@pytest.mark.parametrize(
    ("y", "support", "message"),
    [
        (E, "positive", "has the value -3.* outside"),
        (np.abs(E), "count", "outside support='count'"),
        (E, (0, 1), "outside"),
        (E, "gamma", "must be one of"),
        (E, (1, 0), "must be one of"),
        (E, {"z": "real"}, "names 'z'"),
        (E, "categorical", "Too many"),
        (np.where(E > 0, "yes", "no"), "real", "holds labels"),
    ],
)
def test_a_support_that_the_data_contradict_is_refused(y, support, message):
    with pytest.raises(ValueError, match=message):
        scale_of(y, support)
