"""Wording that messages share."""

from collections.abc import Iterable
from itertools import islice


def first_few(values: Iterable[object], most: int = 5) -> str:
    """List the first values, and show whether there are more.

    >>> first_few("abc", 2), first_few("ab", 2)
    ('a, b, ...', 'a, b')
    """
    shown = [str(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))
