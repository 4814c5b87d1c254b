import os
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import joblib
import numpy as np
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from prefelicit import PreferenceClassifier
from prefelicit.core import threads
from prefelicit.core.threads import available_cores, block_threads, map_blocks, row_blocks

WAIT = 30  # seconds, after which a test fails instead of hanging


def blas_threads():
    return {library["num_threads"] for library in threads._blas().info()}


def thread_of(block):
    return threading.get_ident()


@pytest.fixture
def hidden_blas(monkeypatch):
    """As on macOS, where threadpoolctl cannot see Accelerate."""
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api=[]))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.fixture
def two_blas_threads(four_cores):
    if not blas_threads():
        pytest.skip("threadpoolctl cannot see this BLAS")
    # Set from a thread that then ends, because threadpoolctl lets one live thread own the limit.
    with ThreadPoolExecutor(1) as pool:
        limiter = pool.submit(threadpool_limits, 2, "blas").result()
    yield
    with ThreadPoolExecutor(1) as pool:
        pool.submit(limiter.restore_original_limits).result()


@pytest.fixture(scope="module")
def comparisons():
    X = np.random.default_rng(0).normal(size=(200, 4))
    return X, np.where(X[:, 0] + X[:, 1] > X[:, 2] + X[:, 3], 1, -1)


def test_blocks_run_side_by_side_where_blas_is_hidden(hidden_blas, four_cores):
    together = threading.Barrier(4, timeout=WAIT)
    assert sorted(map_blocks(lambda block: together.wait(), range(4))) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("setting", "cores"), [("1", 1), ("3,1", 3), ("64", 4), ("", 4), ("0", 4), ("many", 4)]
)
def test_omp_num_threads_is_respected(hidden_blas, four_cores, monkeypatch, setting, cores):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert available_cores() == cores


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_cpu_affinity_is_respected(hidden_blas):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert available_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_quota_of_one_core_starts_no_threads(hidden_blas, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 1)  # which reads a container's quota
    assert set(map_blocks(thread_of, range(4))) == {threading.get_ident()}


def test_joblib_workers_keep_to_their_share():
    def cores_with_hidden_blas():
        nothing = ThreadpoolController().select(user_api=[])
        with mock.patch.object(threads, "_blas", lambda: nothing):
            return threads.available_cores()

    with joblib.parallel_config("loky", n_jobs=2, inner_max_num_threads=1):
        assert joblib.Parallel()([joblib.delayed(cores_with_hidden_blas)()]) == [1]


def test_a_limit_set_with_threadpoolctl_is_respected(two_blas_threads):
    assert available_cores() == 2
    with threadpool_limits(1):
        assert available_cores() == 1


def test_overlapping_fits_restore_blas(two_blas_threads):
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def first():
        with block_threads():
            assert blas_threads() == {1}
            first_in.set()
            assert second_in.wait(WAIT)
        first_out.set()

    def second():
        assert first_in.wait(WAIT)
        with block_threads():
            second_in.set()
            assert first_out.wait(WAIT)

    with ThreadPoolExecutor(2) as pool:
        for task in [pool.submit(first), pool.submit(second)]:
            task.result()
    assert blas_threads() == {2}


def test_nested_blocks_share_one_pool_and_restore_blas_after_an_error(two_blas_threads):
    def stays_in_its_worker(block):
        with block_threads():
            return set(map_blocks(thread_of, range(3))) == {threading.get_ident()}

    with pytest.raises(ZeroDivisionError), block_threads(), block_threads():
        assert threading.get_ident() not in set(map_blocks(thread_of, range(4)))
        assert all(map_blocks(stays_in_its_worker, range(4)))
        list(map_blocks(lambda block: 1 / block, range(4)))
    assert blas_threads() == {2}


def test_concurrent_fits_and_predictions_agree_and_restore_blas(two_blas_threads, comparisons):
    X, y = comparisons
    many = np.tile(X, (400, 1))

    def fit_and_predict(_):
        return PreferenceClassifier(basis="linear", C=1).fit(X, y).predict_proba(many)

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fit_and_predict, range(8)))
    assert blas_threads() == {2}
    np.testing.assert_allclose(results, [fit_and_predict(0)] * 8, atol=1e-9)


def test_a_small_prediction_starts_no_pool_and_leaves_blas_alone(monkeypatch, comparisons):
    X, y = comparisons
    model = PreferenceClassifier(basis="linear", C=1).fit(X, y)
    for name in ("ThreadPoolExecutor", "_blas"):
        monkeypatch.setattr(threads, name, lambda *args, **kwargs: pytest.fail("set-up was paid"))
    assert model.score(X, y) > 0.9
    assert len(model.predict_proba(X)) == len(model.predict(X)) == len(model.utility(X[:, :2]))


@pytest.mark.parametrize("n_rows", [0, 10, 11, 45])
def test_row_blocks_cover_every_row_once(n_rows):
    blocks = [range(n_rows)[block] for block in row_blocks(n_rows, 10)]
    assert [row for block in blocks for row in block] == list(range(n_rows))
    assert max(map(len, blocks)) <= 10
