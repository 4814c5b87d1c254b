"""What the logistic model asks of a basis, and the priors that a basis declares."""

from typing import NamedTuple, Protocol

from prefelicit.core.arrays import Floats

Factor = tuple[object, ...]
ALWAYS = 30.0  # the log-odds of a coefficient that is never zero


class CoefficientPrior(NamedTuple):
    """A coefficient's log-variance and its log-odds of not being zero.

    Each is a base, plus a loading on each of some named, standard normal factors.
    """

    name: object
    log_variance: float
    variance_loadings: dict[Factor, float]
    log_odds: float
    odds_loadings: dict[Factor, float]


def position_prior(name: object) -> CoefficientPrior:
    """Return a wide, fixed prior. What is shrunk out of a position would move into the features."""
    return CoefficientPrior(name, 3.0, {}, ALWAYS, {})


class Basis(Protocol):
    def lift(self, options: Floats) -> Floats:
        """Return a new (k, n) array: the functions of (variables, n) encoded options."""

    def priors(self) -> list[CoefficientPrior]:
        """Return each function's prior."""

    def leading(self) -> list[int]:
        """Return the functions that carry each feature's plain effect, where tastes may differ."""

    def terms(self) -> list[tuple[str, tuple[int, ...]]]:
        """Return each function's kind, and the variables that it depends on."""

    def without_last_variable(self) -> "Basis":
        """Return the basis less a category that interacts with nothing."""
