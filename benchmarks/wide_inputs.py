"""The synthetic files of `wide`, each with about a given number of rows."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import prefelicit
from prefelicit.panel import simulate_panel
from prefelicit.service.answers import Answer
from prefelicit.service.store import Store

ROLES = {"user": "user", "option": "option"}
FEATURES = ["time", "cost", "walk", "wait", "changes"]
CONTEXT = {"purpose": "leisure", "weather": "rain"}
ANSWERS_EACH = 10
_MOST_ROUTES = 500  # that the service takes at once


def write_inputs(n_rows):
    """Fill the working directory."""
    routes = prefelicit.make_routes(n_rows // 40, 20, 2, random_state=0)[0]
    routes.to_csv("routes.csv", index=False)
    X, y = prefelicit.pairs_from_choices(routes, **ROLES)
    prefelicit.save(prefelicit.PreferenceClassifier(user="user").fit(X, y), "model.skops")
    prefelicit.save(prefelicit.PreferenceClassifier("linear").fit(X, y), "rival.skops")
    write_slates(n_rows)
    write_store(routes, n_rows // 20)
    Path("osrm.json").write_text(json.dumps(router_answer(min(n_rows // 50, _MOST_ROUTES))))

    n_items, rng = max(n_rows // 100, 20), np.random.default_rng(1)
    judged = votes(n_rows, n_items)
    judged.to_csv("votes.csv", index=False)
    judged.insert(2, "judge", rng.integers(n_rows // 50, size=n_rows))
    judged.to_csv("judged.csv", index=False)
    votes(n_rows, 10).to_csv("tastings.csv", index=False)
    races(n_rows // 5, n_items).to_csv("races.csv", index=False)
    options = routes[FEATURES][:n_items].rename("route {}".format).rename_axis("name")
    options.assign(**CONTEXT).to_csv("options.csv")
    panel = simulate_panel(n_rows // 4, n_rows // 20, max(n_rows // 500, 15), 4, random_state=0)
    panel.X.assign(score=panel.scores).to_csv("scores.csv", index=False)


def write_slates(n_rows):
    """Write the same slates of five with each kind of answer, and with a query in each row."""
    log, truth = prefelicit.make_routes(n_rows // 100, 20, 5, random_state=0)
    noisy = pd.Series(truth + np.random.default_rng(0).gumbel(size=len(log)))
    place = noisy.groupby(log["query"]).rank(ascending=False).astype(int)
    plain = log.drop(columns="chosen")
    for name, table in {
        "choices": log,
        "ranks": plain.assign(place=place),
        "grades": plain.assign(grade=(3 - place).clip(lower=0)),
        "best_worst": log.assign(chosen=place == 1, worst=place == 5),
        "positions": log.assign(slot=log["option"]),
    }.items():
        table.to_csv(f"{name}.csv", index=False)
    wide = log.pivot(index=["query", "user", *CONTEXT], columns="option", values=FEATURES)
    wide.columns = [f"{feature}{option}" for feature, option in wide.columns]
    wide["choice"] = log.loc[log["chosen"] == 1, "option"].to_numpy()
    wide.to_csv("wide.csv")


def write_store(routes, n_answers):
    """Store choices among five, by users named "served0" and so on."""
    options, rng = routes[FEATURES].to_dict("records"), np.random.default_rng(0)
    with closing(Store.open("answers.db")) as store:
        for number in range(n_answers):
            offered = [options[at] for at in rng.integers(len(options), size=5)]
            chosen = int(np.argmin([each["time"] + 5 * each["cost"] for each in offered]))
            store.add(
                Answer(str(number), f"served{number // ANSWERS_EACH}", offered, CONTEXT, chosen)
            )


def router_answer(n_routes):
    """Return an answer in OSRM's format, whose routes are random walks on one grid of streets."""
    rng, routes = np.random.default_rng(0), []
    for _ in range(n_routes):
        corners = 50 + np.eye(2)[rng.integers(2, size=101)].cumsum(axis=0) / 1000
        steps = [
            {
                "mode": "walking",
                "duration": rng.uniform(100, 300),
                "distance": 900,
                "geometry": {"coordinates": corners[start : start + 11].tolist()},
            }
            for start in range(0, 100, 10)
        ]
        leg = {"steps": steps, "duration": sum(step["duration"] for step in steps)}
        routes.append({"legs": [leg], "duration": leg["duration"], "distance": 9000})
    return {"code": "Ok", "routes": routes}


def votes(n_rows, n_items):
    rng = np.random.default_rng(0)
    strengths, a = rng.normal(size=n_items), rng.integers(n_items, size=n_rows)
    b = (a + rng.integers(1, n_items, size=n_rows)) % n_items
    outcome = np.digitize(strengths[a] - strengths[b] + rng.logistic(size=n_rows), [-0.4, 0.4]) - 1
    names = np.char.add("item", np.arange(n_items).astype(str))
    return pd.DataFrame({"a": names[a], "b": names[b], "outcome": outcome})


def races(n_races, n_items):
    rng = np.random.default_rng(0)
    gaps = rng.integers(1, n_items // 5 + 1, (n_races, 5))
    items = (rng.integers(n_items, size=(n_races, 1)) + gaps.cumsum(axis=1)) % n_items
    speeds = rng.normal(size=n_items)[items] + rng.gumbel(size=items.shape)
    return pd.DataFrame(
        {
            "race": np.arange(n_races).repeat(5),
            "boat": np.char.add("boat", items.ravel().astype(str)),
            "place": (-speeds).argsort().argsort().ravel() + 1,
        }
    )
