"""Timing and peak memory, shared by the benchmarks."""

import math
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor


def best_time(action, repeats=3, budget=math.inf):
    """Return the shortest of some runs, in seconds, and the last run's result.

    No further run starts once `budget` seconds are spent.
    """
    seconds = []
    while len(seconds) < repeats and sum(seconds) < budget:
        start = time.perf_counter()
        result = action()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def alone(function, *arguments):
    """Run in a new process; return the result and the peak GB, data and imports included."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def run_command(arguments, folder):
    """Run `prefelicit` in a folder; return its seconds and its peak GB."""
    command = [sys.executable, "-m", "prefelicit", *arguments.split()]
    with tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            messages.seek(0)
            raise RuntimeError(f"prefelicit {arguments} failed:\n{messages.read()}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def header(*names):
    print("\n| " + " | ".join(names) + " |\n|" + "---|" * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _with_peak(function, *arguments):
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
