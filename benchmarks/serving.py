"""`prefelicit serve` beside `mlflow models serve`, on the demo's model and synthetic slates of 20.

Both get two workers on loopback, and share the cores with the load. It takes about three minutes.

    python benchmarks/serving.py [--seconds 5] [--users 100000]
"""

import argparse
import asyncio
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing, contextmanager, suppress
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pandas as pd
from measuring import header, row

from prefelicit import PreferenceClassifier, pairs_from_choices, save
from prefelicit.service import schema
from prefelicit.service.answers import Answer, text_key
from prefelicit.service.learning import Learner
from prefelicit.service.store import Store
from prefelicit.tracking import log_model

LOG = pd.read_csv(Path(__file__).parents[1] / "data/routes.csv")
OPTIONS = LOG[["time", "cost", "walk", "wait", "changes"]].to_dict("records")
CONTEXT = {"purpose": "leisure", "weather": "rain"}
CONNECTIONS, ANSWERS_EACH = 16, 10
random = np.random.default_rng(0)


def slate(user, size=20):
    options = [OPTIONS[at] for at in random.choice(len(OPTIONS), size, replace=False)]
    return {"user": user, "context": CONTEXT, "options": options}


def as_records(body):
    shared = {"user": body["user"], "query": "1", **body["context"]}
    return {"dataframe_records": [each | shared for each in body["options"]]}


def requests(path, bodies):
    head = "POST {} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    texts = map(json.dumps, bodies)
    return [f"{head.format(path)}Content-Length: {len(t)}\r\n\r\n{t}".encode() for t in texts]


async def load(port, messages, seconds, rate):
    """Send as fast as answers come, or at an even `rate`, timing each from when it was due."""
    latencies, queue, start = [], enumerate(messages), time.perf_counter()

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            for number, message in queue:
                due = start + number / rate if rate else time.perf_counter()
                if due > start + seconds:
                    return
                if rate:
                    await asyncio.sleep(due - time.perf_counter() - 0.001)
                sent = min(due, time.perf_counter())
                writer.write(message)
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
                assert head.split()[1] == b"200" and b"not available" not in body, body
                latencies.append(time.perf_counter() - sent)

    await asyncio.gather(*(client() for _ in range(CONNECTIONS)))
    return len(latencies) / (time.perf_counter() - start), latencies


def measure(name, port, messages, seconds, rate=None):
    speed, latencies = asyncio.run(load(port, messages, seconds, rate))
    median, slow = 1000 * np.quantile(latencies, [0.5, 0.99])
    if name:
        row(name, f"{speed:.0f}", f"{median:.1f}", f"{slow:.1f}")
    return speed


@contextmanager
def server(*command):
    """Yield the port of a server with two workers, and the seconds until it first answered."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    flags = ["--host", "127.0.0.1", "--port", str(port), "--workers", "2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", *command, *flags], process_group=0, **quiet)
    try:
        while process.poll() is None:
            with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                break
            time.sleep(0.05)
        ready = time.perf_counter() - start
        time.sleep(2)  # for the other worker
        yield port, ready
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def fill(path, model_path, n_users):
    """Store 10 answers a user. Even users' beliefs are cached; odd ones' are as after a swap."""
    with closing(Store.open(path)) as store:
        bodies = [slate("first", 5) for _ in range(ANSWERS_EACH)]
        for number, body in enumerate(bodies):
            store.add(Answer(f"first/{number}", **body, chosen=0))
        record = Learner.load(model_path, store).current("first")
        contents = [json.dumps(vars(each)) for each in store.answers_of("first")]
        numbers = itertools.count(100)
        for start in range(0, n_users, 5000):
            rows = {schema.slots: [], schema.users: [], schema.answers: []}
            for number in range(start, min(start + 5000, n_users)):
                user, key, slot = f"user{number}", text_key(f"user{number}"), next(numbers)
                cached = (record.model, ANSWERS_EACH, slot) if number % 2 == 0 else (None,) * 3
                rows[schema.users].append((key, ANSWERS_EACH, None, *cached))
                rows[schema.slots].append((slot, record.belief + b"\n" if cached[0] else b""))
                for revision, content in enumerate(contents, start=1):
                    slot = next(numbers)
                    rows[schema.slots].append((slot, content.replace("first", user).encode()))
                    id_key = text_key(f"{user}/{revision - 1}")
                    rows[schema.answers].append((slot, id_key, key, revision, slot, None))
            with store.database.writing() as connection:
                for table, values in rows.items():
                    marks = ", ".join("?" * len(table.columns))
                    connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({marks})", values)


def main(seconds, n_users):
    X, y = pairs_from_choices(LOG, user="user", option="option")
    model = PreferenceClassifier(user="user").fit(X, y)
    save(model, "model.skops")
    bodies = [slate(str(user)) for user in random.choice(model.users_, 500)]

    header("Load", "Requests a second", "Median, ms", "99th percentile, ms")
    theirs = itertools.cycle(requests("/invocations", map(as_records, bodies)))
    serve = ["models", "serve", "-m", log_model(model), "--env-manager", "local"]
    with server("mlflow", *serve) as (port, _):
        measure(None, port, theirs, 2)
        rival = measure("MLflow, full load", port, theirs, seconds)
        measure("MLflow, half of that", port, theirs, seconds, rival / 2)

    ours = itertools.cycle(requests("/rank", bodies))
    with server("prefelicit", "serve", "model.skops", "--store", "empty.db") as (port, ready):
        measure(None, port, ours, 1)
        empty = measure("/rank, empty store, full load", port, ours, seconds)
        measure("/rank, half of that", port, ours, seconds, empty / 2)
        measure("/rank, 1.5 times MLflow's full load", port, ours, seconds, 1.5 * rival)
        choices = (
            bodies[k % 500] | {"id": k, "chosen": k % 20} for k in range(int(1000 * seconds))
        )
        measure("/choices, full load", port, requests("/choices", choices), seconds)

    fill("full.db", "model.skops", n_users)
    os.sync()  # or writing the gigabyte out would overlap with the timing
    users = 2 * random.permutation(n_users // 2)[:3000]
    known, swapped = (requests("/rank", (slate(f"user{k + odd}") for k in users)) for odd in (0, 1))
    with server("prefelicit", "serve", "model.skops", "--store", "full.db") as (port, full_ready):
        measure(None, port, ours, 1)
        name = f"/rank, {ANSWERS_EACH * n_users:,} answers"
        full = measure(f"{name}, full load", port, itertools.cycle(known), seconds)
        measure(f"{name}, each user's first after a swap", port, swapped, seconds)

    print(f"\n/rank serves {empty / rival:.1f} times the requests of MLflow.")
    print(f"The full store takes {empty / full:.2f} times as long as the empty one.")
    print(f"It starts in {full_ready:.1f} s, and the empty one in {ready:.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="of each load")
    parser.add_argument("--users", type=int, default=100_000, help="in the full store")
    arguments = parser.parse_args()
    os.environ |= {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "MLFLOW_DISABLE_TELEMETRY": "true"}
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(arguments.seconds, arguments.users)
