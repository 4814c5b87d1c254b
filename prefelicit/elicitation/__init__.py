"""The most useful next question: for one person, or for a study with many judges."""

from prefelicit.elicitation.elicitor import Elicitor
from prefelicit.elicitation.study import Study

__all__ = ["Elicitor", "Study"]
