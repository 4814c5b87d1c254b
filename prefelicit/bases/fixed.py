"""A basis that the user chose: linear, a named family, or any transformer."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from prefelicit.bases.named import BASES, MAX_DIMENSION
from prefelicit.bases.protocol import ALWAYS, CoefficientPrior, Factor, position_prior
from prefelicit.core.arrays import Floats
from prefelicit.core.pairs import EncodedPairs
from prefelicit.tables.encoding import Variable, indicators


class FixedBasis:
    """The chosen functions of the numeric features, then indicators of levels and of gaps.

    Context is left out: it would cancel in a difference. The features in `apart` are kept from
    interacting with each other.
    """

    def __init__(
        self,
        choice: Any,
        dimension: int | None,
        variables: list[Variable],
        data: EncodedPairs,
        apart: Sequence[int] = (),
    ) -> None:
        self.variables = variables
        features = [index for index, variable in enumerate(variables) if not variable.is_context]
        self.categories = [index for index in features if variables[index].levels is not None]
        self.gaps = [index for index in features if variables[index].marks_gaps]
        self.numbers = [index for index in features if index not in self.categories + self.gaps]
        self.family = choice if isinstance(choice, str) else "transformer"
        if not self.numbers:
            self.family = "linear"
        self.apart = [] if self.family == "linear" else [self.numbers.index(each) for each in apart]
        self.transformer: Any = None
        self.width = len(self.numbers)
        if self.family in BASES:
            corners = np.repeat([[0.0], [1.0]], len(self.numbers), axis=1)
            self.transformer = BASES[self.family](dimension).fit(corners)
            self.width = len(self.transformer.orders_)
        elif self.family == "transformer":
            options = np.hstack([data.a[self.numbers], data.b[self.numbers]])
            self.transformer = clone(choice).fit(self._table(options))
            self.width = len(self._lift_numbers(options[:, :1]))
        if (size := len(self.terms())) > 2 * MAX_DIMENSION:
            raise ValueError(
                f"The basis would have {size:,} functions, and the limit is {2 * MAX_DIMENSION:,}. "
                "Choose a smaller basis, or drop categories with very many levels."
            )

    def lift(self, options: Floats) -> Floats:
        parts = [self._lift_apart(options[self.numbers])]
        for index in self.categories:
            shares = self.variables[index].shares
            assert shares is not None
            parts.append(indicators(options[index], np.arange(len(shares)), shares))
        if self.gaps:
            parts.append(options[self.gaps])
        return parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=options.dtype)

    def priors(self) -> list[CoefficientPrior]:
        priors = []
        loadings: dict[Factor, float]
        for position, (kind, inputs) in enumerate(self.terms()):
            if self.variables[inputs[0]].is_position:
                priors.append(position_prior(position))
                continue
            if kind in BASES:
                roughness = float(np.log(self.transformer.orders_[position].sum()))
                loadings = {("decay",): 2 * roughness, ("bent",): 2.0 * (roughness > 0)}
                base, loadings = -2 * roughness, {(kind, *inputs): 1.0, **loadings}
            else:
                base, loadings = 2.0 if kind == "linear" else 0.0, {(kind, *inputs): 1.5}
            priors.append(
                CoefficientPrior(position, base, {("scale",): 3.0, **loadings}, ALWAYS, {})
            )
        return priors

    def leading(self) -> list[int]:
        plain = min(len(self.numbers), self.width) if self.family in BASES else self.width
        return [*range(plain), *range(self.width, len(self.terms()))]

    def terms(self) -> list[tuple[str, tuple[int, ...]]]:
        inputs: list[tuple[int, ...]] = [(index,) for index in self.numbers]
        if self.family in BASES:
            numbers = np.array(self.numbers)
            inputs = [tuple(numbers[row > 0].tolist()) for row in self.transformer.orders_]
        elif self.family == "transformer":
            inputs = [tuple(self.numbers)] * self.width
        terms = [(self.family, each) for each in inputs]
        for index in self.categories:
            terms += [("levels", (index,))] * len(self.variables[index].levels or ())
        return terms + [("levels", (index,)) for index in self.gaps]

    def without_last_variable(self) -> "FixedBasis":
        basis = copy.copy(self)
        basis.variables, basis.categories = self.variables[:-1], self.categories[:-1]
        return basis

    def _lift_apart(self, numbers: Floats) -> Floats:
        if len(self.apart) < 2:
            return self._lift_numbers(numbers)
        held = numbers.copy()
        held[self.apart] = [[self.variables[self.numbers[row]].mean] for row in self.apart]
        lifted = (1 - len(self.apart)) * self._lift_numbers(held)
        for row in self.apart:
            freed = held.copy()
            freed[row] = numbers[row]
            lifted += self._lift_numbers(freed)
        return lifted

    def _lift_numbers(self, numbers: Floats) -> Floats:
        if self.family == "linear":
            return numbers
        if self.family in BASES:
            return self.transformer.lift(numbers)
        lifted = self.transformer.transform(self._table(numbers))
        return np.array(lifted.toarray() if sparse.issparse(lifted) else lifted, numbers.dtype).T

    def _table(self, numbers: Floats) -> pd.DataFrame:
        names = [self.variables[index].name for index in self.numbers]
        return pd.DataFrame(numbers.T.astype(float), columns=names)
