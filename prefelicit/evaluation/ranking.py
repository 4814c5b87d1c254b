"""How well a model ranked each slate: the options that were offered together in one query."""

import numpy as np
import pandas as pd

from prefelicit.core.arrays import Floats, Ints
from prefelicit.core.ranks import rank_in_groups
from prefelicit.tables.queries import combine_codes

SMALLEST_PROBABILITY = 1e-6


def slate_figures(
    utility: Floats, probability: Floats, gains: Floats, queries: Ints
) -> pd.DataFrame:
    """Return a row of figures for each query, from arrays with one entry an option.

    A query's best options are those of its highest gain, and share a target probability of 1.
    `top_probability` and `top_target` are those of the model's top pick. Options of equal utility
    are taken in a random order, and each figure is its expectation over those orders.

    >>> figures = slate_figures(np.zeros(2), np.full(2, 0.5), np.array([1, 0]), np.array([7, 7]))
    >>> figures.loc[7, ["top_1", "mrr"]].tolist()
    [0.5, 0.75]
    """
    ranks = rank_in_groups(utility, queries)
    order = np.lexsort((ranks, queries))
    queries, ranks = queries[order], ranks[order]
    gains, probability = gains[order], probability[order]
    tied = combine_codes(queries, ranks)
    places = 1 + np.arange(len(queries)) - np.searchsorted(queries, queries)
    discounts = 1 / np.log2(1 + places)

    gains = gains - np.minimum(_within(queries, gains, "min"), 0)
    ideal = _within(queries, gains[np.lexsort((-gains, queries))] * discounts, "sum")
    is_best = gains == _within(queries, gains, "max")
    target = is_best / _within(queries, is_best, "sum")
    n_tied = _within(tied, ranks, "size")
    top = (ranks == 1) / n_tied
    # The chance that a best option fills this place, given that none filled an earlier one.
    hazard = np.minimum(_within(tied, is_best, "sum") / (ranks + n_tied - places), 1)
    reached = np.where(places == 1, 1, np.roll(_within(queries, 1 - hazard, "cumprod"), 1))
    terms = {
        "log_loss": -target * np.log(np.maximum(probability, SMALLEST_PROBABILITY)),
        "top_1": top * is_best,
        "mrr": reached * hazard / places,
        "ndcg": _within(tied, gains, "mean") * discounts / ideal,
        "top_probability": top * probability,
        "top_target": top * target,
    }
    return pd.DataFrame(terms).groupby(queries).sum()


def _within(groups: Ints, values: np.ndarray, statistic: str) -> Floats:
    return pd.Series(values).groupby(groups).transform(statistic).to_numpy()
