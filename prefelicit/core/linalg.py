"""Positive definite linear systems: dense ones, and ones with a few extra rows and columns."""

import copy
from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import lapack

from prefelicit.core.arrays import Floats


class Solver(ABC):
    """A positive definite matrix of `size` rows, in a form that can be solved against."""

    size: int

    @abstractmethod
    def solve(self, right: Floats) -> Floats:
        """Return x with matrix @ x = right, for `right` of shape (size,) or (size, m)."""

    def inverse(self) -> Floats:
        return self.solve(np.eye(self.size))

    def inverse_root(self) -> Floats:
        """Return some R for which R @ R.T is the inverse."""
        return Cholesky(self.inverse()).lower


class Cholesky(Solver):
    """A dense matrix. One that rounding has left singular gets the least ridge that it needs."""

    def __init__(self, matrix: Floats) -> None:
        self.size = len(matrix)
        self.lower, failed = lapack.dpotrf(matrix, lower=True)
        ridge = 1e-12
        while failed:
            if ridge > 1:
                raise np.linalg.LinAlgError("The Hessian is not positive semi-definite.")
            diagonal = np.diagonal(matrix)
            padding = ridge * np.where(diagonal > 0, diagonal, 1)
            self.lower, failed = lapack.dpotrf(matrix + np.diag(padding), lower=True)
            ridge *= 100

    def solve(self, right: Floats) -> Floats:
        return lapack.dpotrs(self.lower, right, lower=True)[0]

    def leading(self, size: int) -> "Cholesky":
        """Return the matrix's first rows and columns, whose factor is part of this one."""
        part = copy.copy(self)
        part.size, part.lower = size, np.asfortranarray(self.lower[:size, :size])
        return part

    def inverse_root(self) -> Floats:
        return lapack.dtrtri(self.lower, lower=True)[0].T

    def inverse(self) -> Floats:
        triangle = lapack.dpotri(self.lower, lower=True)[0]
        inverse = triangle + triangle.T
        np.fill_diagonal(inverse, np.diagonal(triangle))
        return inverse


class Bordered(Solver):
    """[[A, border], [border.T, corner]], solved through A and its Schur complement."""

    def __init__(self, inner: Solver, border: Floats, corner: Floats) -> None:
        self.size = inner.size + len(corner)
        self._inner, self._shifts = inner, inner.solve(border)
        self._complement = Cholesky(corner - border.T @ self._shifts)

    def solve(self, right: Floats) -> Floats:
        head, tail = right[: self._inner.size], right[self._inner.size :]
        tail = self._complement.solve(tail - self._shifts.T @ head)
        return np.concatenate([self._inner.solve(head) - self._shifts @ tail, tail])

    def inverse(self) -> Floats:
        corner = self._complement.inverse()
        border = -self._shifts @ corner
        inner = self._inner.inverse()
        inner -= border @ self._shifts.T
        return np.block([[inner, border], [border.T, corner]])


def with_prior(gram: Floats, precision: Floats) -> Floats:
    """Return the penalised Hessian. A slight ridge keeps it regular where columns are collinear."""
    return gram + np.diag(precision + 1e-11 * np.diagonal(gram))
