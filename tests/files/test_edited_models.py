"""An edited or incomplete model file is refused when it loads, with the field at fault."""

import json
import re
from zipfile import ZipFile

import numpy as np
import pytest

from prefelicit import load, save
from prefelicit.elicitation.terms import Term
from prefelicit.files.models.archive import read_archive, write_archive
from prefelicit.files.models.values import decode, encode
from tests.files.test_stored import bundle, opened

NAMES = ["power", "bump", "common_value", "monotonic", "spline", "splines", "forest", "difference"]
NAMES += ["judged", "map_panel", "constant_expert", "from_nothing", "from_ratings"]
# Arrays whose length nothing else in the file fixes.
ANY_LENGTH = {"p_candidates", "q_candidates", "knots", "apart"}
OPTIONAL = {"type", "dates", "durations", "new_gaps", "advantage", "predicts_plainly"}
OPTIONAL |= {"rival_tastes", "prior_mean"}
OPTIONAL |= {"weigh_judges", "reliabilities", "variance_inflation"}
OPTIONAL |= {"bend_moments", *(term.name.lower() for term in Term if term > Term.OWN)}


def fields(entry, seen):
    """Yield each dictionary in a document with each of its keys, but only once for look-alikes."""
    if isinstance(entry, dict) and (look := (*entry, entry.get("kind"))) not in seen:
        seen.add(look)
        yield from ((entry, key) for key in list(entry))
    if isinstance(entry, dict | list):
        for item in entry.values() if isinstance(entry, dict) else entry:
            yield from fields(item, seen)


@pytest.fixture(params=NAMES)
def document(request, tmp_path):
    return encode(opened(1, request.param, tmp_path))


def test_every_field_is_needed(document):
    for entry, key in fields(document, set()):
        if key not in OPTIONAL:
            value = entry.pop(key)
            with pytest.raises(ValueError, match=rf"model.*\.{key} must be present"):
                decode(document)
            entry[key] = value


def test_every_array_must_fit_the_others(document):
    for entry, key in fields(document, set()):
        if isinstance(array := entry[key], np.ndarray) and array.size and key not in ANY_LENGTH:
            entry[key] = array[1:]
            with pytest.raises(ValueError, match=r"must be|point outside"):
                decode(document)
            entry[key] = array


def test_no_array_may_hold_nan(document):
    for entry, key in fields(document, set()):
        array = entry[key]
        is_floats = isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.size
        if is_floats and key not in ("constants", "grades"):  # NaN marks an expert who varies
            entry[key] = np.full_like(array, np.nan)
            with pytest.raises(ValueError, match="must be free of NaN"):
                decode(document)
            entry[key] = array


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("kink", "fit.utility.basis.shapes.0.kind", "wiggle", "shapes[0].kind must be one of"),
        ("kink", "fit.utility.basis.functions.0.factors.0.variable", 2, "must be from 0 to 1"),
        ("kink", "fit.variables.0.span", 0, "variables[0].span must be positive"),
        ("kink", "fit.utility", [], "fit.utility must be a set of named fields"),
        ("kink", "type", "os.system", "model.type must be one of"),
        ("kink", "extras", encode({"model_": 1}), "extras must be other than"),
        ("kink", "subclass", {"type": "name", "name": "panel"}, "subclass must be a"),
        ("kink", "settings.classifier", None, "setting classifier is None"),
        ("difference", "settings.transformer", 3, "setting transformer is 3"),
        ("updated", "fit.users", ["b", "a"], "users must be sorted"),
        ("ratings", "fit.link", "cauchit", "link must be one of"),
        ("pipeline", "skops", b"PK", "damaged"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_wrong_value(name, place, value, message, tmp_path):
    path = tmp_path / "edited.skops"
    save(opened(1, name, tmp_path), path)
    entry = document = read_archive(path)[1]
    *steps, last = (int(step) if step.isdecimal() else step for step in place.split("."))
    for step in steps:
        entry = entry[step]
    entry[last] = value
    write_archive(document, path)
    with pytest.raises(
        ValueError, match=rf"edited\.skops cannot be loaded: .*{re.escape(message)}"
    ):
        load(path)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("schema.json", lambda text: text.replace(b'"coef"', b'"c"'), "is missing"),
        ("schema.json", lambda text: text[:-9], "cannot be loaded"),
        ("prefelicit.json", lambda _: json.dumps({"format": "1"}), "damaged"),
        ("prefelicit.json", lambda _: json.dumps({"format": 2}), "damaged"),
    ],
)
def test_an_edited_file_of_format_1(member, change, message, tmp_path):
    (tmp_path / "old.skops").write_bytes(bundle(1)[0]["kink.skops"])
    with ZipFile(tmp_path / "old.skops") as old, ZipFile(tmp_path / "new.skops", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "new.skops")
