import os

import pytest

from prefelicit.experiment import run_tasks


def test_results_keep_their_positions(capsys):
    tasks = [{"number": 10 * position} for position in range(8)]
    assert dict(run_tasks(dict, tasks, description="Copying")) == dict(enumerate(tasks))
    assert capsys.readouterr() == ("", "".join(f"Copying: {n}/8\n" for n in (2, 4, 6, 8)))


def test_a_faulty_scheduler_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(ConnectionError, match="nonsense://here"):
        list(run_tasks(dict, [{}], scheduler="nonsense://here"))


def test_a_scheduler_runs_the_tasks_on_its_workers(scheduler):
    from distributed import Client

    processes = {pid for _, pid in run_tasks(os.getpid, [{}] * 4, scheduler=scheduler)}
    with Client(scheduler) as client:
        assert processes <= set(client.run(os.getpid).values())
