"""The jobs of `wide` over HTTP, on loopback. Each yields its requests' names and seconds."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.request import urlopen

import pandas as pd

from benchmarks.survey import Participant, serving
from benchmarks.wide_inputs import ANSWERS_EACH, CONTEXT, FEATURES
from prefelicit import load
from prefelicit.tracking import log_model

_REPEATS = 5  # the smallest store has this many users


@contextmanager
def server(*command):
    """Start a module's server, and yield a function that times one request to it."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [sys.executable, "-m", *command, "--host", "127.0.0.1", "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, process_group=0, **quiet)

    def request(method, path, body=None, kind="application/json"):
        content = json.dumps(body) if isinstance(body, dict) else body
        start = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request(method, path, content, {"Content-Type": kind})
            response = connection.getresponse()
            answer = response.read()
        assert response.status == 200, answer
        return time.perf_counter() - start

    try:
        while process.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.1)
        yield request
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def serve():
    options = pd.read_csv("routes.csv")[FEATURES].to_dict("records")
    routes = {"routes": json.loads(Path("osrm.json").read_text())}
    slate, large = {"options": options[:20]}, {"options": options[:500]}
    shutil.copy("answers.db", "served.db")
    with server("prefelicit", "serve", "model.skops", "--store", "served.db") as request:

        def post(path, offer):
            return lambda user: request("POST", path, {"user": user, "context": CONTEXT} | offer)

        post("/rank", slate)("u01")
        for name, send in {
            f"/rank, first after a swap ({ANSWERS_EACH} answers)": post("/rank", slate),
            "/rank, 20 options": post("/rank", slate),
            "/rank, 500 options": post("/rank", large),
            "/rank, a router's answer": post("/rank", routes),
            "/choices": lambda user: post("/choices", slate | {"id": user, "chosen": 0})(user),
            "/otp-preferences": post("/otp-preferences", {}),
            "GET /users": lambda user: request("GET", f"/users/{user}"),
            "DELETE /users": lambda user: request("DELETE", f"/users/{user}"),
        }.items():
            yield name, median(send(f"served{number}") for number in range(_REPEATS))


def survey():
    names = pd.read_csv("options.csv")["name"]
    utility = dict(zip(names, names.index / len(names), strict=True))
    Path("survey").mkdir()
    shutil.copy("options.csv", "survey")
    for name, flags in {"study": [], "onboarding": ["--model", "../model.skops"]}.items():
        with serving("survey", "--name", name, *flags) as links:
            people = [Participant(links[0], utility, seed) for seed in range(_REPEATS)]
            yield f"an answer, {name}", median(each.answer() for each in people * 4)


def mlflow():
    log = pd.read_csv("routes.csv")
    uri = log_model(load("model.skops"))
    with server("mlflow", "models", "serve", "-m", uri, "--env-manager", "local") as request:
        for name, rows in {"the whole log": log, "20 options": log[:20]}.items():
            send = partial(request, "POST", "/invocations", rows.to_csv(index=False), "text/csv")
            yield name, min(send(), send())


JOBS = {"serve": serve, "survey": survey, "mlflow models serve": mlflow}
