"""Time from an answer to the next question, with 100 participants and 1,000 synthetic options.

Run `python benchmarks/survey.py` on a quiet machine; it takes under a minute. The server is the
real command, on SQLite, with the organiser's page open. The study starts from 2,000 answers.
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from prefelicit import PreferenceClassifier, pairs_from_choices
from prefelicit.files import save
from prefelicit.service.answers import Answer
from prefelicit.service.store import Store

N_PEOPLE, N_OPTIONS, N_EARLIER = 100, 1_000, 2_000
THINKING, SECONDS = (2, 6), 12
FEATURES = ["time", "cost", "walk", "wait", "changes"]


class Participant:
    def __init__(self, link, utility, seed):
        self.link, self.utility, self.rng = urlsplit(link), utility, np.random.default_rng(seed)
        self.headers = {"content-type": "application/json"}
        self.post("start", {})

    def post(self, path, body):
        start = time.perf_counter()
        with closing(HTTPConnection(self.link.netloc)) as connection:
            connection.request(
                "POST", self.link.path + path, json.dumps(body).encode(), self.headers
            )
            response = connection.getresponse()
            self.html = response.read().decode()
        assert response.status == 200, self.html
        if cookie := response.getheader("set-cookie"):
            self.headers["cookie"] = cookie.partition(";")[0]
        return time.perf_counter() - start

    def answer(self):
        a, b = re.findall("<bdi>(.*?)</bdi></h2>", self.html)
        grade = 1 if self.utility[a] - self.utility[b] > self.rng.logistic() else -1
        ticket = re.search('data-ticket="(.*?)"', self.html)[1]
        return self.post("answer", {"ticket": ticket, "grade": grade})

    def take_part(self):
        times, end = [], time.monotonic() + SECONDS
        pause = self.rng.uniform(0, np.mean(THINKING))
        while time.monotonic() + pause < end:
            time.sleep(pause)
            times.append(self.answer())
            pause = self.rng.uniform(*THINKING)
        return times


def watch(link, stop):
    """Refresh the organiser's page as its script does."""
    link, rest = urlsplit(link), 4
    while not stop.wait(rest):
        start = time.perf_counter()
        with closing(HTTPConnection(link.netloc)) as connection:
            headers = {"authorization": f"Bearer {link.fragment}"}
            connection.request("GET", link.path + "overview", headers=headers)
            assert connection.getresponse().status == 200
        rest = max(4, 10 * (time.perf_counter() - start))


@contextmanager
def serving(folder, *flags):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = [sys.executable, "-c", "from prefelicit.cli.main import main; main()", "survey"]
    command += ["options.csv", "--store", "answers.db", "--port", str(port), *flags]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = [process.stdout.readline().split()[-1] for _ in range(2)]
            time.sleep(1)
            yield links
        finally:
            process.kill()


def measure(name, links, utility):
    people = [Participant(links[0], utility, seed) for seed in range(N_PEOPLE)]
    times, stop = {"one at a time": [each.answer() for each in people[:50]]}, threading.Event()
    with ThreadPoolExecutor(N_PEOPLE + 1) as threads:
        times["all in one instant"] = list(threads.map(Participant.answer, people))
        organiser = threads.submit(watch, links[1], stop)
        try:
            pace = "each every {} to {} s".format(*THINKING)
            times[pace] = np.concatenate(list(threads.map(Participant.take_part, people)))
        finally:
            stop.set()
        organiser.result()
    for pace, seconds in times.items():
        median, high, most = 1_000 * np.quantile(seconds, [0.5, 0.95, 1])
        print(f"{name:<11}{pace:<22}{len(seconds):>8}{median:>8.0f}{high:>8.0f}{most:>8.0f}")


def add_earlier_answers(path, utility, rng):
    with closing(Store.open(path)) as store:
        for number in range(N_EARLIER):
            a, b = rng.choice(utility.index, 2, replace=False)
            grade = 1 if utility[a] - utility[b] > rng.logistic() else -1
            notes, user = {"a": a, "b": b, "seconds": None}, f"earlier {number // 20}"
            store.add(Answer(str(number), user, [{}, {}], {}, None, grade, "options", notes))


def main():
    log, rng = pd.read_csv(Path(__file__).parents[1] / "data/routes.csv"), np.random.default_rng(0)
    model = PreferenceClassifier(user="user")
    model.fit(*pairs_from_choices(log, user="user", option="option"))
    options = log[FEATURES][:N_OPTIONS].assign(purpose="leisure", weather="dry")
    options.index = pd.Index([f"route {number}" for number in options.index], name="name")
    utility = pd.Series(model.utility(options), options.index)
    print(f"{'':<33}{'answers':>8}{'median':>8}{'95%':>8}{'most':>8}  (ms)")
    with tempfile.TemporaryDirectory() as folder:
        options.to_csv(f"{folder}/options.csv")
        save(model, f"{folder}/model.skops")
        add_earlier_answers(f"{folder}/answers.db", utility, rng)
        with serving(folder) as links:
            measure("study", links, utility)
        with serving(folder, "--model", "model.skops", "--name", "onboarding") as links:
            measure("onboarding", links, utility)


if __name__ == "__main__":
    main()
