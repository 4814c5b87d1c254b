"""A switch for each mechanism of the default model, for the ablation and for the tests."""

from unittest.mock import patch

from prefelicit.bases.adaptive import axes, refinement, search
from prefelicit.bases.adaptive.column_proposals import ColumnProposals
from prefelicit.bases.adaptive.shape_proposals import ShapeProposals
from prefelicit.bases.tuning import Tuner
from prefelicit.preference.steps import Steps


def _nothing(*arguments):
    return []


def _population_fit(steps, tastes):
    return steps.coef, tastes.offsets


_SWITCHES = {
    "higher orders and other levels": (ColumnProposals, "variations", _nothing),
    "products of two variables": (ColumnProposals, "pairs", _nothing),
    "one more factor": (ColumnProposals, "extensions", _nothing),
    "third-order products": (ColumnProposals, "third_order", _nothing),
    "numeric context as codes": (ColumnProposals, "coded_context", _nothing),
    "kinks and steps in one feature": (ShapeProposals, "along_axes", _nothing),
    "oblique kinks and steps": (ShapeProposals, "oblique", _nothing),
    "bumps": (ShapeProposals, "bumps", _nothing),
    "powers": (ShapeProposals, "powers", _nothing),
    "moving shapes": (refinement, "_MAX_STEPS", 0),
    "warped axes": (axes, "_best_warp", lambda values, weights: (0.0, axes._UNWARPED)),
    "pooling rejected candidates": (Tuner, "count_rejected", _nothing),
    "context waits for tastes": (search.BasisSearch, "_has_tastes_to_come", lambda self: False),
    "refit for strangers": (Steps, "refit_for_strangers", _population_fit),
}
MECHANISMS = list(_SWITCHES)


def without(mechanism):
    """Return a context in which fits do without a mechanism."""
    return patch.object(*_SWITCHES[mechanism])
