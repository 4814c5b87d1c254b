"""What is unknown about fitted ratings. It costs more than the fit, so it waits until asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.graded import GradedLikelihood
from prefelicit.core.links import LINKS, Link, Probit
from prefelicit.rating.design import ItemDesign
from prefelicit.rating.existence import scaled_sides
from prefelicit.rating.graph import Graph
from prefelicit.rating.moments import ItemLikelihood
from prefelicit.rating.plackett_luce import RankingLikelihood
from prefelicit.rating.standard_errors import Information, MarginCovariance
from prefelicit.tables.rankings import Rankings
from prefelicit.tables.tally import Tally

# A sandwich estimate from fewer judges than this can be far too small.
_FEW_JUDGES = 10
_CORRELATED_ITEMS = 1_000


@dataclass(frozen=True, eq=False)
class Posterior:
    """A fit's data, prior and mode."""

    data: Tally | Rankings
    link: str
    groups: Ints
    strengths: Floats
    effects: Floats  # of the data's sides, in their own units; an advantage is the last
    thresholds: Floats  # the positive ones
    trend: Floats
    precision: Floats
    extra_variance: Floats
    inflation: float

    @cached_property
    def errors(self) -> Floats:
        """The standard errors of the strengths, side effects and thresholds."""
        information, units, rows = self._information()
        n, design = len(self.strengths), information.design
        n_judges = _count_judges(rows, design.n_coefficients + len(self.thresholds))
        variances = self._allowing_for_judges(information.variances, design, rows, n_judges)
        variances[:n] += self.extra_variance
        variances[n : design.trend_start] /= units**2
        return np.sqrt(np.delete(variances, slice(design.trend_start, design.n_coefficients)))

    def difference_errors(self, a: Ints, b: Ints) -> Floats:
        """Return the standard error of each a's strength less b's. Few distinct b cost least."""
        information, _, rows = self._information()
        distinct, columns = np.unique(b, return_inverse=True)

        def variances(clusters: Ints | None) -> Floats:
            own, shared = (
                information.variances(clusters),
                information.covariances(distinct, clusters),
            )
            return np.maximum(own[a] + own[b] - 2 * shared[a, columns], 0) * (a != b)

        n_judges = _count_judges(rows, len(self.strengths))
        fewest = np.minimum(n_judges[a], n_judges[b])
        # Skew and doubt about the scale's length move all strengths outwards together.
        outwards = np.sign(self.strengths) * np.sqrt(self.extra_variance)
        found = self._allowing_for_judges(variances, information.design, rows, fewest)
        return np.sqrt(found + (outwards[a] - outwards[b]) ** 2)

    def standard_draws(self, count: int) -> Floats:
        """Return (count, n_items) standard normals, correlated as the strengths' errors are."""
        n = len(self.strengths)
        draws = np.random.default_rng(0).standard_normal((count, n))
        if n > _CORRELATED_ITEMS:
            return draws
        information, _, rows = self._information()
        are_many = rows.judges is not None and rows.judges.max() + 1 >= _FEW_JUDGES
        clusters = _clusters(information.design, rows) if are_many else None
        values, axes = np.linalg.eigh(information.covariances(np.arange(n), clusters))
        root = (axes * np.sqrt(np.maximum(values, 0))) @ axes.T
        return draws @ root / np.maximum(np.linalg.norm(root, axis=0), np.finfo(float).tiny)

    def margin_variances(self, a: Ints, b: Ints, sides: Floats) -> Floats:
        """Return the variance of each row's margin. The item after the last is any new one."""
        covariance, units = self._margin_covariance
        # Strengths are measured from their group's mean, which only the prior determines.
        groups = np.append(self.groups, -1)
        of_means = np.append(1 / np.bincount(self.groups), 0)[groups] / self.precision[0]
        n_new = (groups[a] < 0).astype(int) + (groups[b] < 0)
        of_new = 1 / self.precision[0] + np.vdot(self.trend, self.trend) / len(self.trend)
        apart = (of_means[a] + of_means[b]) * (groups[a] != groups[b])
        return covariance.variances(a, b, sides / units) + n_new * of_new + apart

    def __getstate__(self) -> dict[str, Any]:
        """Leave out of a pickle what can be worked out again."""
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @cached_property
    def _margin_covariance(self) -> tuple[MarginCovariance, Floats]:
        information, units, _ = self._information()
        return information.margin_covariance(), units

    def _allowing_for_judges(
        self,
        variances: Callable[[Ints | None], Floats],
        design: ItemDesign,
        rows: Tally,
        n_judges: Ints,
    ) -> Floats:
        """Cluster variances by judge, if there are any. `n_judges` is how many inform each."""
        if rows.judges is None:
            return variances(None)
        result = self.inflation * variances(_clusters(design, rows))
        if (few := n_judges < _FEW_JUDGES).any():
            result[few] = np.maximum(result, variances(None))[few]
        return result

    def _information(self) -> tuple[Information, Floats, Tally]:
        plain, likelihood, units, rows = set_up(self.data, self.groups, self.link)
        margins = plain.margins(np.concatenate([self.strengths, self.effects * units]))
        terms = likelihood.evaluate(margins, self.thresholds)
        design = ItemDesign(plain.graph, plain.sides, self.trend)
        return Information(design, terms, self.precision), units, rows


def _clusters(design: ItemDesign, rows: Tally) -> Ints:
    """Return the judge of each of the design's rows, which may end with a pseudo-comparison."""
    assert rows.judges is not None
    return np.resize(rows.judges, len(design.graph.first))


def _count_judges(rows: Tally, size: int) -> Ints:
    """Return how many judges saw each item, padded to `size` with the number of them all."""
    if rows.judges is None:
        return np.zeros(size, dtype=np.intp)
    n_judges = rows.judges.max() + 1
    met = np.concatenate([rows.first, rows.second], dtype=np.int64)
    counts = np.bincount(pd.unique(met * n_judges + np.tile(rows.judges, 2)) // n_judges)
    return np.pad(counts, (0, size - len(counts)), constant_values=n_judges)


def set_up(
    data: Tally | Rankings, groups: Ints, link: str
) -> tuple[ItemDesign, ItemLikelihood, Floats, Tally]:
    """Return the design, the likelihood, the units of the side effects and the design's rows."""
    if isinstance(data, Rankings):
        upper, lower, rows = data.pairs()
        sides, units = scaled_sides(rows)
        design = ItemDesign(Graph(rows.first, rows.second, groups), sides)
        return design, RankingLikelihood(upper, lower, rows.levels, rows.weights), units, rows
    rows, (sides, units) = data, scaled_sides(data)
    if not data.levels.any():
        # With ties alone, add a pseudo-comparison so that the threshold stays finite.
        last = len(data.items) - 1
        data = replace(
            data,
            first=np.append(data.first, last),
            second=np.append(data.second, last),
            levels=np.append(data.levels, 1),
            weights=np.append(data.weights, 0.5),
        )
        sides = np.vstack([sides, np.zeros(len(units))])
    design = ItemDesign(Graph(data.first, data.second, groups), sides)
    return design, GradedLikelihood(LINKS[link], data.levels, data.weights), units, rows


def blurred(link: Link, variance: Floats) -> Link:
    """Return the link averaged over a normal margin of this variance."""
    return _BlurredProbit(variance) if isinstance(link, Probit) else link.blurred(variance)


class _BlurredProbit(Probit):
    """A wider normal, for probabilities alone."""

    def __init__(self, variance: Floats) -> None:
        self._rate = 1 / np.sqrt(1 + variance)

    def log_cdf(self, z: Floats) -> Floats:
        return super().log_cdf(z * self._rate)
