"""Time and memory of a panel's fit, from string ids: `python -m benchmarks.panel_speed`.

Each case runs in a process of its own, whose peak memory includes the data and the imports.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks import panel_peers as peers
from prefelicit.panel import simulate_panel


def skating():
    return peers.real_panels()["skating"]


def million(k, n_experts, biased=False):
    n_projects = 1_000_000 // k
    panel = simulate_panel(n_projects, n_projects // 5, n_experts, k, random_state=0)
    scores = panel.X.assign(score=panel.scores)
    if biased:  # on 0..100, which the paper's model does not fit
        rng = np.random.default_rng(0)
        offsets = rng.normal(0, 7, n_experts)[scores["expert"].factorize()[0]]
        noise = rng.normal(0, 4, len(scores))
        scores["score"] = np.rint(55 + 11 * scores["score"] + offsets + noise).clip(0, 100)
    return scores


def measure(load, method, repeats):
    scores, seconds = load(), []
    for _ in range(repeats):
        start = time.perf_counter()
        method(scores)
        seconds.append(time.perf_counter() - start)
    return min(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def main():
    cases = []
    if peers.real_panels():
        cases.append(("skating, 19,296 scores", skating, peers.default, 3))
        if peers.HAS_SUREAL:
            cases.append(("skating, 19,296 scores", skating, peers.sureal, 3))
    large = {
        "4 a project, 2,000 experts": partial(million, 4, 2000),
        "2 a project, 100,000 experts": partial(million, 2, 100_000),
        "4 a project, 300 biased experts, 0..100": partial(million, 4, 300, biased=True),
    }
    cases += [(f"1,000,000 scores, {name}", load, peers.default, 1) for name, load in large.items()]
    print("| Panel | Method | Seconds | Peak GB |\n|---|---|---|---|")
    for name, load, method, repeats in cases:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, memory = pool.submit(measure, load, method, repeats).result()
        print(f"| {name} | {method.__name__} | {seconds:.2f} | {memory:.2f} |", flush=True)


if __name__ == "__main__":
    main()
