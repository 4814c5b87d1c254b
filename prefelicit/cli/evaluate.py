"""`prefelicit evaluate`: measure a saved model on a new log, alone or against a rival."""

from typing import Any

import click

from prefelicit.cli.inputs import log_options, read_input, reading_options, tell_of_new_levels
from prefelicit.cli.output import print_table, say
from prefelicit.cli.rank import load_classifier

WORSE = 3  # the exit status; 1 and 2 are for mistakes


@click.command()
@click.argument("paths", metavar="MODEL [RIVAL] DATA", nargs=-1)
@log_options
@click.option(
    "--fail-if-worse",
    is_flag=True,
    help=f"Exit with {WORSE} if MODEL's log-loss is above RIVAL's, beyond the 95% interval.",
)
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
@reading_options
def command(
    paths: tuple[str, ...], fail_if_worse: bool, trust: tuple[str, ...], **flags: Any
) -> None:
    """Measure a saved model on a new log.

    DATA has any layout that `train` reads. With a RIVAL model, the difference of each figure is
    printed too, with its 95% interval.
    """
    if len(paths) not in (2, 3):
        raise click.UsageError("Give a model, perhaps a rival model, and then the data.")
    if fail_if_worse and len(paths) == 2:
        raise click.UsageError("--fail-if-worse needs a RIVAL model to compare with.")
    from prefelicit.evaluation.new_log import columns_for, evaluate

    models = [load_classifier(path, trust) for path in paths[:-1]]
    columns = {name: value for name, value in flags.items() if value}
    table = read_input(paths[-1], **columns_for(models, **columns).reading())
    tell_of_new_levels(models[0], table)
    if len(models) == 1:
        print_table(evaluate(models[0], table, **columns).to_frame().T)
        return
    figures = evaluate(models[0], table, rival=models[1], **columns)
    print_table(figures.reset_index(names="of"))
    if not fail_if_worse:
        return
    if figures["log_loss"].hasnans:
        raise ValueError("One query cannot show whether the model is worse.")
    if figures.loc["low", "log_loss"] > 0:
        say(f"{paths[0]} has a higher log-loss than {paths[1]}.")
        raise SystemExit(WORSE)
