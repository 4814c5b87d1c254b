"""What is known of one user's tastes, as a plain value."""

from dataclasses import dataclass

import numpy as np

from prefelicit.core.arrays import Floats, Ints

_STORED = np.dtype("<f8")


@dataclass(frozen=True, eq=False)
class Belief:
    """h hypotheses on when a user's tastes last changed, each with its Gaussian posterior.

    The first is the likeliest, and alone makes the predictions. The others are its rivals.

    >>> belief = Belief.gaussian(np.ones(2), np.eye(2))
    >>> Belief.from_bytes(belief.to_bytes()).means
    array([[1., 1.]])
    """

    log_odds: Floats  # (h,), against the first
    means: Floats  # (h, d)
    covariances: Floats  # (h, d, d)

    @classmethod
    def gaussian(cls, mean: Floats, covariance: Floats) -> "Belief":
        return cls(np.zeros(1), np.array([mean]), np.array([covariance]))

    @classmethod
    def joined(cls, *parts: "Belief") -> "Belief":
        return cls(
            np.concatenate([part.log_odds for part in parts]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.covariances for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.log_odds)

    def take(self, hypotheses: Ints | slice) -> "Belief":
        return Belief(
            self.log_odds[hypotheses], self.means[hypotheses], self.covariances[hypotheses]
        )

    def to_bytes(self) -> bytes:
        """Return little-endian doubles: h, d, and then the three arrays in C order."""
        parts = (self.means.shape, self.log_odds, self.means, self.covariances)
        return np.concatenate(parts, axis=None, dtype=_STORED).tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Belief":
        numbers = np.frombuffer(data, _STORED).astype(float)
        if len(numbers) > 2 and np.isfinite(numbers).all():
            h, d = map(int, numbers[:2])
            if min(h, d) > 0 and len(numbers) == 2 + h * (1 + d + d * d):
                log_odds, means, covariances = np.split(numbers[2:], [h, h + h * d])
                return cls(log_odds, means.reshape(h, d), covariances.reshape(h, d, d))
        raise ValueError("These bytes hold no belief.")
