"""What is known of each user's tastes."""

from dataclasses import dataclass, replace

import numpy as np

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.groups import run_starts
from prefelicit.core.threads import row_blocks
from prefelicit.preference.belief import Belief

NEW_USER = -1


@dataclass
class People:
    """Gaussian beliefs about tastes. Row 0 is the prior, which users share until they answer.

    A row of `means`, `covariances` and `rivals` is written once, so branches can share those
    arrays. Spare rows at their end are all zeros.
    """

    rows: Ints  # (users + 1,): each user's row; the last entry is NEW_USER's
    means: Floats  # (rows, d)
    covariances: Floats  # (rows, d, d)
    rivals: np.ndarray  # (rows,): None, or a Belief of the hypotheses that do not predict

    @classmethod
    def without_rivals(cls, rows: Ints, means: Floats, covariances: Floats) -> "People":
        return cls(rows, means, covariances, np.full(len(means), None))

    @classmethod
    def unknown(cls, n_users: int, spread: Floats) -> "People":
        rows = np.zeros(n_users + 1, dtype=int)
        return cls.without_rivals(rows, np.zeros((1, len(spread))), spread[None])

    def belief(self, user: int) -> Belief:
        row = self.rows[user]
        leader, rivals = Belief.gaussian(self.means[row], self.covariances[row]), self.rivals[row]
        return leader if rivals is None else Belief.joined(leader, rivals)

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
        """Return (slates, options, d) R such that R R.T is the covariance of a slate's utilities.

        Each slate has one user, and features of that shape.
        """
        rows = self.rows[users]
        is_new = run_starts(rows)
        covariances = self.covariances[rows[is_new]]
        diagonals = np.einsum("sii->si", covariances)
        diagonals += 1e-10 * diagonals.sum(axis=1, keepdims=True)
        return features @ np.linalg.cholesky(covariances)[is_new.cumsum() - 1]

    def branch(self) -> "People":
        """Return a copy that can be changed while this one is being read."""
        return replace(self, rows=self.rows.copy())

    def insert(self, user: int) -> None:
        self.rows = np.insert(self.rows, user, 0)

    def without(self, users: Ints) -> "People":
        """Return a copy in which no row, current or outdated, tells of these users."""
        people = replace(self, rows=np.delete(self.rows, users))
        people._compact()
        return people

    def store(self, user: int, belief: Belief) -> None:
        row = self.rows.max() + 1
        if row == len(self.means) or self.covariances[row].any():
            row = self._compact()
        self.means[row], self.covariances[row] = belief.means[0], belief.covariances[0]
        self.rivals[row] = belief.take(slice(1, None)) if len(belief) > 1 else None
        self.rows[user] = row

    def _compact(self) -> int:
        """Move the rows in use to new arrays, and return the first spare row."""
        used, self.rows = np.unique(self.rows, return_inverse=True)
        # Spare rows keep the next updates from copying everyone.
        used_and_spare = np.pad(used, (0, 1 + len(used) // 16))
        self.means, self.covariances = self.means[used_and_spare], self.covariances[used_and_spare]
        self.rivals = self.rivals[used_and_spare]
        self.means[len(used) :] = self.covariances[len(used) :] = 0
        return len(used)
