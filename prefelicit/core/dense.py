"""Cholesky helpers for the dense systems of every model."""

import numpy as np
from scipy.linalg import lapack

from prefelicit.core.arrays import Floats
from prefelicit.core.newton import Solve


def cholesky(matrix: Floats) -> Floats:
    """Return the lower factor of a semi-definite matrix, adding the least ridge that it needs."""
    factor, failed = lapack.dpotrf(matrix, lower=True)
    ridge = 1e-12
    while failed:
        if ridge > 1:
            raise np.linalg.LinAlgError("The Hessian is not positive semi-definite.")
        diagonal = np.diagonal(matrix)
        padding = ridge * np.where(diagonal > 0, diagonal, 1)
        factor, failed = lapack.dpotrf(matrix + np.diag(padding), lower=True)
        ridge *= 100
    return factor


def with_prior(gram: Floats, precision: Floats) -> Floats:
    """Return the penalised Hessian, with a slight ridge that holds collinear columns still."""
    return gram + np.diag(precision + 1e-11 * np.diagonal(gram))


def cholesky_solver(matrix: Floats) -> Solve:
    """Return a function that solves matrix @ x = b."""
    factor = cholesky(matrix)
    return lambda right: lapack.dpotrs(factor, right, lower=True)[0]


def inverse_and_log_det(matrix: Floats) -> tuple[Floats, float]:
    """Return the inverse of a positive definite matrix, and the matrix's log-determinant."""
    factor = cholesky(matrix)
    log_det = 2 * float(np.log(np.diagonal(factor)).sum())
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, np.diagonal(lower))
    return inverse, log_det
