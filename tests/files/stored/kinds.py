"""A model of every kind, fitted to synthetic data through the public interface alone."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, SplineTransformer

import prefelicit as pe
from prefelicit import PreferenceClassifier as Preferences

BASES = {
    "polynomial": pe.PolynomialBasis,
    "fourier": pe.FourierBasis,
    "haar": pe.HaarBasis,
    "spline": pe.SplineBasis,
}
SHAPES = {
    "kink": lambda time, cost: -14 * np.maximum(time + cost - 1, 0),
    "step": lambda time, cost: -5 * (time > 0.4) - 3 * cost,
    "bump": lambda time, cost: 7 * np.exp(-((time - 0.4) ** 2 + (cost - 0.6) ** 2) / 0.04),
    "power": lambda time, cost: -25 * np.log(0.02 + time**2 + cost),
}


class Squares(TransformerMixin, BaseEstimator):
    """A user's own basis."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.hstack([X, np.square(X)])


class Cautious(Preferences):
    """A user's own subclass."""

    def utility(self, options):
        return super().utility(options) * self.caution


TRUSTED = [Squares, Cautious]


def paired(columns):
    return pd.DataFrame(
        {
            f"{name}_{side}": values[k]
            for name, values in columns.items()
            for k, side in enumerate("ab")
        }
    )


def shaped(utility, n=3000):
    rng = np.random.default_rng(0)
    time, cost = rng.random((2, 2, n))
    noisy = utility(time, cost) + rng.gumbel(size=(2, n))
    return paired({"time": time, "cost": cost}), noisy[0] > noisy[1]


def trips(n):
    """Return graded trips with skewed costs, gaps, h:mm times, categories, context and users."""
    rng = np.random.default_rng(1)
    time, cost = rng.random((2, n)), rng.lognormal(-1.5, 1.2, (2, n))
    mode, line = rng.choice(["bus", "rail", "007"], (2, n)), rng.integers(35, size=(2, n))
    wait = rng.integers(5, 130, (2, n))
    rain, purpose, user = rng.random(n), rng.choice(["work", "shop"], n), np.arange(n) % 12
    utility = (
        -time * (2 + 5 * rain + 2 * np.sin(user))
        - 1.5 * np.log(cost)
        + (mode == "rail") * np.where(purpose == "work", 2.5, -1)
        - wait / 60
        + rng.gumbel(size=(2, n))
    )
    columns = {
        "time": np.where(rng.random((2, n)) < 0.05, np.nan, time),
        "cost": cost,
        "mode": mode,
        "line": np.char.add("L", line.astype(str)),
        "wait": [[f"{each // 60}:{each % 60:02}" for each in side] for side in wait],
    }
    X = paired(columns).assign(rain=rain, purpose=purpose, user=[f"u{each}" for each in user])
    return X, np.digitize(utility[0] - utility[1], [-3, -0.4, 0.4, 3]) - 2


def preferences():
    X, y = trips(1500)
    few, signs = X[:150], np.sign(y[:150])
    plain = X[:400].drop(columns=["line_a", "line_b", "user"])
    numbers, wins = shaped(SHAPES["step"], 200)
    models = {name: Preferences().fit(*shaped(utility)) for name, utility in SHAPES.items()}
    zones = np.arange(3000) % 20
    zoned, answers = shaped(lambda time, cost: np.where(zones == 7, 4, -4) * time - 3 * cost)
    models["common_value"] = Preferences().fit(zoned.assign(zone=zones), answers)
    models["personal"] = Preferences(user="user").fit(X.drop(columns=["line_a", "line_b"]), y)
    personal = X[:400].drop(columns=["line_a", "line_b"])
    models["updated"] = Preferences("linear", user="user").fit(personal, y[:400])
    models["updated"].update(X[400:409].assign(user=["u3", "a newcomer", "007"] * 3), y[400:409])
    shown = personal.assign(place_a=1 + np.arange(400) % 2, place_b=2 - np.arange(400) % 2)
    models["position"] = Preferences("linear", user="user", position="place").fit(shown, y[:400])
    signed = {"cost": -1, "time": -1}
    models["monotonic"] = Preferences(user="user", monotonic=signed).fit(personal, y[:400])
    models["monotonic_named"] = Preferences("fourier", 12, monotonic=signed).fit(plain, y[:400])
    models["exact"] = Preferences("linear", C=np.inf, user="user")
    models["exact"].fit(personal.drop(columns=["mode_a", "mode_b"]), y[:400] > 0)
    for name in BASES:
        models[name] = Preferences(name, 8, C=np.float64(2)).fit(plain, y[:400] / 2)
    models["array"] = Preferences("linear").fit(numbers.to_numpy()[:, [0, 2, 1, 3]], wins)
    models["our_basis"] = Preferences(pe.HaarBasis(5), C=1).fit(numbers, wins)
    models["splines"] = Preferences(SplineTransformer(), C=1.0).fit(numbers, wins)
    periodic = make_pipeline(MinMaxScaler(), SplineTransformer(4, 2, extrapolation="periodic"))
    models["piped_splines"] = Preferences(periodic, C=1.0).fit(numbers, wins)
    models["own_basis"] = Preferences(Squares(), C=1.0).fit(numbers, wins)
    models["forest"] = Preferences(classifier="forest", user="user").fit(few[:24], signs[:24])
    models["classifier"] = Preferences("haar", 4, LogisticRegression(max_iter=500)).fit(few, signs)
    models["subclass"] = Cautious("linear").fit(numbers, wins)
    models["subclass"].caution = 0.5
    models["annotated"] = Preferences("linear").fit(numbers, wins)
    models["annotated"].notes = {"trained": ("Monday", 3)}
    return models


def pipelines():
    X, y = shaped(SHAPES["step"], 200)
    options = pd.DataFrame({"time": X["time_a"], "cost": X["cost_a"]})
    models = {f"{name}_basis": basis(7).fit(options) for name, basis in BASES.items()}
    models["difference"] = pe.PairDifference().set_output(transform="pandas").fit(X)
    lifted = pe.PairDifference(make_pipeline(MinMaxScaler(), pe.SplineBasis(6)))
    models["pipeline"] = make_pipeline(lifted, LogisticRegression()).fit(X, y)
    X = X.assign(user=np.arange(len(X)) % 70)
    grid = {"basis": ["linear", pe.FourierBasis(4)], "C": [0.1, 1.0]}
    search = GridSearchCV(Preferences(user="user"), grid, scoring=pe.kendall_scorer)
    models["search"] = search.set_params(cv=pe.KnownUserSplit(2, random_state=3)).fit(X, y)
    steps = make_pipeline(pe.PairDifference(pe.HaarBasis()), LogisticRegression())
    grid = {"pairdifference__transformer__dimension": [3, 8]}
    scorer = make_scorer(pe.kendall_distance, greater_is_better=False)
    models["piped_search"] = GridSearchCV(steps, grid, scoring=scorer, cv=pe.NewUserSplit(2))
    models["piped_search"].fit(X, y)
    models["unfitted"] = [
        Preferences("haar", 4, "forest", np.inf, "who", {"cost": -1}, suffixes=("1", "2")),
        pe.PairedComparisonModel("probit", 3, None),
        pe.ExpertPanelModel("map", scale=(1, 5), p=[0.5, 1]),
        pe.PairDifference(pe.PolynomialBasis(3), context=["rain"]),
        pe.NewUserSplit(3, user=None),
    ]
    return models


def ratings():
    rng = np.random.default_rng(2)
    a = rng.integers(8, size=400)
    b, home = (a + rng.integers(1, 8, 400)) % 8, rng.integers(-1, 2, 400)
    y = np.digitize((a - b) / 4 + home / 2 + rng.logistic(size=400), [-2, -0.4, 0.4, 2]) - 2
    games = pd.DataFrame({"a": a, "b": b, "home": home})
    named = games.astype({"a": str, "b": str})
    rung = np.arange(1400) % 70
    ladder = np.c_[rung + 1 + np.arange(1400) // 70 % 3, rung]
    entries = np.arange(120)
    races = pd.DataFrame({"query": entries // 5, "item": entries % 8, "home": home[:120]})
    races = races.assign(rank=rng.integers(1, 5, 120), judge=entries // 10, n=1 + entries // 60)
    Ratings = pe.PairedComparisonModel
    return {
        "ratings": Ratings().fit(named, y),
        "exact_ratings": Ratings("probit", prior=None).fit(games, y),
        "judged": Ratings(n_options=3, prior=2.0).fit(games, y, 1 + a / 2, np.arange(400) % 12),
        "ladder": Ratings().fit(ladder, rng.random(1400) < 0.75),
        "rankings": Ratings().fit_rankings(races, weight="n", judge="judge", side="home"),
        "islands": Ratings().fit([["0", "1"], ["1", "2"], ["007", "x"]], [1, 0, 1]),
        "only_ties": Ratings(scale="signed").fit([["0", "1"], ["1", "2"]], [0, 0]),
    }


def panels():
    rng = np.random.default_rng(3)
    expert, project = np.divmod(np.arange(60), 12)
    scores = np.clip(np.rint(1 + project % 5 + rng.normal(size=60) * (0.3 + expert / 4)), 1, 5)
    X = pd.DataFrame({"expert": expert, "project": project, "author": project % 5})
    some_anonymous = X.astype(str).assign(author=X["author"].astype(str).where(project < 10))
    Panel = pe.ExpertPanelModel
    return {
        "panel": Panel().fit(some_anonymous, scores),
        "map_panel": Panel("map", expert_levels=(1, 3)).fit(X, scores),
        "constant_expert": Panel(scale=(1, 5)).fit(X, np.where(expert == 0, 3, scores)),
        "fine_panel": Panel().fit(X[["expert", "project"]], 17.5 * scores + expert),
    }


def elicitors(models):
    X, _ = trips(70)
    options = X.rename(columns=lambda name: name.removesuffix("_a")).filter(regex="(?<!_b)$")
    options = options.assign(user="u3")
    named = options[["time", "cost", "mode"]].assign(name=[f"route {k}" for k in range(70)])
    found = {
        "from_nothing": pe.Elicitor(named, random_state=5),
        "from_names": pe.Elicitor(["0", "1", "007", "x"]),
        "from_tuples": pe.Elicitor(named[:6].set_index(["name", "mode"])),
        "from_logistic": pe.Elicitor(options[:9], models["personal"]),
        "from_monotonic": pe.Elicitor(options[:9], models["monotonic"]),
        "from_forest": pe.Elicitor(options[:9], models["forest"]),
        "from_ratings": pe.Elicitor(["0", "3", "7", "x"], models["ratings"]),
    }
    for elicitor in found.values():
        for grade in (1, None, -2, 0, 1):
            elicitor.tell(*elicitor.ask(), grade)
    # An elicitor may be saved before or after it has worked out its posterior.
    found["from_nothing"].ranking()
    found["from_logistic"].ranking()
    return found | {"unasked": pe.Elicitor(named[:5])}


def every_kind():
    models = preferences() | pipelines() | ratings() | panels()
    nested = {"all": [models["haar"], (models["islands"], None)], 3: np.arange(3), "scale": 1.5}
    return models | elicitors(models) | {"containers": nested}
