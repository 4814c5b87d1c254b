from pathlib import Path

import pytest
from click.testing import CliRunner

from prefelicit import load
from prefelicit.cli.main import main

DATA = Path(__file__).parent / "samples" / "three_options_wide.csv"


def test_a_scheduler_without_workers_does_not_cost_the_model(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("prefelicit.experiment.parallel.CONNECT_SECONDS", 2)
    flags = ["--outcome", "choice", "--basis", "linear", "--no-track", "--out", tmp_path / "model"]
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        arguments = ["train", DATA, *flags, "--scheduler", cluster.scheduler_address]
        result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 1
    assert "has no workers" in result.stderr
    assert "time" in load(tmp_path / "model").features_
