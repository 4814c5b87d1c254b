"""What a model makes of some options, before they compete in slates."""

from typing import NamedTuple

from prefelicit.core.arrays import Floats, Ints


class Judged(NamedTuple):
    """Each field has one row for each of n options."""

    options: Floats  # (n, variables)
    users: Ints
    utility: Floats
    features: Floats  # (n, tastes): what each taste adds to the utility
    curves: Floats  # (n, monotonic features): see `Monotone.curves`

    def take(self, rows: Ints | slice) -> "Judged":
        return Judged(
            self.options[rows],
            self.users[rows],
            self.utility[rows],
            self.features[rows],
            self.curves[rows],
        )
