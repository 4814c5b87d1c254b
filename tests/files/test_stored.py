"""Model files of every released format still open, and answer as they did when they were saved.

stored/make.py writes a format's files. Those of format 1 were written by release 0.1.0.
"""

import io
import json
import shutil
import tarfile
from functools import cache
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import prefelicit as pe
from prefelicit.cli.main import main
from prefelicit.files.models import FORMAT_VERSION
from tests.files.stored.kinds import TRUSTED
from tests.files.stored.questions import OPTIONS, answers_of

STORED = Path(__file__).parent / "stored"
# scikit-learn warns of its own estimators from another version. Every other file must be silent.
FOREIGN = {"piped_splines", "own_basis", "classifier", "subclass", "pipeline"}
FOREIGN |= {"search", "piped_search"}
pytestmark = pytest.mark.filterwarnings("ignore:The model had to guess")
OTHER_VERSION = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@cache
def bundle(version):
    with tarfile.open(STORED / f"format-{version}.tar.xz") as files:
        contents = {each.name: files.extractfile(each).read() for each in files}
    return contents, json.loads(contents["answers.json"])


def cases(versions):
    return [
        pytest.param(version, name, marks=[OTHER_VERSION] * (name in FOREIGN))
        for version in versions
        for name in bundle(version)[1]
    ]


def opened(version, name, folder):
    path = folder / "stored.skops"
    path.write_bytes(bundle(version)[0][f"{name}.skops"])
    return pe.load(path, trusted=TRUSTED)


def assert_alike(found, expected, where="answers"):
    if where.endswith(".se") and isinstance(expected, dict):
        # Rounding decided the order of options that share a rank.
        tables = [pd.DataFrame(each).sort_values("index") for each in (found, expected)]
        assert_alike(*(table.to_dict("list") for table in tables), f"{where} by label")
    elif isinstance(expected, dict):
        # A later version may say more, such as a new column or setting.
        assert found.keys() >= expected.keys(), where
        for key, value in expected.items():
            assert_alike(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_alike(*pair, f"{where}[{place}]")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, abs=1e-6), where
    else:
        assert (found, type(found)) == (expected, type(expected)), where


@pytest.mark.parametrize(("version", "name"), cases(range(1, FORMAT_VERSION + 1)))
def test_a_stored_model_answers_as_it_did(version, name, tmp_path):
    assert_alike(answers_of(opened(version, name, tmp_path)), bundle(version)[1][name])


@pytest.mark.parametrize(("version", "name"), cases([1]))
def test_saved_again_it_answers_alike_and_names_no_code_of_ours(version, name, tmp_path):
    path = tmp_path / "again.skops"
    pe.save(opened(version, name, tmp_path), path)
    assert_alike(answers_of(pe.load(path, trusted=TRUSTED)), bundle(version)[1][name])
    with ZipFile(path) as members:
        suffixes = {Path(each).suffix for each in members.namelist()}
        document = members.read("model.json").decode()
    assert b"prefelicit." not in path.read_bytes().replace(b"prefelicit.json", b"")
    if name not in FOREIGN:
        assert suffixes <= {".json", ".npy"}
        assert not any(word in document for word in ("sklearn.", "scipy", "numpy", "__"))


def test_the_files_of_format_1_hold_every_kind_of_function(tmp_path):
    documents = []
    for name in ("kink", "step", "bump", "power", "common_value", "personal"):
        pe.save(opened(1, name, tmp_path), tmp_path / "again.skops")
        documents.append(ZipFile(tmp_path / "again.skops").read("model.json").decode())
    kinds = ["kink", "step", "bump", "power", "line", "curve", "level", "value", "gaps"]
    assert [kind for kind in kinds if f'"kind": "{kind}"' not in "".join(documents)] == []


@OTHER_VERSION
def test_the_file_that_was_released_with_format_1():
    options = pd.DataFrame(
        {
            "time": [0.1, 0.5, 1.7, None],
            "cost": [0.9, 0.4, 0.2, 0.3],
            "mode": ["bus", "rail", "boat", "bus"],
            "user": [0, 1, 2, 99],
        }
    )
    pairs = pd.DataFrame({"time_a": [0.1, 0.8], "cost_a": [0.9, 0.4], "time_b": 0.5, "cost_b": 0.2})
    models = pe.load(STORED / "format-1.skops")
    found = {
        "ratings": models.pop("ratings").leaderboard()[["strength", "se"]],
        "panel": models.pop("panel").projects()["level"],
        "pipeline": models.pop("pipeline").predict_proba(pairs),
    } | {name: model.utility(options) for name, model in models.items()}
    expected = json.loads((STORED / "format-1.json").read_text())
    assert_alike({name: np.ravel(each).tolist() for name, each in found.items()}, expected)


def test_release_files_hold_splines_in_each_layout_of_scipy():
    expected = [0.79140336, -0.18438754, -2.43846652]
    for scipy in ("1.17", "1.18"):
        model = pe.load(STORED / f"format-1-scipy-{scipy}.skops")
        assert model.utility(OPTIONS)[:3] == pytest.approx(expected, abs=1e-6)


def test_an_answer_file_of_the_first_release_holds_the_same_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("options", "answers"):
        shutil.copy(STORED.parents[1] / f"cli/stored/{name}-0.1.csv", f"{name}.csv")

    def printed(line):
        result = CliRunner().invoke(main, line.split())
        assert result.exit_code == 0, result.output
        table = pe.read_table(io.BytesIO(result.stdout_bytes))
        return table.set_index(table.columns[0])

    names = ["=1+1", "Tea, green", "007", "Milk", "Water"]
    told = [(0, 3, 2), (2, 1, 0), (4, 0, -1), (1, 0, -2), (0, 2, 1)]
    options = {
        "price": [1.125, 2.5, None, 4, 3],
        "colour": ["red", "green", "red", None, "green"],
        "organic": [True, False, True, False, True],
    }
    elicitor = pe.Elicitor(pd.DataFrame(options, names))
    for a, b, grade in told:
        elicitor.tell(names[a], names[b], grade)
    ranking = printed("ask options.csv --user 007 --questions 0")
    assert ranking["utility"][names].to_numpy() == pytest.approx(elicitor.utility(), abs=1e-6)

    pairs, grades = [[names[a], names[b]] for a, b, _ in told], [grade for *_, grade in told]
    expected = pe.PairedComparisonModel().fit(pairs, grades).leaderboard()["strength"]
    assert printed("rate answers.csv")["strength"].to_dict() == pytest.approx(expected.to_dict())
