"""Score tests of many candidate columns against a fit, in one pass over the data."""

import numpy as np

from prefelicit.core.arrays import Floats
from prefelicit.core.blocks import BlockDesign
from prefelicit.core.dense import cholesky_solver
from prefelicit.core.learner import Learner


def screen(
    design: BlockDesign, learner: Learner, coef: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """Return the information and the z² that each candidate would have if it alone were added.

    The design holds the fit's columns, whose mode is `coef`, and then the candidates.
    """
    size = len(coef)

    def product(left: Floats, right: Floats) -> Floats:
        return np.vstack([left[:size] @ right.T, np.einsum("ij,ij->i", left, right)])

    products = learner.gram(design, product)
    gram, cross, own = products[:size, :size], products[:size, size:], products[size, size:]
    solved = cholesky_solver(gram + np.diag(1 / variances))(cross)
    information = np.maximum(own - np.einsum("ij,ij->j", cross, solved), 1e-9 * own + 1e-12)
    gradient = design.project(learner.slope)
    score = gradient[size:] - (gradient[:size] + coef / variances) @ solved
    return information, score**2 / information
