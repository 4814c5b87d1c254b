"""`prefelicit ask`: put questions to one person or judge, a key at a time."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from prefelicit.cli.inputs import (
    load_model,
    naming_rows,
    read_input,
    reading_options,
    tell_of_new_levels,
)
from prefelicit.cli.output import print_table, say
from prefelicit.cli.terminal import key_presses, side_by_side

if TYPE_CHECKING:
    import pandas as pd

    from prefelicit.elicitation import Elicitor
    from prefelicit.elicitation.sitting import Sitting
    from prefelicit.files.answers import AnswerFile
    from prefelicit.tables.option_names import OptionColumns

# No answer needs Shift, so Caps Lock changes nothing.
_GRADES = {"a": 1, "b": -1, "t": 0, "1": 2, "2": 1, "3": 0, "4": -1, "5": -2, "s": None}
_UNDO, _QUIT = "u", "q"
_KEYS = "Keys: a, b, t tie, s skip, u undo, q quit; or from 1 (a by far) to 5 (b by far)."
# With more options than this, the standings would hold up each question.
_MOST_FOR_LIVE_STANDINGS = 5_000


@click.command()
@click.argument("options_path", metavar="OPTIONS", type=click.Path(dir_okay=False))
@click.option("--model", type=click.Path(dir_okay=False), help="Start from this saved model.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False),
    default="answers.csv",
    show_default=True,
    help="The answer file. If it exists, asking resumes.",
)
@click.option("--option", metavar="COLUMN", help="The column that names the options.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="No feature. May be repeated.")
@click.option("--user", metavar="ID", help="Who answers. Several people may share an answer file.")
@click.option(
    "--pooled/--personal",
    default=None,
    help="Choose pairs for one scale of everyone's answers, or to learn this person's tastes. "
    "Without a model, people who share a file are pooled.",
)
@click.option(
    "--questions",
    type=click.IntRange(min=0),
    metavar="N",
    help="Stop at N answers, earlier ones included.",
)
@click.option(
    "--until",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Stop once the best option has this probability, such as 0.9.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Varies the questions.")
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
@reading_options
def command(
    options_path: str,
    model: str | None,
    out: str,
    option: str | None,
    ignore: tuple[str, ...],
    user: str | None,
    pooled: bool | None,
    questions: int | None,
    until: float | None,
    seed: int,
    trust: tuple[str, ...],
) -> None:
    """Ask which of two options is better, and end with the ranking.

    OPTIONS has one row per option, with features, a name or both. Each answer takes one key and
    is saved at once, in a file that `prefelicit train` reads.
    """
    from prefelicit.elicitation import Elicitor, Study
    from prefelicit.elicitation.sitting import Sitting
    from prefelicit.files.answers import AnswerFile
    from prefelicit.tables.option_names import name_options

    if Path(out).resolve() in [Path(path).resolve() for path in (options_path, model) if path]:
        raise ValueError(f"--out names {out}, which is an input. Name another file.")
    saved = load_model(model, trust) if model else None
    if user is not None and not (user := user.strip()):
        raise ValueError("--user is empty. Give an id, or leave the flag out.")
    columns = _columns(saved, option, ignore)
    table = read_input(options_path, **columns.reading())
    options = name_options(table, columns, user)
    if options.user and len(getattr(saved, "users_", [])):
        _tell_start(saved, options.user)
    with naming_rows(table):
        # Each person has a seed of their own, or all would get the same opening pairs.
        elicitor = Elicitor(options.known, saved, zlib.crc32((options.user or "").encode(), seed))
    tell_of_new_levels(saved, options.known)
    say(f"Features: {', '.join(elicitor.features_) or 'none, so each option is rated by name'}.")
    recorded = [*elicitor.features_, *getattr(saved, "context_", [])]
    answers = AnswerFile(out, options.known.filter(recorded), options.user)
    with answers.reserved():
        earlier, others = answers.read(), answers.read_others()
        if pooled is None:
            # The first judge of a study is alone in the file, but has no features to learn.
            is_judge = bool(others) or (options.user is not None and not elicitor.features_)
            pooled = saved is None and is_judge
        sitting = Sitting(elicitor, Study(options.known, seed), options.user, pooled)
        for judge, answer in others:
            sitting.study.tell(judge, *answer)
        for answer in earlier:
            sitting.tell(*answer)
        if pooled:
            say("Pairs are chosen from everyone's answers.")
        if earlier:
            say(f"Resuming from {out}, which holds {_answered(elicitor)} answers.")
        try:
            with key_presses() as press:
                _converse(sitting, options.shown, answers, press, questions, until)
        except KeyboardInterrupt:
            say(f"\nYour answers are in {out}. Run the same command to go on.")
            raise
    if not _answered(elicitor) and saved is None:
        say("There are no answers yet, and so no ranking.")
        return
    best = _describe_best(*elicitor.best()) if sitting.is_private else ""
    say(f"\n{_answered(elicitor)} answers are in {out}. {best}".rstrip())
    if pooled and questions != 0 and sys.stdout.isatty():
        return  # the next judge would see the ranking
    ranking = elicitor.ranking()
    rows = table.set_axis(options.known.index).loc[ranking.index]
    print_table(rows.rename(columns={name: f"{name}_given" for name in ranking}).join(ranking))


def _columns(model: Any, option: str | None, ignore: tuple[str, ...]) -> OptionColumns:
    from prefelicit.tables.option_names import OptionColumns

    if not hasattr(model, "features_"):
        return OptionColumns(option, ignore)
    user = model.user or "user"
    return OptionColumns(option, ignore, user, model.features_, model.context_, model.categories_)


def _tell_start(model: Any, user: str) -> None:
    import numpy as np

    from prefelicit.tables.ids import read_ids

    known = read_ids(np.array([user], dtype=object), model.users_)[1][0] in model.users_
    say(f"Starting from {f'what the model knows of {user}' if known else 'the population'}.")


def _converse(
    sitting: Sitting,
    shown: pd.DataFrame,
    answers: AnswerFile,
    press: Callable[[], str],
    questions: int | None,
    until: float | None,
) -> None:
    from prefelicit.tables.outcomes import ANSWER_WORDS

    elicitor, again = sitting.elicitor, None
    tells_leader = sitting.is_private and len(shown) <= _MOST_FOR_LIVE_STANDINGS
    while elicitor.pairs_left and (questions is None or _answered(elicitor) < questions):
        count, standing = _answered(elicitor), ""
        if until or (count and tells_leader):
            best, chance = elicitor.best()
            if until and chance >= until:
                return
            standing = _describe_best(best, chance) if sitting.is_private else ""
        a, b = again or sitting.ask()
        again = None
        say(f"\nQuestion {count + 1}. {standing}".rstrip())
        side_by_side(shown.loc[a], shown.loc[b])
        say(_KEYS)
        while (key := press() or _QUIT) not in (*_GRADES, _UNDO, _QUIT):
            say(f"That key is no answer. {_KEYS}")
        if key == _QUIT:
            return
        if key in _GRADES:
            grade = _GRADES[key]
            answers.add(a, b, grade)
            sitting.tell(a, b, grade)
            say(f"Saved: {'skipped' if grade is None else ANSWER_WORDS[grade]}")
        elif len(elicitor.answers):
            answers.remove_last()
            again = sitting.undo()[:2]
            say("Took back the last answer.")
        else:
            say("There is no answer to take back.")
    if not elicitor.pairs_left:
        say("\nEvery pair has been asked.")


def _answered(elicitor: Elicitor) -> int:
    return int(elicitor.answers["grade"].count())


def _describe_best(label: str, chance: float) -> str:
    return f"Best so far: {label}, with probability {min(chance, 0.99):.0%}."
