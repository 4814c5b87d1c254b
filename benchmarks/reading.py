"""Reading and writing tables beside pandas, and the command's start-up.

Run with `python -m benchmarks.reading`. The data is synthetic; each time is the best of three.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import best_time, header, row
from prefelicit.files import read_table, write_csv

ROWS = 1_000_000


def choice_log(n_rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "user": np.char.add("u", (np.arange(n_rows) // 20).astype(str)),
            "query": np.arange(n_rows) // 2,
            "chosen": np.arange(n_rows) % 2,
            "time": rng.gamma(4, 10, n_rows).round(1),
            "cost": rng.gamma(2, 3, n_rows).round(2),
            "walk": np.where(rng.random(n_rows) < 0.05, np.nan, rng.random(n_rows).round(5)),
            "changes": rng.integers(0, 4, n_rows),
            "purpose": rng.choice(["commute", "shopping", "leisure", "café"], n_rows),
        }
    )


def votes(n_rows):
    rng = np.random.default_rng(0)
    left, right = np.char.add("model-", rng.integers(0, 200, (2, n_rows)).astype(str))
    return pd.DataFrame({"left": left, "right": right, "outcome": rng.integers(-1, 2, n_rows)})


def report(name, ours, theirs):
    ours, theirs = best_time(ours)[0], best_time(theirs)[0]
    row(name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}")


def write(table, path):
    with path.open("wb") as file:
        write_csv(table, file)


def main():
    log = choice_log(ROWS)
    european = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
    header("Job", "prefelicit (s)", "pandas (s)", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        for name, table, dialect in [
            ("Read CSV, choices", log[: ROWS // 10], {}),
            ("Read CSV, choices", log, {}),
            ("Read CSV, votes", votes(ROWS), {}),
            ("Read CSV, semicolons and decimal commas", log, european),
        ]:
            table.to_csv(path, index=False, **dialect)
            theirs = partial(pd.read_csv, path, **dialect)
            report(f"{name}, {len(table):,} rows", partial(read_table, path), theirs)

        log.to_parquet(path)
        ours = partial(read_table, path)
        report(f"Read Parquet, {ROWS:,} rows", ours, partial(pd.read_parquet, path))
        log[:100_000].to_json(path, orient="records", lines=True)
        report("Read JSON Lines, 100,000 rows", ours, partial(pd.read_json, path, lines=True))
        book = path.with_suffix(".xlsx")
        log[:10_000].to_excel(book, index=False)
        report("Read Excel, 10,000 rows", partial(read_table, book), partial(pd.read_excel, book))
        theirs = partial(log.to_csv, path, index=False)
        report(f"Write CSV, {ROWS:,} rows", partial(write, log, path), theirs)

    command = [sys.executable, "-m", "prefelicit", "--help"]
    start, _ = best_time(partial(subprocess.run, command, check=True, capture_output=True))
    row("`prefelicit --help`", f"{start:.3f}", "", "")


if __name__ == "__main__":
    main()
