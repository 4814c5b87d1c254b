"""The `prefelicit` command: finds the subcommands, and turns failures into short messages.

A subcommand is the click command named `command` in `prefelicit/cli/<name>.py`. It raises
ValueError for a user's mistake, and imports pandas and the like inside its function.
"""

import atexit
import errno
import gc
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from prefelicit import __version__
from prefelicit.cli.output import as_flag, plain, say
from prefelicit.tables.errors import InputError

COMMANDS = ("train", "rank", "evaluate", "serve", "rate", "panel", "ask", "survey")
INTERRUPTED = 130  # what shells report for Ctrl-C


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for name in COMMANDS if find_spec(f"prefelicit.cli.{name}")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"prefelicit.cli.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except KeyboardInterrupt:
            say("Interrupted. No file was left half written.")
            ctx.exit(INTERRUPTED)
        except MemoryError:
            raise click.ClickException("There is not enough memory for this input.") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly
            raise click.ClickException(plain(_describe(error))) from None
        except InputError as error:
            raise click.ClickException(plain(error.worded(as_flag))) from None
        except ValueError as error:
            raise click.ClickException(plain(str(error))) from None


def _describe(error: OSError) -> str:
    if not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"Warning: {' '.join(str(message).split())}")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="prefelicit")
def main() -> None:
    """Learn what people prefer from pairwise comparisons.

    Results go to standard output: a table on a terminal, CSV in a pipe.
    """
    # Imports create many long-lived objects. Collecting garbage among them, as they are made and
    # again at exit, would take a third of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
