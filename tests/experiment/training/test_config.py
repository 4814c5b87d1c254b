from pathlib import Path

import numpy as np
import pytest

from prefelicit.experiment.training.config import configure


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("trips.csv").touch()

    def configure_with(text, **flags):
        Path("train.yaml").write_text(f"data: trips.csv\nout: model.skops\n{text}")
        return configure(Path("train.yaml"), flags)

    return configure_with


def test_flags_override_the_file(written):
    text = "chosen: taken\nseed: 4\nmodel: {basis: haar, dimension: 7}"
    config = written(text, outcome="pick", basis="spline", C="inf", seed=0, user=None, track=False)
    assert (config.chosen, config.outcome, config.seed, config.track) == (None, "pick", 0, False)
    assert (config.model.basis, config.model.dimension, config.model.C) == ("spline", 7, np.inf)


def test_a_flag_takes_its_setting_out_of_the_grid(written):
    text = "grid: {basis: [haar, spline], C: [1e-2, auto]}"
    assert len(written(text).candidates()) == 4
    remaining = [(each.basis, each.C) for each in written(text, basis="linear").candidates()]
    assert remaining == [("linear", 0.01), ("linear", "auto")]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("usr: id", {}, "Unknown setting 'usr'. Did you mean 'user'?"),
        ("model: {bassis: haar}", {}, "Unknown setting 'model.bassis'"),
        ("grid: {dimensions: [3]}", {}, "Unknown setting 'grid.dimensions'"),
        ("grid: {basis: [haar, wavelet]}", {}, "'grid.basis' cannot be 'wavelet'"),
        ("grid: {basis: []}", {}, "basis"),
        ("folds: 1", {}, "'folds' cannot be 1"),
        ("seed: 1\nseed: 2", {}, "line 4: the key 'seed' is given twice"),
        ("user: [", {}, "train.yaml, line 3"),
        ("", {"chosen": "x", "outcome": "y"}, "not both"),
        ("", {"out": "./trips.csv"}, "would overwrite"),
        ("", {"out": "."}, "is a folder"),
        ("", {"out": "trips.csv/model.skops"}, "not a folder"),
    ],
)
def test_mistakes_get_one_line(written, text, flags, message):
    with pytest.raises(ValueError, match=message) as caught:
        written(text, **flags)
    assert "\n" not in str(caught.value)
