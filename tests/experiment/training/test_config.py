from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

from prefelicit import PreferenceClassifier, save
from prefelicit.experiment.training.config import configure
from tests.files.test_stored import bundle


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


def test_labels_stay_as_typed(written):
    text = (
        "answers: [yes, no, 1:0, 010, +1, 1.10, 2, true]\nuser: on\nignore: 2020\ntrack: no\n"
        "alternatives: {01: NO, null: 1.50}\nmodel: {C: 2.50, monotonic: {2020: +1, off: -1}}"
    )
    config = written(text)
    assert config.answers == ("yes", "no", "1:0", "010", "+1", "1.10", "2", "true")
    assert (config.user, config.ignore, config.track) == ("on", ("2020",), False)
    assert config.alternatives == {"01": "NO", "null": "1.50"}
    assert (config.model.C, config.model.monotonic) == (2.5, {"2020": 1, "off": -1})


def test_only_a_model_or_an_empty_file_is_overwritten(written):
    save(PreferenceClassifier(), out := Path("model.skops"))
    for content in (out.read_bytes(), out.read_bytes()[:100], bundle(1)[0]["kink.skops"], b""):
        out.write_bytes(content)
        assert written("").out == out
    out.write_text("time,cost\n1,2\n")
    with ZipFile("book.xlsx", "w") as book:
        book.writestr("sheet.xml", "")
    for name in (out, "book.xlsx"):
        with pytest.raises(ValueError, match=f"overwrite {name}, which is not a prefelicit model"):
            written("", out=name)
