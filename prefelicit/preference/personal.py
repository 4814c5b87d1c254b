"""What is known of each user's tastes."""

from dataclasses import dataclass, replace

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.threads import row_blocks

NEW_USER = -1


@dataclass
class People:
    """Gaussian beliefs about tastes. Row 0 is the prior, which users share until they answer.

    A row of `means` and `covariances` is written once, so branches can share those arrays. Spare
    rows at their end are all zeros.
    """

    rows: Ints  # (users + 1,): each user's row; the last entry is NEW_USER's
    means: Floats  # (rows, d)
    covariances: Floats  # (rows, d, d)

    @classmethod
    def unknown(cls, n_users: int, spread: Floats) -> "People":
        return cls(np.zeros(n_users + 1, dtype=int), np.zeros((1, len(spread))), spread[None])

    def tastes(self, users: Ints) -> Floats:
        return self.means[self.rows[users]]

    def variances(self, users: Ints, features: Floats) -> Floats:
        """Return the variance of each row's margin, from (n, d) differences of taste features."""
        parts = [
            np.vecdot(
                features[rows],
                (self.covariances[self.rows[users[rows]]] @ features[rows, :, None])[..., 0],
            )
            for rows in row_blocks(len(users), 8_192)
        ]
        return np.concatenate(parts)

    def roots(self, users: Ints, features: Floats) -> Floats:
        """Return (n, d) R such that R R.T is the covariance of one user's utilities."""
        rows, places = np.unique(self.rows[users], return_inverse=True)
        covariances = self.covariances[rows]
        ridge = 1e-10 * np.trace(covariances, axis1=1, axis2=2)[:, None, None]
        lower = np.linalg.cholesky(covariances + ridge * np.eye(features.shape[1]))
        return (features[:, None] @ lower[places])[:, 0]

    def branch(self) -> "People":
        """Return a copy that can be changed while this one is being read."""
        return replace(self, rows=self.rows.copy())

    def insert(self, user: int) -> None:
        self.rows = np.insert(self.rows, user, 0)

    def store(self, user: int, mean: Floats, covariance: Floats) -> None:
        row = self.rows.max() + 1
        if row == len(self.means) or self.covariances[row].any():
            row = self._compact()
        self.means[row], self.covariances[row] = mean, covariance
        self.rows[user] = row

    def _compact(self) -> int:
        """Move the rows in use to new arrays, and return the first spare row."""
        used, self.rows = np.unique(self.rows, return_inverse=True)
        # Spare rows keep the next updates from copying everyone.
        used_and_spare = np.pad(used, (0, 1 + len(used) // 16))
        self.means, self.covariances = self.means[used_and_spare], self.covariances[used_and_spare]
        self.means[len(used) :] = self.covariances[len(used) :] = 0
        return len(used)
