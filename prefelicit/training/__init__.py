"""The steps of `prefelicit train`: its settings, the roles of columns, and held-out figures."""

from prefelicit.prep.outcomes import ANSWER_WORDS

__all__ = ["ANSWER_WORDS"]
