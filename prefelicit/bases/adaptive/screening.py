"""Score tests of many candidate columns against a fit, a batch of candidates at a time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Cholesky
from prefelicit.core.threads import map_blocks, row_blocks

T = TypeVar("T")

_BATCH_CELLS, _LEAST_BATCH = 600_000, 24
_RESOLUTION = 1e-5  # of a candidate's own information, in single precision


class ScoreTest:
    """Rao's test, at the mode `coef` of a fit whose lifted columns are the rows of `fitted`."""

    def __init__(self, fitted: Floats, terms: Terms, coef: Floats, variances: Floats) -> None:
        self._terms = terms
        # One product with these gives a candidate's overlap with each column, and its gradient.
        self._probes = np.vstack([terms.times(fitted), terms.slope], dtype=fitted.dtype)
        products = (fitted @ self._probes.T).astype(float)
        gram, self._gradient = products[:, :-1], products[:, -1] + coef / variances
        self._hessian = Cholesky(gram + np.diag(1 / variances + _RESOLUTION * np.diagonal(gram)))

    def of(
        self, candidates: Sequence[T], lift: Callable[[Sequence[T]], Floats]
    ) -> tuple[Floats, Floats]:
        """Return the information and z² that each candidate would have if it alone were added."""
        if not candidates:
            return np.empty(0), np.empty(0)

        def products(batch: slice) -> Floats:
            lifted = lift(candidates[batch])
            return np.c_[lifted @ self._probes.T, self._terms.curvature_along(lifted)]

        most = max(_BATCH_CELLS // self._probes.shape[1], _LEAST_BATCH)
        found = np.concatenate(
            list(map_blocks(products, row_blocks(len(candidates), most))), dtype=float
        ).T
        cross, gradient, own = found[:-2], found[-2], np.abs(found[-1])
        solved = self._hessian.solve(cross)
        information = np.maximum(own - np.vecdot(cross.T, solved.T), _RESOLUTION * own + 1e-6)
        return information, (gradient - self._gradient @ solved) ** 2 / information
