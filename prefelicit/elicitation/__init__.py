"""Asking one person the most useful next question."""

from prefelicit.elicitation.elicitor import Elicitor

__all__ = ["Elicitor"]
