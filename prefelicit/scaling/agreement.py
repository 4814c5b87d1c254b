"""How well a dominance matrix fits one dimension."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from prefelicit.scaling.dominance import case_v
from prefelicit.scaling.matrices import read_counts, read_shares, read_totals, require_complete

# The variance of arcsin √p in squared degrees, times n; tables round it to 821.
_ARCSINE_VARIANCE = np.degrees(0.5) ** 2


class MostellerTest(NamedTuple):
    statistic: float
    df: int
    pvalue: float


class Consistence(NamedTuple):
    circular_triads: int
    zeta: float


def mosteller_test(counts: Any, n: float | None = None) -> MostellerTest:
    """Test Case V's fit by χ². A small p-value says that one normal scale does not fit.

    For a matrix of proportions, give `n`, the number of judges.
    """
    values = case_v(counts).to_numpy()
    k = len(values)
    if k < 3:
        raise ValueError("Mosteller's test needs at least three items.")
    totals = read_totals(read_counts(counts)[0], n)
    fitted, observed = (
        np.degrees(np.arcsin(np.sqrt(shares)))
        for shares in (special.ndtr(values[:, None] - values), read_shares(counts)[0])
    )
    statistic = float(np.triu(totals * (fitted - observed) ** 2, 1).sum() / _ARCSINE_VARIANCE)
    df = (k - 1) * (k - 2) // 2
    return MostellerTest(statistic, df, float(special.chdtrc(df, statistic)))


def kendall_consistence(counts: Any) -> Consistence:
    """Return the number of circular triads, and ζ: 1 if there is none, 0 at the most possible.

    With several judges, each pair goes to its majority. A triad with a tied pair is not circular.

    >>> kendall_consistence([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    Consistence(circular_triads=1, zeta=0.0)
    """
    shares, items = read_shares(counts)
    k = len(items)
    if k < 3:
        raise ValueError("Kendall's consistence needs at least three items.")
    require_complete(np.isnan(shares), items, "Kendall's consistence", "Compare them first.")
    beats = (shares > 0.5).astype(float)
    triads = round(((beats @ beats) * beats.T).sum() / 3)
    most = (k**3 - (k if k % 2 else 4 * k)) / 24
    return Consistence(triads, 1 - triads / most)
