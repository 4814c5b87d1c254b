"""`prefelicit serve`: rank over HTTP, and learn from each choice."""

import click

from prefelicit.cli.output import say


@click.command()
@click.argument("model", type=click.Path(dir_okay=False))
@click.option(
    "--store",
    metavar="URL",
    envvar="PREFELICIT_STORE",
    help="A SQLite file or a PostgreSQL URL; or set PREFELICIT_STORE.  [default: prefelicit.db]",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
@click.option("--workers", type=click.IntRange(min=1), default=1, help="Processes; one a core.")
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
def command(
    model: str, store: str | None, host: str, port: int, workers: int, trust: tuple[str, ...]
) -> None:
    """Serve a model over HTTP, and learn from each choice.

    \b
    POST /rank               rank options, or a router's answer
    POST /choices            store a choice and learn from it
    GET, DELETE /users/USER  export or erase a user
    GET /openapi.json        the full description

    Beyond loopback it needs a secret in PREFELICIT_TOKEN, which callers send as a bearer token.
    """
    from prefelicit.service.database import DEFAULT_STORE
    from prefelicit.service.server import serve

    serve(model, store or DEFAULT_STORE, host, port, workers, trust, say)
