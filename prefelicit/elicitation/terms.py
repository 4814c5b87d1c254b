"""The kinds of term in one person's utility. A hypothesis gives each kind a variance."""

from enum import IntEnum, auto


class Term(IntEnum):
    """Model files store these by name."""

    LINES = 0  # a slope for each number and a step for each level
    CURVES = auto()  # any smooth shape of each number
    PRODUCTS = auto()  # of two features
    TASTES = auto()  # a trained model's directions of taste
    OWN = auto()  # each option's own appeal, which its features do not explain
    # Bends. All numbers bend alike, so a bend costs few more answers than lines do.
    SQUARES = auto()  # a parabola for each number
    CONCAVE = auto()  # for each number, a slope that falls as it grows
    CONVEX = auto()  # or that rises
    SATURATING = auto()  # or that falls towards both ends
    BOWL = auto()  # one curvature for all numbers: with lines, the distance from an ideal point
