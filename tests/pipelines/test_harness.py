from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from pipelines.harness import Study, StudyConfig, grid


class Config(StudyConfig):
    sizes: list[int]
    repeats: int


def plan(config):
    return grid(size=config.sizes, repeat=range(config.repeats))


def measure(size, repeat, seed):
    return [{"mean": np.random.default_rng(seed).random(size).mean(), "drawn": np.int64(size)}]


def report(results, config):
    return {"means": results.groupby("size")[["mean"]].mean(), "plot": Figure((1, 1))}


study = Study("means", Config, plan, measure, report, children=["size"])


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "means.yaml"
    path.write_text("sizes: [3, 5]\nrepeats: 2\nn_jobs: 1\ntrack: false\nfull:\n  repeats: 9\n")
    return path


def test_the_full_size_replaces_settings_and_flags_replace_both(path):
    assert study.configure(path).repeats == 2
    assert study.configure(path, size="full").repeats == 9
    assert study.configure(path, size="full", repeats=4).repeats == 4


def test_an_interrupted_run_repeats_no_finished_task(path):
    calls = []

    def interrupted_once(**task):
        calls.append(task)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return measure(**task)

    fragile, config = replace(study, measure=interrupted_once), study.configure(path)
    with pytest.raises(KeyboardInterrupt):
        fragile.run(config)
    resumed = fragile.run(config)["results"]
    assert len(calls) == 5
    pd.testing.assert_frame_equal(resumed, study.run(config, fresh=True)["results"])


def test_a_result_depends_on_its_task_and_the_seed_alone(path):
    first = study.run(study.configure(path))["results"]
    larger = study.run(study.configure(path, sizes=[2, 3, 5]), fresh=True)["results"]
    reseeded = study.run(study.configure(path, seed=1))["results"]
    assert larger["mean"].tolist()[2:] == first["mean"].tolist()
    assert len({*first["mean"], *reseeded["mean"]}) == 8


def test_the_command_logs_a_parent_with_children_and_files(path, store, capfd):
    with pytest.raises(SystemExit, match="0"):
        study.main(["--config", str(path), "--set", "sizes=[4,6,8]", "--track"])
    assert capfd.readouterr().out.splitlines()[0] == "size,mean"
    parent, children = store.family()
    assert parent.data.params["sizes"] == "[4, 6, 8]"
    files = {file.path for file in store.client.list_artifacts(parent.info.run_id)}
    assert files == {"means.csv", "plot.png", "results.csv"}
    logged = {int(run.data.params["size"]): run.data.metrics["mean"] for run in children}
    written = pd.read_csv("out/means/means.csv", index_col="size")["mean"]
    assert logged == pytest.approx(written.to_dict())


def test_an_unknown_setting_is_named(path, capfd):
    with pytest.raises(SystemExit, match="1"):
        study.main(["--config", str(path), "--set", "repeat=3"])
    assert "Unknown setting 'repeat'. Did you mean 'repeats'?" in capfd.readouterr().err
