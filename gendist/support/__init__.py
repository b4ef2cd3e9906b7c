"""The values that a response can take, and the map from them to the real line on which the networks work."""

from gendist.support.inference import learn_scales
from gendist.support.scales import Curve, Scale, Steps

__all__ = ["Curve", "Scale", "Steps", "learn_scales"]
