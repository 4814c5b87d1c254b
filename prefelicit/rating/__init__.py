"""Ratings of named items: the stochastic models, their evaluability and the choice of options."""

from prefelicit.rating.evaluability import Evaluability, NotEvaluableError, check_evaluability
from prefelicit.rating.model import PairedComparisonModel
from prefelicit.rating.options import OptionChoice, merge_options, select_options

__all__ = [
    "Evaluability",
    "NotEvaluableError",
    "OptionChoice",
    "PairedComparisonModel",
    "check_evaluability",
    "merge_options",
    "select_options",
]
