"""Synthetic utilities, comparisons and route logs, whose true order is known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count, islice

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import interpolate, special

from prefelicit.core.arrays import Floats, Ints

Seed = int | np.random.Generator | None

FAMILIES = ("polynomial", "fourier", "haar", "spline", "bumps", "ridges")


def thurstone_noise(differences: ArrayLike, sigma: float, random_state: Seed = None) -> Ints:
    """Return the signs of u(a) - u(b), each kept with probability Φ(|u(a) - u(b)| / σ).

    A true tie stays 0, and `sigma=0` gives the true signs.

    >>> thurstone_noise([9.0, -9.0, 0.0], sigma=1.0, random_state=0)
    array([ 1, -1,  0])
    """
    gaps = np.asarray(differences, dtype=float)
    if not sigma >= 0:
        raise ValueError(f"sigma must be 0 or more, not {sigma!r}.")
    if not np.isfinite(gaps).all():
        raise ValueError("The differences of utility must be finite.")
    errors = sigma * np.random.default_rng(random_state).standard_normal(gaps.shape)
    return np.sign(gaps).astype(int) * np.where(errors > np.abs(gaps), -1, 1)


@dataclass(frozen=True)
class SyntheticUtility:
    """A function on the unit cube. Call it on an array of shape (n_options, n_features)."""

    n_features: int
    terms: Callable[[Floats], Floats]
    weights: Floats

    def __call__(self, options: ArrayLike) -> Floats:
        return self.terms(np.asarray(options, dtype=float)) @ self.weights


def make_utility(
    family: str = "fourier", dimension: int = 15, n_features: int = 2, random_state: Seed = None
) -> SyntheticUtility:
    """Draw a random combination of `dimension` functions, with a standard deviation of about 1.

    "polynomial" (Legendre), "fourier", "haar" and "spline" take products of one function an axis,
    lowest order first and without the constant: with two features, 4 or 6 functions an axis give
    the dimensions 15 and 35. "bumps" (Gaussian hills) and "ridges" (soft steps along random
    directions) lie in none of those bases.

    >>> make_utility("bumps", random_state=0)([[0.2, 0.7], [0.5, 0.5]]).shape
    (2,)
    """
    if family not in FAMILIES:
        raise ValueError(f"family must be one of {', '.join(FAMILIES)}, not {family!r}.")
    if dimension < 1 or n_features < 1:
        raise ValueError("dimension and n_features must be at least 1.")
    random = np.random.default_rng(random_state)
    terms: Callable[[Floats], Floats]
    if family in _AXES:
        terms = partial(_products, _AXES[family], _orders_by_cube(dimension, n_features))
    else:
        centres = random.random((dimension, n_features))
        if family == "bumps":
            widths = random.uniform(0.07, 0.2, dimension) * np.sqrt(n_features)
            terms = partial(_bumps, centres, widths)
        else:
            terms = partial(_ridges, centres, random.normal(0, 8 / n_features**0.5, centres.shape))
    sample = terms(random.random((4096, n_features)))
    weights = random.standard_normal(dimension) / sample.std(axis=0)
    return SyntheticUtility(n_features, terms, weights / (sample @ weights).std())


def make_comparisons(
    utility: SyntheticUtility, n_pairs: int, noise: float = 0.0, random_state: Seed = None
) -> tuple[pd.DataFrame, Ints, Floats]:
    """Compare random points of the unit cube, under Thurstone noise with σ = `noise`.

    Returns `X` (columns `x0_a`, `x1_a`, ..., `x0_b`, ...), the observed signs, and the true
    differences u(a) - u(b). One seed gives the same points at every level of noise.

    >>> X, y, truth = make_comparisons(make_utility(random_state=0), 100, random_state=0)
    >>> list(X.columns), bool((y == np.sign(truth)).all())
    (['x0_a', 'x1_a', 'x0_b', 'x1_b'], True)
    """
    random = np.random.default_rng(random_state)
    points = random.random((n_pairs, 2 * utility.n_features))
    a, b = np.hsplit(points, 2)
    truth = utility(a) - utility(b)
    names = [f"x{axis}_{side}" for side in "ab" for axis in range(utility.n_features)]
    return pd.DataFrame(points, columns=names), thurstone_noise(truth, noise, random), truth


def make_routes(
    n_users: int = 40, n_queries: int = 20, n_options: int = 3, random_state: Seed = None
) -> tuple[pd.DataFrame, Floats]:
    """Return a synthetic log of routes offered and chosen, and each row's true utility.

    Each of `n_users` people answers `n_queries` queries. Everyone dislikes time, cost, walking,
    waiting and changes, none of them linearly and each by a personal amount. Business trips care
    less about cost, and rain makes walking worse. The choice is the best route after Gumbel noise.

    >>> log, truth = make_routes(n_users=2, n_queries=5, random_state=0)
    >>> log.shape, int(log["chosen"].sum())
    ((30, 11), 10)
    """
    random = np.random.default_rng(random_state)
    shape = (n_users * n_queries, n_options)
    per_query = (shape[0], 1)
    users = np.repeat(np.arange(n_users), n_queries)[:, None]
    purpose = random.choice(["commute", "leisure", "business"], per_query, p=[0.5, 0.3, 0.2])
    weather = random.choice(["dry", "rain"], per_query, p=[0.7, 0.3])
    length = random.uniform(15, 60, per_query)
    # Faster routes tend to cost more, so that most queries pose a trade-off.
    speed = random.normal(0, 0.25, shape)
    time = np.round(length * np.exp(-speed))
    cost = np.round((1 + length / 12) * np.exp(speed + random.normal(0, 0.3, shape)), 1)
    walk = np.round(random.gamma(2.5, 3, shape))
    wait = np.round(random.gamma(2, 3, shape))
    changes = random.choice(4, shape, p=[0.4, 0.35, 0.18, 0.07])

    dislikes = np.stack(
        [
            time / 12 + np.maximum(time - 45, 0) / 8,
            3.5 * np.log1p(cost) * np.where(purpose == "business", 0.4, 1),
            (walk / 10) ** 2 * np.where(weather == "rain", 2, 1),
            2.5 * special.expit((wait - 10) / 2),
            1.3 * np.sqrt(changes),
        ],
        axis=-1,
    )
    tastes = random.lognormal(0, 0.6, (n_users, dislikes.shape[-1]))
    truth = -(dislikes * tastes[users]).sum(axis=-1)
    best = (truth + random.gumbel(size=shape)).argmax(axis=1, keepdims=True)
    options = np.arange(n_options)
    columns = {
        "user": np.array([f"u{number + 1:02}" for number in range(n_users)])[users],
        "query": np.arange(1, shape[0] + 1)[:, None],
        "option": options + 1,
        "chosen": (options == best).astype(int),
        "time": time.astype(int),
        "cost": cost,
        "walk": walk.astype(int),
        "wait": wait.astype(int),
        "changes": changes,
        "purpose": purpose,
        "weather": weather,
    }
    rows = {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
    return pd.DataFrame(rows), truth.ravel()


def _orders_by_cube(dimension: int, n_features: int) -> Ints:
    """List the orders of each product, filling the smallest cube of orders first."""
    orders = (
        order
        for top in count(1)
        for total in range(top, top * n_features + 1)
        for order in _orders_summing_to(total, n_features, top)
        if max(order) == top
    )
    return np.array(list(islice(orders, dimension)))


def _orders_summing_to(total: int, n_features: int, top: int) -> list[tuple[int, ...]]:
    if total == 0 or total > top * n_features:
        return [(0,) * n_features] * (total == 0)
    return [
        (first, *rest)
        for first in range(min(top, total), -1, -1)
        for rest in _orders_summing_to(total - first, n_features - 1, top)
    ]


def _products(axis: Callable[[Floats, int], Floats], orders: Ints, points: Floats) -> Floats:
    terms = np.ones((len(points), len(orders)))
    for values, order in zip(points.T, orders.T, strict=True):
        terms *= axis(values, int(orders.max()) + 1)[:, order]
    return terms


def _legendre(x: Floats, size: int) -> np.ndarray:
    return np.polynomial.legendre.legvander(2 * x - 1, size - 1)


def _cosines(x: Floats, size: int) -> Floats:
    return np.cos(np.pi * x[:, None] * np.arange(size))


def _haar(x: Floats, size: int) -> Floats:
    order = np.arange(1, size)
    cells = 2 ** np.floor(np.log2(order))
    within = np.minimum(x, 1 - 1e-12)[:, None] * cells - (order - cells)
    wavelets = ((within >= 0) & (within < 1)) * np.where(within < 0.5, 1.0, -1.0)
    return np.column_stack([np.ones_like(x), wavelets])


def _splines(x: Floats, size: int) -> Floats:
    degree = min(3, size - 1)
    knots = np.pad(np.linspace(0, 1, size - degree + 1), degree, mode="edge")
    splines = interpolate.BSpline(knots, np.eye(size), degree)(x)
    # B-splines sum to one, so the constant can stand in for the first without loss.
    splines[:, 0] = 1
    return splines


def _bumps(centres: Floats, widths: Floats, points: Floats) -> Floats:
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
    return np.exp(-squares / (2 * widths**2))


def _ridges(centres: Floats, slopes: Floats, points: Floats) -> Floats:
    return np.tanh(points @ slopes.T - (centres * slopes).sum(axis=1))


_AXES = {"polynomial": _legendre, "fourier": _cosines, "haar": _haar, "spline": _splines}
