"""Kendall distance to the true order of synthetic utilities, beside tuned peers.

Features are uniform on [0, 1], and Thurstone noise has 0.3 of the utility's standard deviation.
The best peer is picked with hindsight for each utility. Each figure is a mean over three seeds.
"""

import warnings

import numpy as np
from lightgbm import LGBMRanker
from scipy import stats
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer, StandardScaler

from benchmarks.measuring import header, row
from prefelicit import PreferenceClassifier, thurstone_noise

NOISE, SEEDS = 0.3, 3
UTILITIES = {
    "quadratic": (3, lambda x: x[0] - 3 * (x[1] - 0.3) ** 2 - x[2] ** 2 + 2 * x[0] * x[2]),
    "ripples": (2, lambda x: np.sin(7 * x[0] + 2 * x[1]) - 2 * x[1]),
    "two hills": (3, lambda x: hill(x, 0.25, 0.25) + 0.7 * hill(x, 0.8, 0.2)),
    "deadline": (4, lambda x: -x[0] - 5 * np.maximum(x[0] + x[1] - 1.2, 0) - np.sqrt(x[2]) - x[3]),
    "diminishing": (5, lambda x: -np.log(0.1 + x[:3]).sum(axis=0) - 3 * x[3] ** 3 - (x[4] > 0.6)),
    "substitutes": (6, lambda x: np.sqrt(x[:3].sum(axis=0) + 0.1) * (2 - x[3]) - x[4] * x[5] ** 2),
    "crowding": (
        8,
        lambda x: -x[0] * (1 + 3 * x[1] ** 4) - np.abs(x[2] - x[3]) - 0.3 * x[4:7].sum(axis=0),
    ),
}


def hill(x, centre, width):
    return np.exp(-0.5 * (((x - centre) / width) ** 2).sum(axis=0))


def lifted_logit(basis):
    def fit(a, b, y):
        basis.fit(np.vstack([a, b]))
        model = LogisticRegressionCV(
            Cs=np.logspace(-2, 4, 7),
            fit_intercept=False,
            scoring="neg_log_loss",
            solver="newton-cholesky",
        )
        with warnings.catch_warnings(action="ignore"):
            model.fit(basis.transform(a) - basis.transform(b), y)
        return lambda options: basis.transform(options) @ model.coef_[0]

    return fit


def boosted(a, b, y):
    options, won = np.stack([a, b], axis=1).reshape(-1, a.shape[1]), np.c_[y > 0, y < 0].ravel()
    model = LGBMRanker(n_estimators=300, verbose=-1).fit(
        options, won.astype(int), group=np.full(len(y), 2)
    )
    return model.booster_.predict


METHODS = {
    "Ours": lambda a, b, y: PreferenceClassifier().fit(np.hstack([a, b]), y).utility,
    "Degree 2": lifted_logit(make_pipeline(StandardScaler(), PolynomialFeatures(2))),
    "Degree 3": lifted_logit(make_pipeline(StandardScaler(), PolynomialFeatures(3))),
    "Splines": lifted_logit(SplineTransformer(8)),
    "LGBMRanker": boosted,
}


def distances(n_features, utility, n_pairs, seed, methods):
    rng = np.random.default_rng(seed)
    a, b, fresh = (rng.random((size, n_features)) for size in (n_pairs, n_pairs, 3_000))
    truth = utility(fresh.T)
    y = thurstone_noise(utility(a.T) - utility(b.T), NOISE * truth.std(), rng)
    return [(1 - stats.kendalltau(fit(a, b, y)(fresh), truth).statistic) / 2 for fit in methods]


def main():
    for n_pairs in (10_000, 500):
        header(f"Utility (features), {n_pairs:,} pairs", *METHODS, "Ours ÷ best")
        ratios = []
        for name, (n_features, utility) in UTILITIES.items():
            means = np.mean(
                [
                    distances(n_features, utility, n_pairs, seed, METHODS.values())
                    for seed in range(SEEDS)
                ],
                axis=0,
            )
            ratios.append(means[0] / means[1:].min())
            row(f"{name} ({n_features})", *(f"{mean:.4f}" for mean in means), f"{ratios[-1]:.2f}")
        print(f"\nGeometric mean of the ratios: {stats.gmean(ratios):.2f}")


if __name__ == "__main__":
    main()
