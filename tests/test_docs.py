"""The README's and the manual's examples run, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))]
PRELUDE = """
import subprocess, warnings
warnings.filterwarnings("error", category=DeprecationWarning, module="__main__|prefelicit")
"""


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path):
    for folder in ("data", "configs", "pipelines"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    steps = [PRELUDE] + [
        code if language == "python" else f"subprocess.check_call(['bash', '-ec', {code!r}])"
        for language, code in BLOCK.findall(page.read_text(encoding="utf-8"))
    ]
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("MLFLOW")
    }
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment["PYTHONWARNINGS"] = "error::FutureWarning"
    result = subprocess.run(
        [sys.executable, "-c", "\n".join(steps)],
        cwd=tmp_path,
        env=environment | {"MPLBACKEND": "Agg", "MLFLOW_DISABLE_TELEMETRY": "true"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr[-3_000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]
