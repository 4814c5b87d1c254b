"""Real routes from a Valhalla server for Helsinki: ranked, chosen, and ranked again.

The cyclists are simulated. Those in the training log mostly mind time, and Aino hates turns.

    python benchmarks/cyclist.py [http://127.0.0.1:8002]
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
from measuring import header, row

from prefelicit import PreferenceClassifier, pairs_from_choices, save
from prefelicit.routes import read_routes

SERVICE = "http://127.0.0.1:8765"
FEATURES = ["time", "distance", "turns"]
CENTRE = [60.165, 24.936], [60.178, 24.953]
random = np.random.default_rng(0)


def post(url, body):
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urlopen(request) as response:
        return json.load(response)


def trip(valhalla):
    """Return the router's answer for a random trip that has alternatives."""
    while True:
        places = [{"lat": lat, "lon": lon} for lat, lon in random.uniform(*CENTRE, (2, 2))]
        try:
            asked = {"locations": places, "costing": "bicycle", "alternates": 3}
            answer = post(f"{valhalla}/route", asked)
        except HTTPError as error:
            if json.load(error).get("error_code") not in (171, 442):  # no road there, or no route
                raise
        else:
            if answer.get("alternates"):
                return answer


def choose(answer, per_turn):
    """Return the position of the route that a cyclist takes, who counts a turn as some minutes."""
    routes = read_routes(answer)
    burden = routes["time"] + per_turn * routes["turns"]
    return int(np.argmax(random.gumbel(size=len(routes)) - 2 * burden))


def train(valhalla):
    trips, rows = [trip(valhalla) for _ in range(100)], []
    for user, per_turn in enumerate(random.exponential(0.15, 40)):
        for query in random.choice(len(trips), 15, replace=False):
            routes = read_routes(trips[query])[FEATURES]
            chosen = routes.index == choose(trips[query], per_turn)
            rows.append(routes.assign(user=user, query=query, chosen=chosen))
    X, y = pairs_from_choices(pd.concat(rows), user="user")
    save(PreferenceClassifier(user="user").fit(X, y), "cyclists.skops")


def rank(answer):
    return post(f"{SERVICE}/rank", {"user": "aino", "routes": answer})["options"]


def ride(valhalla):
    later = [trip(valhalla) for _ in range(100)]
    before = [rank(answer) for answer in later]
    for number in range(20):
        answer = trip(valhalla)
        choice = {"id": number, "user": "aino", "routes": answer, "chosen": choose(answer, 0.6)}
        post(f"{SERVICE}/choices", choice)
    after = [rank(answer) for answer in later]

    chosen = [choose(answer, 0.6) for answer in later]
    for name, ranked in (("Before", before), ("After 20 choices", after)):
        taken = pd.DataFrame([options[at] for options, at in zip(ranked, chosen, strict=True)])
        hits, loss = (taken["rank"] == 1).sum(), -np.log(taken["probability"]).mean()
        print(f"{name}: Aino takes the first route on {hits} of 100 trips; log-loss {loss:.3f}.")
    ranks = [[[each["rank"] for each in options] for options in both] for both in (before, after)]
    shown = next((k for k in range(len(later)) if ranks[0][k] != ranks[1][k]), 0)
    header("Minutes", "Kilometres", "Turns", "Rank, chance before", "After")
    routes = read_routes(later[shown])[FEATURES].to_numpy()
    for (minutes, km, turns), *both in zip(routes, before[shown], after[shown], strict=True):
        figures = (f"{each['rank']}, {each['probability']:.2f}" for each in both)
        row(f"{minutes:.1f}", f"{km:.2f}", f"{turns:.0f}", *figures)


def main(valhalla="http://127.0.0.1:8002"):
    train(valhalla)
    command = [sys.executable, "-m", "prefelicit", "serve", "cyclists.skops", "--port", "8765"]
    with subprocess.Popen(command) as service:
        try:
            while service.poll() is None:
                with suppress(OSError), urlopen(f"{SERVICE}/health"):
                    break
                time.sleep(0.1)
            ride(valhalla)
        finally:
            service.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(*sys.argv[1:])
