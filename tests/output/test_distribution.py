"""`distribution()` is the law that every other answer describes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from gendist.networks.probability import tf, tfp


@pytest.fixture
def rows(fresh):
    return fresh[:5].assign(x1=lambda frame: frame.x1.mask(frame.index == 2))


def test_one_response_agrees_with_the_other_answers(fit, rows):
    law = fit.distribution(rows)
    assert isinstance(law, tfp.distributions.Distribution)
    assert (law.batch_shape, law.event_shape) == ([5], [])
    assert_allclose(law.mean(), fit.mean(rows))
    assert_allclose(law.stddev(), fit.std(rows))
    assert_allclose(law.log_prob(rows.y), fit.logpdf(rows))
    assert_allclose(law.cdf(0.5), fit.cdf(rows, y=0.5))
    assert_allclose(law.quantile([[0.1], [0.9]]), fit.quantile(rows, q=[0.1, 0.9]).T)
    assert_array_equal(law.sample(7, seed=3), fit.sample(rows, size=7, seed=3).T)


def test_a_joint_response_agrees_with_the_other_answers(joint_fit, rows):
    law = joint_fit.distribution(rows)
    assert (law.batch_shape, law.event_shape) == ([5], [2])
    assert_allclose(law.mean(), joint_fit.mean(rows))
    assert_allclose(law.stddev(), joint_fit.std(rows))
    assert_allclose(law.covariance(), joint_fit.cov(rows))
    assert_allclose(law.log_prob(rows[["y", "y2"]].to_numpy()), joint_fit.logpdf(rows))
    assert_array_equal(law.sample(7, seed=3), joint_fit.sample(rows, size=7, seed=3).swapaxes(0, 1))
    below = (law[0].sample(20_000, seed=0).numpy() <= law[0].mean().numpy()).all(axis=1).mean()
    assert law[0].cdf(law[0].mean()).numpy() == pytest.approx(below, abs=0.02)


def test_classes_are_their_positions(class_fit, awkward):
    law = class_fit.distribution(awkward[:4])
    assert_allclose(law.prob(np.arange(3.0)[:, None]), class_fit.predict_proba(awkward[:4]).T)
    with pytest.raises(ValueError, match="no mean"):
        law.mean()


def test_values_broadcast_against_the_rows(fit, rows):
    law = fit.distribution(rows)
    draws = law.sample([3, 2])
    assert draws.shape == law.log_prob(draws).shape == (3, 2, 5)
    assert_allclose(law[3:].log_prob(draws[..., 3:]), law.log_prob(draws)[..., 3:], atol=1e-4)
    assert law[0].sample().shape == ()
    assert law[:1].cdf([0.0, 1.0, 2.0]).shape == (3,)
    assert np.isnan(law[0].log_prob(np.nan))


def test_seeds_repeat_and_no_seed_is_fresh(fit, rows):
    law = fit.distribution(rows)[0]
    assert_array_equal(law.sample(5, seed=(1, -2)), law.sample(5, seed=tf.constant([1, -2])))
    assert not np.array_equal(law.sample(5, seed=(1, 2)), law.sample(5, seed=(1, 3)))
    assert not np.array_equal(law.sample(5), law.sample(5))


def test_it_composes_with_tfp_inside_a_graph(fit, rows):
    law = fit.distribution(rows)[0]
    exponential = tfp.distributions.TransformedDistribution(law, tfp.bijectors.Exp())
    levels = tf.function(lambda: exponential.cdf(exponential.sample(2000, seed=(0, 1))), autograph=False)()
    assert stats.kstest(levels, "uniform").pvalue > 0.001
