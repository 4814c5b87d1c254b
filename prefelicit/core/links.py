"""The noise on a difference of utilities: logistic (Bradley-Terry) or normal (Thurstone)."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import special

from prefelicit.core.arrays import Floats, Ints


class Link(ABC):
    """A symmetric, log-concave distribution with distribution function F and density f."""

    def take(self, rows: Ints | slice) -> "Link":
        """Return the link of some rows, for a link that differs from row to row."""
        return self

    def blurred(self, variance: Floats) -> "Link":
        """Return the link averaged over a normal margin of this variance, one a row."""
        raise NotImplementedError

    @abstractmethod
    def quantile(self, p: Floats) -> Floats: ...

    @abstractmethod
    def log_cdf(self, z: Floats) -> Floats: ...

    @abstractmethod
    def log_pdf(self, z: Floats) -> Floats: ...

    @abstractmethod
    def log_pdf_slope(self, z: Floats) -> Floats: ...

    @abstractmethod
    def tail(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        """Return -log F(z) and its first two derivatives."""


class Logit(Link):
    def blurred(self, variance: Floats) -> "BlurredLogit":
        return BlurredLogit(variance)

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


class Probit(Link):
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


class BlurredLogit(Link):
    """The logit link averaged over a normal margin of the given variance, one a row.

    The logistic is a scale mixture of normals, so the average is a mixture too. The five
    components are a least-squares fit, and match the logistic distribution function to 4e-5.
    `noise`, if given, is the scale of each row's logistic.
    """

    _SHARES = np.array([0.15157905, 0.447975631, 0.31534084, 0.080133023, 0.004971456])
    _WIDTHS = np.array([1.0291908, 1.49352154, 2.10191551, 2.87403876, 3.88292499])

    def __init__(self, variance: Floats, noise: Floats | None = None) -> None:
        self.variance, self.noise = variance, noise

    def take(self, rows: Ints | slice) -> "BlurredLogit":
        return BlurredLogit(self.variance[rows], None if self.noise is None else self.noise[rows])

    def blurred(self, variance: Floats) -> "BlurredLogit":
        return BlurredLogit(self.variance + variance, self.noise)

    def quantile(self, p: Floats) -> Floats:
        """Return about the quantile of a typical row, which is enough for a starting point."""
        return special.logit(p) * np.sqrt(1 + np.pi / 8 * self.variance.mean())

    def log_cdf(self, z: Floats) -> Floats:
        parts = [np.log(share) + special.log_ndtr(z * rate) for share, rate in self._components()]
        return np.logaddexp.reduce(parts)

    def log_pdf(self, z: Floats) -> Floats:
        return np.asarray(np.logaddexp.reduce(self._log_densities(z)))

    def log_pdf_slope(self, z: Floats) -> Floats:
        posterior = special.softmax(self._log_densities(z), axis=0)
        return -z * (posterior * np.array([rate for _, rate in self._components()]) ** 2).sum(0)

    def tail(self, z: Floats) -> tuple[Floats, Floats, Floats]:
        components = self._components()
        z = np.maximum(z, -30 / components[-1][1])  # short of underflow
        cdf, pdf, fall = np.zeros((3, *z.shape))
        for share, rate in components:
            standard = z * rate
            cdf += share * special.ndtr(standard)
            density = share / np.sqrt(2 * np.pi) * rate * np.exp(-0.5 * standard**2)
            pdf += density
            fall += density * standard * rate
        hazard = pdf / cdf
        return -np.log(cdf), -hazard, np.maximum(hazard**2 + fall / cdf, 0)

    def _components(self) -> list[tuple[float, Floats]]:
        """Return each normal's share and the reciprocal of its standard deviation."""
        noise = 1.0 if self.noise is None else self.noise
        rates = [1 / np.sqrt((width * noise) ** 2 + self.variance) for width in self._WIDTHS]
        return list(zip(self._SHARES, rates, strict=True))

    def _log_densities(self, z: Floats) -> list[Floats]:
        normal = LINKS["probit"]
        return [np.log(w * rate) + normal.log_pdf(z * rate) for w, rate in self._components()]


LINKS: dict[str, Link] = {"logit": Logit(), "probit": Probit()}


def log_interval(link: Link, low: Floats, high: Floats) -> Floats:
    """Return log(F(high) - F(low)), accurate in both tails. At most one end may be infinite."""
    flip = low + high > 0
    log_high = link.log_cdf(np.where(flip, -low, high))
    log_low = link.log_cdf(np.where(flip, -high, low))
    with np.errstate(divide="ignore"):
        return log_high + np.log(-np.expm1(log_low - log_high))
