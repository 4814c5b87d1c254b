"""The flags that `serve` and `survey` share."""

from collections.abc import Callable

import click

from prefelicit.cli.inputs import Command


def server_options(port: int) -> Callable[[Command], Command]:
    """Add --store, --host and --port, whose default is `port`."""
    store = click.option(
        "--store",
        metavar="URL",
        envvar="PREFELICIT_STORE",
        help="A SQLite file or a PostgreSQL URL; or set PREFELICIT_STORE.  "
        "[default: prefelicit.db]",
    )
    host = click.option(
        "--host", default="127.0.0.1", show_default=True, help="The address to listen on."
    )
    number = click.option("--port", type=click.IntRange(1, 65535), default=port, show_default=True)
    return lambda command: store(host(number(command)))
