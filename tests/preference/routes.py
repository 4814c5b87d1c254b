"""Synthetic comparisons that the tests of the preference model share."""

import numpy as np
import pandas as pd

from prefelicit import make_routes, pairs_from_choices


def route_pairs(n_users=12, n_queries=10, n_options=2, seed=0):
    log, _ = make_routes(n_users, n_queries, n_options, random_state=seed)
    return pairs_from_choices(log, query="query", chosen="chosen", user="user", option="option")


def pairs_of(utility, n_pairs, n_features, noise=0.3, seed=0):
    """Return an array of uniform pairs and their noisy signs. `utility` takes one row a feature."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, n_features, n_pairs))
    margins = (utility(a) - utility(b)) / utility(a).std()
    return np.vstack([a, b]).T, np.where(margins + noise * rng.normal(size=n_pairs) > 0, 1, -1)


def swapped(X):
    other = {"_a": "_b", "_b": "_a"}
    return X.rename(columns=lambda name: name[:-2] + other.get(name[-2:], name[-2:]))[X.columns]


def side(X, suffix="_a"):
    columns = {name.removesuffix(suffix): X[name] for name in X if name.endswith(suffix)}
    return pd.DataFrame(columns | {name: X[name] for name in X if name[-2:] not in ("_a", "_b")})
