"""The whole of `prefelicit train`, with its test and tracking, in units of one fit.

Start-up is a tracked `train` of a linear model on 12 queries, with no test. So it holds the imports
and the creation of an MLflow store, which every run here repeats. The second ratio allows only for
the imports. Real logs are read from the folder in PREFELICIT_REFERENCE_DATA, if that is set.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measuring import best_time, header, row, run_command
from prefelicit import PreferenceClassifier, make_routes, pairs_from_choices, read_table

IMPORTS = "import mlflow.pyfunc, prefelicit.experiment.training.record"
SYNTHETIC = "synthetic"


def train(path, flags=""):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log.csv").symlink_to(path.resolve())
        return run_command(f"train log.csv --user user --out model.skops {flags}", folder)[0]


def fit(path):
    X, y = pairs_from_choices(read_table(path), user="user", option="option")
    return len(y), best_time(partial(PreferenceClassifier(user="user").fit, X, y), 3, budget=1)[0]


def main(folder, names):
    tiny, logs = folder / "tiny.csv", {SYNTHETIC: folder / "synthetic.csv"}
    make_routes(3, 4, 2, random_state=0)[0].to_csv(tiny, index=False)
    make_routes(2_500, 20, 2, random_state=0)[0].to_csv(logs[SYNTHETIC], index=False)
    if shared := os.environ.get("PREFELICIT_REFERENCE_DATA"):
        paths = sorted(Path(shared, "choices").glob("*.csv"))
        logs = {path.stem: path for path in paths if "published" not in path.stem} | logs

    imports = best_time(partial(subprocess.run, [sys.executable, "-c", IMPORTS], check=True))[0]
    start_up = min(train(tiny, "--basis linear --held-out none") for _ in range(3))
    print(f"Start-up takes {start_up:.1f} s, and the bare imports take {imports:.1f} s.")
    header("Log", "Pairs", "One fit, s", "train, s", "Fits beyond start-up", "Beyond imports")
    for name in names or logs:
        n_pairs, one = fit(logs[name])
        whole = train(logs[name])
        if one < 1:  # where the noise of start-up would count for several fits
            whole = min(whole, train(logs[name]))
        ratios = (f"{(whole - fixed) / one:.1f}" for fixed in (start_up, imports))
        row(name, f"{n_pairs:,}", f"{one:.2f}", f"{whole:.1f}", *ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", help=f"such as bus_wait or {SYNTHETIC}; by default, all")
    os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "PYTHONPATH": str(Path.cwd())}
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().logs)
