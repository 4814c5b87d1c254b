import errno
import subprocess
import sys
import warnings

import click
import pytest
from click.testing import CliRunner

from prefelicit.cli.main import main


@pytest.fixture
def run(monkeypatch):
    def run(action):
        command = click.command()(action)
        monkeypatch.setattr(type(main), "get_command", lambda *_: command)
        return CliRunner().invoke(main, ["any"], catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (ValueError("No column '\x1b[2J'."), 1, "Error: No column '\\x1b[2J'.\n"),
        (OSError(errno.ENOSPC, "No space left", "m.skops"), 1, "Error: m.skops: No space left.\n"),
        (MemoryError(), 1, "Error: There is not enough memory for this input.\n"),
        (KeyboardInterrupt(), 130, "Interrupted. No file was left half written.\n"),
    ],
)
def test_a_failure_is_one_line(run, error, code, message):
    def fail():
        raise error

    result = run(fail)
    assert (result.exit_code, result.stdout, result.stderr) == (code, "", message)


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_plain_line(run):
    result = run(lambda: warnings.warn("Did not\n  converge.", stacklevel=1))
    assert (result.exit_code, result.stderr) == (0, "Warning: Did not converge.\n")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "prefelicit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "mlflow", "rich", "pydantic"}


@pytest.mark.parametrize("rows", [1, 200_000])
def test_a_closed_pipe_is_quiet(rows):
    script = (
        "import click, pandas; from prefelicit.cli import main, output; "
        f"show = lambda: output.print_table(pandas.DataFrame({{'a': range({rows})}})); "
        "type(main.main).get_command = lambda *_: click.command()(show); main.main(['any'])"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
