"""Learn what people prefer from pairwise comparisons."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from prefelicit.elicitation import Elicitor
    from prefelicit.files import load, read_table, save
    from prefelicit.panel import ExpertPanelModel
    from prefelicit.preference import PreferenceClassifier
    from prefelicit.prep.bases import FourierBasis, HaarBasis, PolynomialBasis, SplineBasis
    from prefelicit.prep.choices import pairs_from_choices
    from prefelicit.prep.difference import PairDifference
    from prefelicit.prep.metrics import kendall_distance, kendall_scorer
    from prefelicit.prep.outcomes import as_grades
    from prefelicit.prep.splitters import KnownUserSplit, NewUserSplit
    from prefelicit.prep.synthetic import (
        make_comparisons,
        make_routes,
        make_utility,
        thurstone_noise,
    )
    from prefelicit.rating import PairedComparisonModel

# Names load on first use, so that the command starts without scikit-learn or pandas.
_HOMES = {
    "Elicitor": "elicitation",
    "ExpertPanelModel": "panel",
    "FourierBasis": "prep.bases",
    "HaarBasis": "prep.bases",
    "KnownUserSplit": "prep.splitters",
    "NewUserSplit": "prep.splitters",
    "PairDifference": "prep.difference",
    "PairedComparisonModel": "rating",
    "PolynomialBasis": "prep.bases",
    "PreferenceClassifier": "preference",
    "SplineBasis": "prep.bases",
    "as_grades": "prep.outcomes",
    "kendall_distance": "prep.metrics",
    "kendall_scorer": "prep.metrics",
    "load": "files",
    "pairs_from_choices": "prep.choices",
    "read_table": "files",
    "save": "files",
    "make_comparisons": "prep.synthetic",
    "make_routes": "prep.synthetic",
    "make_utility": "prep.synthetic",
    "thurstone_noise": "prep.synthetic",
}

__all__ = [
    "Elicitor",
    "ExpertPanelModel",
    "FourierBasis",
    "HaarBasis",
    "KnownUserSplit",
    "NewUserSplit",
    "PairDifference",
    "PairedComparisonModel",
    "PolynomialBasis",
    "PreferenceClassifier",
    "SplineBasis",
    "as_grades",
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
