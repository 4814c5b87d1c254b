"""Imports point down only, and heavy libraries load late."""

import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import prefelicit

ROOT = Path(__file__).parents[1]
LAYERS = [
    ["core"],
    ["tables"],
    ["datasets"],
    ["bases"],
    ["preference", "rating", "scaling", "panel"],
    ["elicitation"],  # a family that starts from the fitted models of two others
    ["evaluation"],
    ["files"],
    ["routes", "reports", "tracking"],  # these read and write files
    ["experiment"],
    ["service"],
    ["cli"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}


def imported(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)


@pytest.mark.parametrize(
    "package", sorted(path.parent.name for path in ROOT.glob("prefelicit/*/__init__.py"))
)
def test_a_package_imports_only_from_below(package):
    modules = list(imported(ROOT / "prefelicit" / package))
    ours = {name[1] for name in modules if name[0] == "prefelicit" and len(name) > 1} - {package}
    assert [other for other in ours if HEIGHT[other] >= HEIGHT[package]] == []
    barred = {"mlflow"} if package != "tracking" else set()
    barred |= {"pandas", "sklearn"} if package == "core" else set()
    assert not barred & {name[0] for name in modules}


def test_studies_use_only_public_modules():
    assert [
        name for name in imported(ROOT / "pipelines") if name[0] == "prefelicit" and len(name) > 2
    ] == []


def test_the_estimators_do_not_import_mlflow():
    code = "import sys; from prefelicit import *; sys.exit('mlflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    names = set(prefelicit.__all__)
    families = "rating", "scaling", "panel"
    for package in (*families, "routes", "reports", "tracking", "files", "experiment"):
        names |= set(__import__(f"prefelicit.{package}", fromlist=["__all__"]).__all__)
    assert [name for name in sorted(names) if f"`{name}`" not in page] == []


def test_no_error_below_the_commands_names_a_flag():
    paths = [path for path in (ROOT / "prefelicit").rglob("*.py") if "cli" not in path.parts]
    flags = {
        (path.name, flag)
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Raise)
        for flag in re.findall(r"--[a-z]+", ast.unparse(node))
    }
    assert flags == set()


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in (ROOT / "prefelicit").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
