"""Score tests of many candidate columns against a fit, in one pass over the data."""

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.likelihood import Terms
from prefelicit.core.linalg import Cholesky


def screen(
    design: BlockDesign, terms: Terms, coef: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Return the information and the z² that each candidate would have if it alone were added.

    The design holds the fit's columns, whose mode is `coef`, and then the candidates.
    """
    size = len(coef)

    def product(left: Floats, right: Floats) -> Floats:
        return np.vstack([left[:size] @ right.T, np.einsum("ij,ij->i", left, right)])

    products = design.gram(terms, product)
    gram, cross, own = products[:size, :size], products[:size, size:], products[size, size:]
    solved = Cholesky(gram + np.diag(1 / variances)).solve(cross)
    information = np.maximum(own - np.einsum("ij,ij->j", cross, solved), 1e-9 * own + 1e-12)
    gradient = design.project(terms.slope)
    score = gradient[size:] - (gradient[:size] + coef / variances) @ solved
    return information, score**2 / information
