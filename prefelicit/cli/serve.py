"""`prefelicit serve`: rank over HTTP, and learn from each choice."""

import click

from prefelicit.cli.output import say
from prefelicit.cli.servers import server_options


@click.command()
@click.argument("model", type=click.Path(dir_okay=False))
@server_options(port=8000)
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
