"""The classical scales of dominance and ratio matrices, and their tests of fit."""

from prefelicit.scaling.agreement import kendall_consistence, mosteller_test
from prefelicit.scaling.dominance import bradley_terry, case_v, edwards, guilford, krus_kennedy
from prefelicit.scaling.matrices import comparison_rows, dominance_matrix
from prefelicit.scaling.ratios import (
    ahp,
    ahp_hierarchy,
    consistency_ratio,
    log_least_squares,
    ratio_matrix,
)
from prefelicit.tables.matrix import as_matrix

__all__ = [
    "ahp",
    "ahp_hierarchy",
    "as_matrix",
    "bradley_terry",
    "case_v",
    "comparison_rows",
    "consistency_ratio",
    "dominance_matrix",
    "edwards",
    "guilford",
    "kendall_consistence",
    "krus_kennedy",
    "log_least_squares",
    "mosteller_test",
    "ratio_matrix",
]
