import numpy as np
import pytest
from scipy import integrate, special, stats

from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import BlurredLogit


@pytest.mark.parametrize("variance", [0.01, 1, 50])
@pytest.mark.parametrize("margin", [-9.0, -1.0, 0.0, 2.5])
def test_the_blurred_logit_equals_the_integral(margin, variance):
    def integrand(z):
        return special.expit(margin + z * variance**0.5) * stats.norm.pdf(z)

    expected = integrate.quad(integrand, -12, 12, points=[0])[0]
    link, at = BlurredLogit(np.array([variance])), np.array([margin])
    assert np.exp(link.log_cdf(at)) == pytest.approx(expected, abs=4e-5, rel=0)
    assert np.exp(-link.tail(at)[0]) == pytest.approx(expected, rel=5e-3)


def test_blurred_derivatives_equal_numerical_ones():
    link = BlurredLogit(np.array([0.0, 1, 2, 3, 9]))
    likelihood = GradedLikelihood(link, np.arange(-2, 3))
    margins, thresholds = np.array([1.0, -3, 0.5, 2, -1]), np.array([0.5, 2])
    low, mid, high = (
        -likelihood.log_probability(margins + h, thresholds) for h in (-1e-4, 0, 1e-4)
    )
    terms = likelihood.evaluate(margins, thresholds)
    assert terms.slope == pytest.approx((high - low) / 2e-4, abs=1e-6)
    assert terms.curvature == pytest.approx((high - 2 * mid + low) / 1e-8, abs=1e-5)
