"""Time and peak memory of every job, through each interface, on small and large synthetic input.

Python times leave out imports and reading; a command's include them. A request's time is the median
of a few, one after another. For n rows, the store has n/20 answers, a study n/100 options and a
router's answer n/50 routes, up to 500.
"""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import warnings
from pathlib import Path

from benchmarks import wide_python, wide_service
from benchmarks.measuring import alone, best_time, header, row, run_command
from benchmarks.wide_inputs import write_inputs

TRAIN = "train --user user --out trained.skops"
FIT = f"{TRAIN} --held-out none --no-track"
RATE = "rate --a a --b b --outcome outcome"
COMMANDS = {
    "train": f"{TRAIN} routes.csv",
    "train, fit and save only": f"{FIT} routes.csv",
    "the same, train --report": f"{FIT} routes.csv --report train.html",
    "the same, train --store": f"{FIT} routes.csv --store answers.db",
    "the same, train on choices among five": f"{FIT} choices.csv",
    "the same, train on a wide log": f"{FIT} wide.csv --outcome choice",
    "the same, train --rank": f"{FIT} ranks.csv --rank place",
    "the same, train --relevance": f"{FIT} grades.csv --relevance grade",
    "the same, train --worst": f"{FIT} best_worst.csv --worst worst",
    "the same, train --position": f"{FIT} positions.csv --position slot",
    "rank": "rank model.skops choices.csv --query query",
    "rank --explain": "rank model.skops choices.csv --query query --explain",
    "rank, a wide log": "rank model.skops wide.csv",
    "rank, a router's answer": "rank model.skops osrm.json",
    "evaluate, with a rival": "evaluate model.skops rival.skops choices.csv",
    "rate": f"{RATE} votes.csv",
    "rate --report": f"{RATE} votes.csv --report rate.html",
    "rate --show judges": f"{RATE} judged.csv --show judges",
    "rate, rankings": "rate races.csv --query race --item boat --rank place",
    "rate, Krus-Kennedy": f"{RATE} tastings.csv --method krus-kennedy",
    "panel": "panel scores.csv",
    "panel --report": "panel scores.csv --report panel.html",
}


def prepare(folder, size):
    folder.mkdir()
    os.chdir(folder)
    write_inputs(size)


def in_python(folder, name):
    os.chdir(folder)
    with warnings.catch_warnings(action="ignore"):
        return best_time(wide_python.JOBS[name](), 1)[0]


def in_service(folder, name):
    os.chdir(folder)
    return dict(wide_service.JOBS[name]())


def cell(seconds, peak):
    return f"{seconds:.3g} s, {peak:.1f} GB"


def main(sizes, pattern):
    def picked(interface, names):
        return [name for name in names if re.search(pattern, f"{interface} {name}")]

    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(size)) for size in sizes]
        for size, folder in zip(sizes, folders, strict=True):
            alone(prepare, folder, size)
        header("Interface", "Job", *(f"{size:,} rows" for size in sizes))
        for name in picked("Command", COMMANDS):
            row("Command", name, *(cell(*run_command(COMMANDS[name], each)) for each in folders))
        for name in picked("Python", wide_python.JOBS):
            row("Python", name, *(cell(*alone(in_python, each, name)) for each in folders))
        for name in picked("Service", wide_service.JOBS):
            results = [alone(in_service, each, name)[0] for each in folders]
            for job in results[0]:
                row("Service", f"{name}: {job}", *(f"{1e3 * each[job]:.1f} ms" for each in results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 100_000], help="from 1000")
    parser.add_argument("--jobs", default="", help="a pattern, such as 'Python fit|Service'")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "PYTHONPATH": str(Path.cwd())}
    multiprocessing.set_forkserver_preload(["benchmarks.wide_python"])  # import once for all jobs
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    main(arguments.sizes, arguments.jobs)
