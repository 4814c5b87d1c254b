"""A log with no column of outcomes, whose headers say which option won: `winner_time`."""

from collections.abc import Sequence

from prefelicit.tables.twins import Sides

VERDICTS = (
    ("winner", "loser"),
    ("winning", "losing"),
    ("won", "lost"),
    ("win", "lose"),
    ("chosen", "rejected"),
    ("chosen", "unchosen"),
    ("chosen", "other"),
    ("selected", "rejected"),
    ("accepted", "rejected"),
    ("preferred", "rejected"),
    ("preferred", "other"),
)


def find_verdicts(headers: Sequence[str]) -> list[Sides]:
    """Return the ways in which headers mark a winner's and a loser's features, with a as winner.

    >>> [sides.a for sides in find_verdicts(["winner_age", "loser_age", "w_aces", "l_aces"])]
    ['winner', 'w']
    """
    ways = [Sides(*marks, leading=leading) for marks in VERDICTS for leading in (True, False)]
    found = [sides for sides in ways if sides.twins(headers)][:1]
    # Alone, w and l could be a width and a length.
    initials = Sides("w", "l", leading=True)
    return [*found, initials] if found and initials.twins(headers) else found
