"""The noise on a difference of utilities: logistic (Bradley-Terry) or normal (Thurstone)."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]


class Link(Protocol):
    """A symmetric, log-concave distribution with distribution function F and density f."""

    def quantile(self, p: Floats) -> Floats: ...

    def log_cdf(self, z: Floats) -> Floats: ...

    def log_pdf(self, z: Floats) -> Floats: ...

    def log_pdf_slope(self, z: Floats) -> Floats: ...

    def tail(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Return -log F(z) and its first two derivatives."""


class Logit:
    def quantile(self, p: Floats) -> Floats:
        return special.logit(p)

    def log_cdf(self, z: Floats) -> Floats:
        return np.minimum(z, 0) - np.log1p(np.exp(-np.abs(z)))

    def log_pdf(self, z: Floats) -> Floats:
        size = np.abs(z)
        return -size - 2 * np.log1p(np.exp(-size))

    def log_pdf_slope(self, z: Floats) -> Floats:
        return -np.tanh(z / 2)

    def tail(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        # One exponential serves all three; beyond the clip the loss is linear to rounding.
        limit = 0.4 * np.log(np.finfo(z.dtype).max)
        clipped = np.clip(z, -limit, limit)
        odds = np.exp(-clipped)
        loss = np.log1p(odds)
        loss += np.maximum(clipped - z, 0)
        cdf = np.reciprocal(1 + odds)
        odds *= cdf
        cdf *= odds
        return loss, np.negative(odds, out=odds), cdf


class Probit:
    def quantile(self, p: Floats) -> Floats:
        return special.ndtri(p)

    def log_cdf(self, z: Floats) -> Floats:
        return special.log_ndtr(z)

    def log_pdf(self, z: Floats) -> Floats:
        return -0.5 * z * z - 0.5 * float(np.log(2 * np.pi))

    def log_pdf_slope(self, z: Floats) -> Floats:
        return -z

    def tail(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        log_cdf = self.log_cdf(z)
        hazard = np.exp(self.log_pdf(z) - log_cdf)
        return -log_cdf, -hazard, np.clip(hazard * (hazard + z), 0, 1)


LINKS: dict[str, Link] = {"logit": Logit(), "probit": Probit()}


def log_interval(link: Link, low: Floats, high: Floats) -> Floats:
    """Return log(F(high) - F(low)), accurate in both tails. At most one end may be infinite."""
    flip = low + high > 0
    log_high = link.log_cdf(np.where(flip, -low, high))
    log_low = link.log_cdf(np.where(flip, -high, low))
    with np.errstate(divide="ignore"):
        return log_high + np.log(-np.expm1(log_low - log_high))
