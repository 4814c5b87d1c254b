"""What is known of each user's tastes."""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.threads import row_blocks

NEW_USER = -1


@dataclass
class People:
    """Gaussian beliefs about tastes. Row 0 is the prior, which users share until they answer."""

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

    def insert(self, user: int) -> None:
        self.rows = np.insert(self.rows, user, 0)

    def store(self, user: int, mean: Floats, covariance: Floats) -> None:
        if not self.rows[user]:
            self.rows[user] = self.rows.max() + 1
            if self.rows[user] == len(self.means):
                # Spare rows keep the next newcomers from copying everyone.
                spare = (0, 1 + len(self.means) // 16)
                self.means = np.pad(self.means, (spare, (0, 0)))
                self.covariances = np.pad(self.covariances, (spare, (0, 0), (0, 0)))
        self.means[self.rows[user]], self.covariances[self.rows[user]] = mean, covariance
