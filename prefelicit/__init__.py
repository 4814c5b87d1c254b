"""Learn what people prefer from pairwise comparisons."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from prefelicit.bases.difference import PairDifference
    from prefelicit.bases.named import FourierBasis, HaarBasis, PolynomialBasis, SplineBasis
    from prefelicit.datasets.synthetic import (
        make_comparisons,
        make_routes,
        make_utility,
        thurstone_noise,
    )
    from prefelicit.elicitation import Elicitor, Study
    from prefelicit.evaluation.metrics import kendall_distance, kendall_scorer
    from prefelicit.evaluation.new_log import evaluate
    from prefelicit.evaluation.splitters import KnownUserSplit, NewUserSplit
    from prefelicit.files import load, read_table, save
    from prefelicit.panel import ExpertPanelModel
    from prefelicit.preference import PreferenceClassifier
    from prefelicit.preference.guesses import GuessError, GuessWarning
    from prefelicit.preference.screening import ColumnWarning
    from prefelicit.rating import PairedComparisonModel
    from prefelicit.tables.choices import pairs_from_choices
    from prefelicit.tables.outcomes import as_grades
    from prefelicit.tables.wide import choices_from_wide

# Names load on first use, so that the command starts without scikit-learn or pandas.
_HOMES = {
    "ColumnWarning": "preference.screening",
    "Elicitor": "elicitation",
    "ExpertPanelModel": "panel",
    "FourierBasis": "bases.named",
    "GuessError": "preference.guesses",
    "GuessWarning": "preference.guesses",
    "HaarBasis": "bases.named",
    "KnownUserSplit": "evaluation.splitters",
    "NewUserSplit": "evaluation.splitters",
    "PairDifference": "bases.difference",
    "PairedComparisonModel": "rating",
    "PolynomialBasis": "bases.named",
    "PreferenceClassifier": "preference",
    "SplineBasis": "bases.named",
    "Study": "elicitation",
    "as_grades": "tables.outcomes",
    "choices_from_wide": "tables.wide",
    "evaluate": "evaluation.new_log",
    "kendall_distance": "evaluation.metrics",
    "kendall_scorer": "evaluation.metrics",
    "load": "files",
    "pairs_from_choices": "tables.choices",
    "read_table": "files",
    "save": "files",
    "make_comparisons": "datasets.synthetic",
    "make_routes": "datasets.synthetic",
    "make_utility": "datasets.synthetic",
    "thurstone_noise": "datasets.synthetic",
}

__all__ = [
    "ColumnWarning",
    "Elicitor",
    "ExpertPanelModel",
    "FourierBasis",
    "GuessError",
    "GuessWarning",
    "HaarBasis",
    "KnownUserSplit",
    "NewUserSplit",
    "PairDifference",
    "PairedComparisonModel",
    "PolynomialBasis",
    "PreferenceClassifier",
    "SplineBasis",
    "Study",
    "as_grades",
    "choices_from_wide",
    "evaluate",
    "kendall_distance",
    "kendall_scorer",
    "load",
    "make_comparisons",
    "make_routes",
    "make_utility",
    "pairs_from_choices",
    "read_table",
    "save",
    "thurstone_noise",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
