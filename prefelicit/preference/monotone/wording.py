"""Directions in plain words."""

from collections.abc import Mapping


def describe_directions(held: Mapping[str, int], overruled: list[str]) -> list[str]:
    """Return sentences that say which directions are held, and which the data overruled."""
    lists = {
        "More is always worse": [name for name, sign in held.items() if sign < 0],
        "More is always better": [name for name, sign in held.items() if sign > 0],
        "The data deny that more is always worse": overruled,
    }
    return [f"{claim}: {', '.join(names)}." for claim, names in lists.items() if names]
