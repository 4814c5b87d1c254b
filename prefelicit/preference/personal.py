"""The ways in which a user may depart from the population, and what is known of each user."""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.blocks import BlockDesign
from prefelicit.core.learner import Learner
from prefelicit.core.links import Floats, Ints
from prefelicit.core.tastes import Tastes
from prefelicit.core.threads import row_blocks
from prefelicit.preference.basis import Basis
from prefelicit.preference.comparisons import Comparisons
from prefelicit.prep.encoding import Variable

NEW_USER = -1
_MAX_DIRECTIONS = 14
_MAX_PLAIN = 11
_MAX_TRIED = 60
_LEAST_CURVE = 0.05  # logits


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


def add_tastes(
    learner: Learner, data: Comparisons, features: Floats, spread: Floats | None = None
) -> Tastes:
    """Give a settled fit personal tastes along some (d, n) features."""
    assert data.users is not None
    spread = default_spread(len(features)) if spread is None else spread
    tastes = Tastes(learner.likelihood, np.ascontiguousarray(features.T), data.users, spread)
    learner.personalise(tastes)
    return tastes


def default_spread(width: int) -> Floats:
    """Until data say otherwise, each taste moves a typical margin by half a logit."""
    return 0.25 * np.eye(width)


def taste_directions(
    basis: Basis, variables: list[Variable], design: BlockDesign, coef: Floats, counts: Floats
) -> tuple[Floats, Floats]:
    """Return (d, k) directions in coefficient space, and their (d, n) margins, each of unit size.

    A user may weigh differently the whole utility (being more or less decisive), each feature's
    plain effect, and the bend in each feature's curve. Past a limit, the largest are kept.
    """
    terms, leading = basis.terms(), basis.leading()
    plain = np.zeros((min(len(leading), _MAX_TRIED), len(coef)))
    plain[np.arange(len(plain)), leading[:_MAX_TRIED]] = 1
    bent = coef.copy()
    bent[leading] = 0
    curved = sorted(
        {inputs for (_, inputs), size in zip(terms, bent, strict=True) if size and len(inputs) == 1}
    )
    curves = [bent * [inputs == own for _, inputs in terms] for own in curved]
    whole = coef * [not any(variables[index].is_context for index in inputs) for _, inputs in terms]
    directions = np.vstack([plain, whole, *curves])
    sizes = np.sqrt(design.squared_margins(directions, counts) / counts.sum())
    effects = sizes[: len(plain)] * (np.abs(plain @ coef) + 1e-9)
    chosen = [*np.sort(np.argsort(-effects)[:_MAX_PLAIN]), len(plain)]
    largest = len(plain) + 1 + np.argsort(-sizes[len(plain) + 1 :])
    chosen += [k for k in largest if sizes[k] > _LEAST_CURVE][: _MAX_DIRECTIONS - len(chosen)]
    chosen = [k for k in chosen if sizes[k] > 1e-9] or chosen[:1]
    scales = 1 / np.maximum(sizes[chosen, None], 1e-9)
    directions = directions[chosen] * scales
    return directions, design.margins(directions)
