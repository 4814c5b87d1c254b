"""Time and peak memory of every job, through each interface, at three sizes of synthetic input.

Python times leave out imports and reading; a command's include them. The served model answers
over HTTP on loopback, and its memory is not measured.
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd

import prefelicit
from benchmarks.measuring import alone, best_time, header, row
from prefelicit.panel import simulate_panel
from prefelicit.scaling import dominance_matrix, krus_kennedy
from prefelicit.tracking import log_model

SIZES = (1_000, 100_000, 1_000_000)  # rows of the file
ROLES = {"query": "query", "chosen": "chosen", "user": "user", "option": "option"}
TRAIN = "train routes.csv --user user --option option --out model.skops"
COMMANDS = {
    "train": TRAIN,
    "train, fit and save only": f"{TRAIN} --held-out none --no-track",
    "train, the same with --report": f"{TRAIN} --held-out none --no-track --report train.html",
    "rank": "rank model.skops routes.csv --query query",
    "rate": "rate votes.csv --a a --b b --outcome outcome",
    "rate --report": "rate votes.csv --a a --b b --outcome outcome --report rate.html",
    "rate, Krus-Kennedy": "rate tastings.csv --a a --b b --outcome outcome --method krus-kennedy",
    "panel": "panel scores.csv",
    "panel --report": "panel scores.csv --report panel.html",
}


def votes(n_rows, n_items):
    rng = np.random.default_rng(0)
    strengths, a = rng.normal(size=n_items), rng.integers(n_items, size=n_rows)
    b = (a + rng.integers(1, n_items, size=n_rows)) % n_items
    outcome = np.digitize(strengths[a] - strengths[b] + rng.logistic(size=n_rows), [-0.4, 0.4]) - 1
    names = np.char.add("item", np.arange(n_items).astype(str))
    return pd.DataFrame({"a": names[a], "b": names[b], "outcome": outcome})


def write_inputs(n_rows):
    prefelicit.make_routes(n_rows // 40, 20, 2, random_state=0)[0].to_csv("routes.csv", index=False)
    votes(n_rows, max(n_rows // 100, 20)).to_csv("votes.csv", index=False)
    votes(n_rows, 10).to_csv("tastings.csv", index=False)
    panel = simulate_panel(n_rows // 4, n_rows // 20, max(n_rows // 500, 15), 4, random_state=0)
    panel.X.assign(score=panel.scores).to_csv("scores.csv", index=False)


def preference_jobs(name):
    log = prefelicit.read_table("routes.csv")
    X, y = prefelicit.pairs_from_choices(log, **ROLES)
    model = prefelicit.load("model.skops")
    options = log[["time", "cost", "walk", "wait", "changes"]]

    def ask_twenty():
        elicitor = prefelicit.Elicitor(options)
        for _ in range(20):
            a, b = elicitor.ask()
            elicitor.tell(a, b, 1 if options.loc[a].sum() < options.loc[b].sum() else -1)

    default = prefelicit.PreferenceClassifier(user="user")
    return {
        "read_table": lambda: prefelicit.read_table("routes.csv"),
        "pairs_from_choices": lambda: prefelicit.pairs_from_choices(log, **ROLES),
        "fit": lambda: default.fit(X, y),
        "fit, monotonic": lambda: default.set_params(monotonic={"cost": -1}).fit(X, y),
        "fit, forest": lambda: default.set_params(classifier="forest").fit(X, y),
        "predict_proba": lambda: model.predict_proba(X),
        "rank": lambda: model.rank(log, query="query"),
        "trade_offs": lambda: model.trade_offs("cost", X),
        "save and load": lambda: (
            prefelicit.save(model, "copy.skops"),
            prefelicit.load("copy.skops"),
        ),
        "Elicitor, 20 questions": ask_twenty,
    }[name]


def other_jobs(name):
    files = {"leaderboard": "votes.csv", "krus_kennedy": "tastings.csv", "panel": "scores.csv"}
    table = prefelicit.read_table(files[name])
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    rater, panel = prefelicit.PairedComparisonModel(), prefelicit.ExpertPanelModel()
    return {
        "leaderboard": lambda: rater.fit(X, y).leaderboard(),
        "krus_kennedy": lambda: krus_kennedy(dominance_matrix(X, y)),
        "panel": lambda: panel.fit(X, y).projects(),
    }[name]


PYTHON = dict.fromkeys(
    [
        "read_table",
        "pairs_from_choices",
        "fit",
        "fit, monotonic",
        "fit, forest",
        "predict_proba",
        "rank",
        "trade_offs",
        "save and load",
        "Elicitor, 20 questions",
    ],
    preference_jobs,
)
PYTHON |= dict.fromkeys(["leaderboard", "krus_kennedy", "panel"], other_jobs)


def in_python(folder, name):
    os.chdir(folder)
    return best_time(PYTHON[name](name), 1)[0]


def as_command(folder, arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "prefelicit", *arguments.split()]
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"prefelicit {arguments} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


@contextmanager
def served(model):
    """Serve a model on loopback, and yield its address."""
    uri = log_model(model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = f"mlflow models serve -m {uri} --env-manager local -h 127.0.0.1 -p {port}".split()
    server = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        for _ in range(120):
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/ping"):
                break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def post(address, table):
    request = urllib.request.Request(
        address, table.to_csv(index=False).encode(), {"Content-Type": "text/csv"}
    )
    return f"{best_time(lambda: urllib.request.urlopen(request).read(), 2)[0]:.3g} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    sizes = parser.parse_args().sizes
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["PYTHONPATH"] = str(Path.cwd())
    alone(int)  # starts the workers' parent while this process is still small
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in sizes]
        for size, folder in zip(sizes, folders, strict=True):
            folder.mkdir()
            alone(prepare, folder, size)
        header("Interface", "Job", *(f"{size:,} rows" for size in sizes))
        for name, arguments in COMMANDS.items():
            row("Command", name, *(cell(*as_command(folder, arguments)) for folder in folders))
        for name in PYTHON:
            row("Python", name, *(cell(*alone(in_python, folder, name)) for folder in folders))
        os.chdir(folders[0])
        tables = [pd.read_csv(folder / "routes.csv") for folder in folders]
        with served(prefelicit.load(folders[-1] / "model.skops")) as address:
            row("Served", "rank", *(post(address, table) for table in tables))
            print(f"\nThe served model ranks one slate of 20 in {post(address, tables[0][:20])}.")


def prepare(folder, size):
    os.chdir(folder)
    write_inputs(size)


def cell(seconds, peak):
    return f"{seconds:.3g} s, {peak:.1f} GB"


if __name__ == "__main__":
    main()
