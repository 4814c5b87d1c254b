"""The steps of `prefelicit train`: its settings, the roles of columns, and held-out figures."""

from prefelicit.training.answers import ANSWER_WORDS

__all__ = ["ANSWER_WORDS"]
