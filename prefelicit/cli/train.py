"""`prefelicit train`: from a file of choices to a measured, saved and tracked model."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefelicit.cli.inputs import (
    TABLE,
    list_option,
    log_options,
    read_input,
    reading_options,
    split_commas,
    take_text_flags,
)
from prefelicit.cli.output import print_table, say
from prefelicit.tables.errors import Setting

if TYPE_CHECKING:
    from prefelicit.experiment.training.config import TrainConfig
    from prefelicit.experiment.training.steps import Training
    from prefelicit.service.retraining import StoredLog
    from prefelicit.tables.logs import TrainingLog

_CLEAR_FREEDOM = 0.5
_TERMS_SHOWN = 6


def _directions(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> Any:
    if values in (("auto",), ("none",)):
        return values[0]
    signs = {"-1": -1, "1": 1, "+1": 1}
    parts = [value.rpartition("=") for value in split_commas(ctx, option, values)]
    if not all(name and sign in signs for name, _, sign in parts):
        raise click.BadParameter("write auto, none, FEATURE=-1 where more is worse, or FEATURE=1.")
    return {name: signs[sign] for name, _, sign in parts}


@click.command()
@click.argument("data", type=TABLE, required=False)
@click.option("--out", metavar="MODEL", help="The file to save the model in.")
@click.option("--report", metavar="FILE.html", help="Also write a page of what the model learned.")
@click.option("--price", metavar="FEATURE", help="What the report counts trade-offs in.")
@click.option("--config", "path", type=Path, metavar="FILE", help="YAML settings; flags win.")
@click.option("--store", metavar="URL", help="Also learn from the answers that `serve` stored.")
@log_options
@click.option("--position", metavar="COLUMN", help="Each option's place in the list shown.")
@click.option("--time", metavar="COLUMN", help="When it was asked; the latest queries are tested.")
@list_option("--features", "Use only these features and context.")
@list_option("--ignore", "Leave these columns out.")
@list_option("--keep", "Use these columns although they look like ids.")
@click.option("--basis", metavar="NAME", help="auto, linear, polynomial, fourier, haar or spline.")
@click.option("--dimension", type=int, help="How many functions a named basis has.")
@click.option("--classifier", metavar="NAME", help="logistic or forest.")
@click.option("--C", "-C", "C", metavar="NUMBER", help="Inverse penalty; auto, or inf for none.")
@click.option(
    "--monotonic",
    metavar="FEATURE=-1",
    multiple=True,
    callback=_directions,
    help="More of it is always worse (-1) or better (1); or none.  [default: auto]",
)
@click.option("--held-out", metavar="WHO", help="Test on new users, known users, both or none.")
@click.option("--folds", type=int, help="Cross-validate in full, in place of the quick test.")
@click.option("--seed", type=int, help="The model's random state.  [default: 0]")
@click.option("--n-jobs", type=int, help="Processes for folds and grids; -1 is one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run folds and grids on this Dask cluster.")
@click.option("--experiment", metavar="NAME", help="The MLflow experiment to log to.")
@click.option("--track/--no-track", default=None, help="Log to MLflow.  [default: track]")
@reading_options
def command(path: Path | None, **flags: Any) -> None:
    """Learn a model from choices, test it and save it.

    \b
    One row per option:      train trips.csv --query trip --chosen taken --out m.skops
    One row per comparison:  train survey.csv --outcome choice --user ID --out m.skops
    One row per query:       train modes.csv --outcome CHOICE --alternatives 1=BUS,2=CAR ...
    With served choices:     train trips.csv --user ID --store prefelicit.db --out m.skops
    Settings in a file:      train --config configs/routes.yaml
    """
    from prefelicit.experiment.training.config import configure
    from prefelicit.experiment.training.steps import train
    from prefelicit.files import save

    config = configure(path, flags)
    config.text = (*config.text, *take_text_flags())
    if flags["dimension"] and {each.basis for each in config.candidates()} <= {"auto", "linear"}:
        raise ValueError("--dimension needs --basis polynomial, fourier, haar or spline.")
    log, stored = _read(config)
    training = train(log, config, say)
    if stored:
        stored.mark(training.model)
    if training.test.searched:
        _tell_search(training)
    save(training.model, config.out)
    say(f"Saved the model to {config.out}.")
    if training.failure:
        say(f"Error: There are no held-out figures. {training.failure}")
    if training.settings.classifier == "logistic":
        _tell_terms(training.model)
        _tell_directions(training.model)
    try:
        if len(training.test.figures):
            print_table(training.test.figures)
    finally:
        report = _write_report(training)
        if config.track:
            _track(training, report)
    if training.failure or (config.report and not report):
        raise SystemExit(1)


def _read(config: TrainConfig) -> tuple[TrainingLog, StoredLog | None]:
    from prefelicit.tables.logs import read_log

    log = None
    if config.data:
        log = read_log(read_input(config.data, **config.reading()), config.columns(), say)
        say(f"Read {len(log.comparisons):,} comparisons from {config.data}:")
        _tell_columns(log)
        if not config.store:
            return log, None
    from prefelicit.service.retraining import read_store
    from prefelicit.service.store import Store

    with closing(Store.open(config.store or "", create=False)) as store:
        stored = read_store(store, log, config.columns(), say)
    if log is None:
        _tell_columns(stored.log)
    elif log.user is None:
        say("Warning: Without ", Setting("user"), ", the model has no personal tastes to serve.")
    return stored.log, stored


def _tell_columns(log: TrainingLog) -> None:
    from prefelicit.tables.features import LOOKS_LIKE_IDS

    width = log.account["column"].str.len().max()
    for column, role, note in log.account.itertuples(index=False):
        advice = "; --keep uses it" * (note == LOOKS_LIKE_IDS)
        say(f"  {column:{width}}  {role:14}  {note}{advice}".rstrip())
    for role, name in log.unused_roles.items():
        say(
            f"Warning: The column {name!r} is read as a feature. If it is none, add ",
            Setting(role, name),
            "; if it is one, --keep it.",
        )
    if log.unused_user:
        say(
            f"Warning: The column {log.unused_user!r} is not used, so one person's choices are "
            "both trained and tested on. Add ",
            Setting("user", log.unused_user),
            " to learn personal tastes and test on new users, or --ignore it.",
        )


def _tell_search(training: Training) -> None:
    import pandas as pd

    searched = training.searched()
    rows = [settings | figures for settings, figures in searched]
    print_table(pd.DataFrame(rows, dtype=object).infer_objects(), err=True)
    best, _ = searched[training.test.best]
    say(f"Chose {', '.join(f'{name}={value}' for name, value in best.items())}.")


def _tell_terms(model: Any) -> None:
    terms = model.terms().sort_values("freedom", ascending=False, kind="stable")
    clear = terms[terms["freedom"] >= _CLEAR_FREEDOM]
    if len(clear):
        say("The model's main terms:")
    for kind, names in clear.groupby("kind", sort=False)["term"]:
        more = f" and {len(names) - _TERMS_SHOWN:,} more" * (len(names) > _TERMS_SHOWN)
        say(f"  {kind:11}  {', '.join(names.iloc[:_TERMS_SHOWN])}{more}")


def _tell_directions(model: Any) -> None:
    from prefelicit.preference.monotone.wording import describe_directions

    for sentence in describe_directions(model.directions_, model.overruled_):
        say(sentence)


def _write_report(training: Training) -> Path | None:
    """Return the page's path, if one was asked for and could be written."""
    config = training.config
    if not config.report:
        return None
    from prefelicit.experiment.training.report import training_report

    try:
        training_report(training).save(config.report)
    except Exception as error:  # whatever went wrong, the model is still to be logged
        say(f"Error: Could not write {config.report}: {error}\nThe model is saved all the same.")
        return None
    say(f"Wrote {config.report}.")
    return config.report


def _track(training: Training, report: Path | None) -> None:
    from prefelicit.cli.main import INTERRUPTED
    from prefelicit.experiment.training.record import record
    from prefelicit.tracking import TrackingError

    try:
        say(record(training, report))
    except TrackingError as error:
        say(f"Warning: {error}\nThe model is saved all the same.")
    except KeyboardInterrupt:
        say(
            f"Interrupted while logging to MLflow. The new model is saved in {training.config.out}."
        )
        raise SystemExit(INTERRUPTED) from None
