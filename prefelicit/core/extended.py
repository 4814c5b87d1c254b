"""A design with a few more columns, which can change while the Hessian of the rest is kept."""

import numpy as np
from scipy import sparse

from prefelicit.core.arrays import Floats
from prefelicit.core.blocks import SINGLE_RIDGE, BlockDesign, StoredGram
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Cholesky, with_prior


class ExtendedDesign:
    """The columns of `inner`, and then the rows of `extra`, whose shape is (m, n)."""

    last_hessian: Cholesky

    def __init__(self, inner: BlockDesign, extra: Floats) -> None:
        self.inner, self.extra = inner, extra
        self.n_coefficients = inner.n_coefficients + len(extra)
        self._gram: tuple[StoredGram, Floats] | None = None

    def margins(self, coef: Floats) -> Floats:
        own, more = np.split(coef, [self.inner.n_coefficients])
        return self.inner.margins(own) + more.astype(self.extra.dtype) @ self.extra

    def project(self, values: Floats) -> Floats:
        return np.r_[self.inner.project(values), self.extra @ values.astype(self.extra.dtype)]

    def project_groups(self, values: sparse.csc_array) -> Floats:
        return np.hstack([self.inner.project_groups(values), values @ self.extra.T])

    def recent_gram(self, terms: Terms, exact: bool = False) -> Floats:
        # The border takes the same terms as the stored part, or the whole could be indefinite.
        stored = self.inner.stored_gram(terms, exact)
        if self._gram is None or self._gram[0] is not stored:
            weighted = stored.terms.times(self.extra)
            border = self.inner.project(weighted.T)
            corner = (weighted @ self.extra.T) * (1 + SINGLE_RIDGE * np.eye(len(weighted)))
            whole = np.block([[stored.gram, border], [border.T, corner]])
            self._gram = stored, whole
        return self._gram[1]

    def hessian(self, terms: Terms, precision: Floats, exact: bool) -> Cholesky:
        self.last_hessian = Cholesky(with_prior(self.recent_gram(terms, exact), precision))
        return self.last_hessian

    def hessian_terms(self, terms: Terms) -> Terms:
        return self.inner.hessian_terms(terms)
