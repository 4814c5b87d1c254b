"""The functions of an option's features from which one person's utility is built."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.elicitation.terms import Term
from prefelicit.tables.encoding import Variable

_MAX_LEVELS = 200  # over all categories
_MAX_CURVED, _MAX_CROSSED = 30, 14
_N_QUANTILES = 17
_SAMPLE = 4_000
# The size of the curves' terms: a feature's rank, then Legendre polynomials of degree 2 to 4.
_CURVE_SIZES = np.array([1.0, 1.0, 0.5, 0.3])
_FARTHEST = 3.5  # standard deviations, beyond which a bend goes no further
_BEND_RATE = 0.8  # a concave or convex slope changes by exp of this in one standard deviation
_BENDS = Term.SQUARES, Term.CONCAVE, Term.CONVEX, Term.SATURATING


@dataclass
class Functions:
    """Lines and levels, curves of one feature, products of two, and bends that features share.

    Over the options each function has mean 0, and each kind has a total variance of 1. So a prior
    states how much of the utility each kind makes up, whatever the features' units and number.
    """

    numbers: Ints  # variables
    levels: Ints  # (2, levels): a variable and a code
    curved: Ints  # variables
    quantiles: list[Floats]  # of each curved variable, (2, knots): a value and its rank in [-1, 1]
    crossed: Ints  # (2, products): rows among the ranks, followed by the levels
    moments: Floats  # (2, curved): means and standard deviations; (2, 0) if there are no bends
    centres: Floats
    scales: Floats

    @classmethod
    def fit(
        cls, variables: list[Variable], options: Floats, straight: Collection[int], bends: bool
    ) -> "Functions":
        """Fit to (variables, n) encoded options. The `straight` variables get a line only."""
        varying = [
            index
            for index, variable in enumerate(variables)
            if not variable.is_context and np.ptp(options[index]) > 0
        ]
        numbers = [index for index in varying if variables[index].levels is None]
        levels = _common_levels(options, [index for index in varying if index not in numbers])
        curved = [index for index in numbers if index not in straight][:_MAX_CURVED]
        n_crossed = min(len(curved) + levels.shape[1], _MAX_CROSSED)
        owners = [*curved, *levels[0]]
        crossed = [(i, j) for i, j in combinations(range(n_crossed), 2) if owners[i] != owners[j]]
        bent = options[curved if bends else []]
        functions = cls(
            np.array(numbers, dtype=int),
            levels,
            np.array(curved, dtype=int),
            [_quantiles(options[index]) for index in curved],
            np.array(crossed, dtype=int).reshape(-1, 2).T,
            np.array([bent.mean(axis=1), bent.std(axis=1)]),
            np.zeros(1),
            np.ones(1),
        )
        functions._standardise(options)
        return functions

    @cached_property
    def kinds(self) -> Ints:
        """Each function's `Term`."""
        n_bent = self.moments.shape[1]
        counts = {
            Term.LINES: len(self.numbers) + self.levels.shape[1],
            Term.CURVES: len(_CURVE_SIZES) * len(self.curved),
            Term.PRODUCTS: self.crossed.shape[1],
            **dict.fromkeys(_BENDS, n_bent),
            Term.BOWL: min(n_bent, 1),
        }
        return np.repeat(list(counts), list(counts.values()))

    def lift(self, options: Floats) -> Floats:
        """Return the functions' values, of shape (functions, n)."""
        n = options.shape[1]
        levels = (options[self.levels[0]] == self.levels[1, :, None]).astype(float)
        ranks = np.empty((len(self.curved), n))
        for out, index, knots in zip(ranks, self.curved, self.quantiles, strict=True):
            out[:] = np.interp(options[index], *knots)
        curves = np.polynomial.legendre.legvander(ranks, len(_CURVE_SIZES)).transpose(2, 0, 1)[1:]
        factors = np.concatenate([ranks, levels[:_MAX_CROSSED] - 0.5])
        products = factors[self.crossed[0]] * factors[self.crossed[1]]
        bends = self._bends(options, ranks)
        values = np.concatenate([options[self.numbers], levels, *curves, products, *bends])
        values -= self.centres[:, None]
        values *= self.scales[:, None]
        return values

    def _bends(self, options: Floats, ranks: Floats) -> list[Floats]:
        """Return the functions of each of `_BENDS`, and then the bowl."""
        if not self.moments.size:
            return []
        means, spreads = self.moments[:, :, None]
        scores = np.clip((options[self.curved] - means) / spreads, -_FARTHEST, _FARTHEST)
        squares, growth = scores**2, np.exp(_BEND_RATE * scores)
        return [squares, -1 / growth, growth, ranks, squares.sum(axis=0, keepdims=True)]

    def _standardise(self, options: Floats) -> None:
        sample = np.random.default_rng(0).permutation(options.shape[1])[:_SAMPLE]
        values = self.lift(options[:, sample])
        self.centres, spreads = values.mean(axis=1), values.std(axis=1)
        spreads[: len(self.numbers)] = options[self.numbers].std(axis=1)
        # Levels are not standardised one by one, which would give a rare level a large effect.
        levels = slice(len(self.numbers), len(self.numbers) + self.levels.shape[1])
        sizes = np.ones(len(spreads))
        sizes[levels] = spreads[levels] * np.sqrt(2)
        sizes[self.kinds == Term.CURVES] = np.repeat(_CURVE_SIZES, len(self.curved))
        sizes[spreads < 1e-12] = 0
        totals = np.bincount(self.kinds, sizes**2)[self.kinds]
        self.scales = sizes / np.maximum(spreads * np.sqrt(totals), 1e-300)


def _common_levels(options: Floats, categories: list[int]) -> Ints:
    found = []
    for index in categories:
        codes, counts = np.unique(options[index], return_counts=True)
        found += [(-count, index, int(code)) for code, count in zip(codes, counts, strict=True)]
    return np.array(sorted(found)[:_MAX_LEVELS], dtype=int).reshape(-1, 3).T[1:]


def _quantiles(values: Floats) -> Floats:
    shares = np.linspace(0, 1, _N_QUANTILES)
    # Rounding keeps equal values together whatever their unit.
    knots, groups = np.unique(np.quantile(values, shares).round(12), return_inverse=True)
    return np.array([knots, np.bincount(groups, 2 * shares - 1) / np.bincount(groups)])
