"""Ratings of named items: the stochastic models, their evaluability and the choice of options."""

from prefelicit.rating.each import fit_each
from prefelicit.rating.evaluability import Evaluability, NotEvaluableError, check_evaluability
from prefelicit.rating.model import PairedComparisonModel
from prefelicit.rating.options import OptionChoice, merge_options, select_options
from prefelicit.tables.compound_ids import join_ids

__all__ = [
    "Evaluability",
    "NotEvaluableError",
    "OptionChoice",
    "PairedComparisonModel",
    "check_evaluability",
    "fit_each",
    "join_ids",
    "merge_options",
    "select_options",
]
