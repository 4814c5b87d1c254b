"""How often the 95% bands and intervals of the explanations hold a known, synthetic truth."""

import numpy as np
import pandas as pd

from prefelicit import PreferenceClassifier

REPEATS = 60
ANSWERS_EACH = 10
SHAPES = {
    "straight": {"time": lambda x: -x / 15, "cost": lambda x: -x / 3, "walk": lambda x: -x / 12},
    "curved": {
        "time": lambda x: -x / 30 - np.maximum(x - 40, 0) / 15,
        "cost": lambda x: -1.5 * np.log1p(x),
        "walk": lambda x: -((x / 15) ** 2),
    },
}
RANGES = {"time": (10, 70), "cost": (1, 10), "walk": (0, 25)}


def simulate(shapes, n_users, spread, random):
    """Return comparisons by people who weigh each feature by a normal factor about 1."""
    users = np.repeat(np.arange(n_users), ANSWERS_EACH)
    X, margins = pd.DataFrame({"user": users}), random.logistic(size=len(users))
    for name, shape in shapes.items():
        a, b = random.uniform(*RANGES[name], (2, len(users)))
        X[f"{name}_a"], X[f"{name}_b"] = a, b
        margins += random.normal(1, spread, n_users)[users] * (shape(a) - shape(b))
    return X, np.sign(margins)


def coverage(shapes, n_users, spread, seed):
    X, y = simulate(shapes, n_users, spread, np.random.default_rng(seed))
    model = PreferenceClassifier(user="user").fit(X, y)
    curves = []
    for name, shape in shapes.items():
        curve = model.utility_curve(name, X)
        truth = pd.Series(shape(curve.index.to_numpy()), curve.index)
        curves.append((truth - truth.mean()).between(curve["low"], curve["high"]).mean())
    slopes, trades = model.slopes(X), model.trade_offs("cost", X)
    truth = pd.Series(
        {
            name: (shapes[name](end) - shapes[name](start)) / (end - start)
            for name, start, end in slopes[["from", "to"]].itertuples()
        }
    )
    return (
        np.mean(curves),
        truth.between(slopes["low"], slopes["high"]).mean(),
        (truth / truth["cost"]).drop("cost").between(trades["low"], trades["high"]).mean(),
    )


def main():
    print("| Truth | Users | Spread of tastes | Curves | Slopes | Trade-offs |")
    print("|---|---|---|---|---|---|")
    for name, shapes in SHAPES.items():
        for n_users, spread in [(50, 0.5), (300, 0.5), (300, 0)]:
            shares = np.mean([coverage(shapes, n_users, spread, k) for k in range(REPEATS)], axis=0)
            cells = " | ".join(f"{share:.0%}" for share in shares)
            print(f"| {name} | {n_users} | {spread} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
