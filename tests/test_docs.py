"""The README's and the manual's examples run, print what is shown, and link to something.

A block fenced as `output` shows what the block before it prints on a terminal; a last line of `...`
stands for the rest. With PREFELICIT_REFRESH_DOCS=1, those blocks are rewritten and not checked.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n?```output\n(?P<shown>.*?)^```)?",
    re.MULTILINE | re.DOTALL,
)
PORT = re.compile(r"(?:(?<=--port )|(?<=127\.0\.0\.1:))80\d\d\b")
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?")
END_OF_BLOCK = "\f"
PRELUDE = """
import subprocess, warnings
warnings.filterwarnings("error", category=DeprecationWarning, module="__main__|prefelicit")
"""


def text_of(page):
    return page.read_text(encoding="utf-8")


def as_script(blocks):
    steps = [PRELUDE]
    for block in blocks:
        code = block["code"]
        in_shell = f"subprocess.check_call(['bash', '-ec', {code!r}])"
        steps.append(code if block["language"] == "python" else in_shell)
        steps.append(f"print(end={END_OF_BLOCK!r}, flush=True)")
    return "\n".join(steps)


def on_free_ports(script):
    """Move the examples' servers, so that no request reaches a real one on the usual port."""
    with ExitStack() as held:
        free = {
            port: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for port in set(PORT.findall(script))
        }
    return PORT.sub(lambda port: str(free[port[0]]), script)


def environment():
    settings = ("MLFLOW", "PREFELICIT_STORE", "PREFELICIT_TOKEN")
    return {name: value for name, value in os.environ.items() if not name.startswith(settings)} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONWARNINGS": "error::FutureWarning",
        "PYTHONUNBUFFERED": "1",
        "MPLBACKEND": "Agg",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "COLUMNS": "100",
        "no_proxy": "127.0.0.1",
    }


def read_screen(screen):
    printed = b""
    with suppress(OSError):  # Linux ends a terminal's output with an error
        while chunk := os.read(screen, 65_536):
            printed += chunk
    os.close(screen)
    return re.sub(r"\r|\x1b\[\d*m", "", printed.decode())


def run_on_terminal(script, folder):
    """Return the script's standard output, and stop any server that it leaves running."""
    screen, terminal = os.openpty()
    messages = folder / "messages.log"
    with messages.open("wb") as errors, ThreadPoolExecutor(1) as reader:
        process = subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=folder,
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=errors,
            start_new_session=True,
        )
        os.close(terminal)
        printed = reader.submit(read_screen, screen)
        try:
            status = process.wait()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert status == 0, text_of(messages)[-3_000:]
    return printed.result()


def cut_like(shown, printed):
    lines = [line.rstrip() for line in printed.splitlines()]
    if shown.endswith("...\n"):
        lines = [*lines[: shown.count("\n") - 1], "..."]
    return "".join(f"{line}\n" for line in lines)


def agree(shown, printed):
    """Compare words exactly, and numbers loosely: fits differ a little between libraries."""

    def words(text):
        return [line.split() for line in NUMBER.sub(" # ", text).splitlines()]

    def numbers(text):
        return [float(number) for number in NUMBER.findall(text)]

    close = pytest.approx(numbers(shown), rel=0.15, abs=0.1)
    return words(printed) == words(shown) and numbers(printed) == close


@pytest.mark.parametrize(
    ("printed", "agrees"),
    [
        ("user  rank\nu01   -1.05\n", True),
        ("user rank\nu01 1.0\n", False),
        ("user rank\nu02 -1.0\n", False),
        ("user rank u01 -1.0\n", False),
        ("user rank\n", False),
    ],
)
def test_only_spacing_and_last_digits_may_differ(printed, agrees):
    assert agree("user rank\nu01 -1.0\n", printed) == agrees


@pytest.mark.skipif(os.name != "posix", reason="the examples need bash and a terminal")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page))], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    for folder in ("data", "configs", "pipelines"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    text = text_of(page)
    blocks = list(BLOCK.finditer(text))
    *outputs, _ = run_on_terminal(on_free_ports(as_script(blocks)), tmp_path).split(END_OF_BLOCK)
    shown = [
        (block, cut_like(block["shown"], output))
        for block, output in zip(blocks, outputs, strict=True)
        if block["shown"] is not None
    ]
    assert len(shown) == text.count("```output"), "An output block follows no example."
    for block, printed in reversed(shown):  # from the end, so that earlier offsets hold
        if os.environ.get("PREFELICIT_REFRESH_DOCS"):
            text = text[: block.start("shown")] + printed + text[block.end("shown") :]
            page.write_text(text, encoding="utf-8")
        else:
            assert agree(block["shown"], printed), f"{block['code']}now prints\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_the_pages_that_the_code_cites_exist():
    code = "".join(map(text_of, (ROOT / "prefelicit").rglob("*.py")))
    assert [
        name for name in re.findall(r"docs/[\w-]+\.md", code) if not (ROOT / name).exists()
    ] == []
