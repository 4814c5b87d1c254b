"""`prefelicit survey`: put questions to many people at once, in their browsers."""

import gc
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from prefelicit.cli.inputs import naming_rows, read_input, reading_options, tell_of_new_levels
from prefelicit.cli.output import say
from prefelicit.cli.servers import server_options
from prefelicit.service.survey.design import REPLIES, SurveyDesign

_MOST_QUESTIONS = 1_000


def _web_url(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not (
        (parts := urlsplit(value)).scheme in ("http", "https") and parts.netloc
    ):
        raise click.BadParameter("give a whole address, such as https://example.org/study.")
    return value


def _not_blank(ctx: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not value.strip():
        raise click.BadParameter("it may not be blank.")
    return value and value.strip()


@click.command()
@click.argument("options_path", metavar="OPTIONS", type=click.Path(dir_okay=False))
@click.option("--model", type=click.Path(dir_okay=False), help="Onboard people for this model.")
@click.option("--question", default=SurveyDesign.question, show_default=True, callback=_not_blank)
@click.option("--instructions", default="", help="Plain text for the first page.")
@click.option(
    "--questions",
    type=click.IntRange(1, _MOST_QUESTIONS),
    default=SurveyDesign.questions,
    metavar="N",
    help=f"How many each person gets.  [default: {SurveyDesign.questions}]",
)
@click.option(
    "--answers",
    type=click.Choice(list(REPLIES)),
    default=SurveyDesign.answers,
    show_default=True,
    help="A or B; also equal; or also by far.",
)
@click.option("--hide-names", is_flag=True, help="Keep the options' names from participants.")
@click.option("--option", metavar="COLUMN", help="The column that names the options.")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Not shown. May be repeated.")
@click.option("--media", metavar="COLUMN", multiple=True, help="Names files, if it is not found.")
@click.option(
    "--media-folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where those files are.  [default: the folder of OPTIONS]",
)
@click.option("--alt", metavar="COLUMN", help="Describes the media for screen readers.")
@click.option("--invited-only", is_flag=True, help="Admit only people with a personal link.")
@click.option("--finish-url", metavar="URL", callback=_web_url, help="A link for the last page.")
@click.option("--name", callback=_not_blank, help="The study's name.  [default: that of OPTIONS]")
@server_options(port=8001)
@click.option("--url", metavar="URL", callback=_web_url, help="The address that others use.")
@click.option("--trust", metavar="CLASS", multiple=True, help="Load this class of your own.")
@reading_options
def command(
    options_path: str,
    model: str | None,
    hide_names: bool,
    option: str | None,
    ignore: tuple[str, ...],
    media: tuple[str, ...],
    media_folder: Path | None,
    alt: str | None,
    name: str | None,
    store: str | None,
    host: str,
    port: int,
    url: str | None,
    trust: tuple[str, ...],
    **settings: Any,
) -> None:
    """Serve a questionnaire, and print a link for participants and one for the organiser.

    OPTIONS has one row per option: a name, features, text, or image, audio and video files.
    Everyone's answers choose the next pair. With --model, each person's own do, and `prefelicit
    serve` on the same store then ranks for that person.
    """
    from prefelicit.service import server
    from prefelicit.service.database import DEFAULT_STORE
    from prefelicit.service.guard import is_loopback
    from prefelicit.service.learning import Learner
    from prefelicit.service.store import Store
    from prefelicit.service.survey.app import survey_app
    from prefelicit.service.survey.items import Presentation, SurveyItems
    from prefelicit.service.survey.organiser import organisers_link, participants_link
    from prefelicit.service.survey.questionnaire import Questionnaire
    from prefelicit.tables.option_names import OptionColumns

    path, address = Path(options_path), store or DEFAULT_STORE
    learner = Learner.load(model, Store(address), trust) if model else None
    columns = OptionColumns(option, ignore)
    if learner:
        saved = learner.model
        needs = saved.features_, saved.context_, list(saved.categories_)
        columns = OptionColumns(option, ignore, saved.user or "user", *needs)
    table = read_input(options_path, **columns.reading())
    items = SurveyItems.of(
        table, columns, Presentation(media_folder or path.parent, media, alt, hide_names)
    )
    base = (url or server.web_address(host, port)).rstrip("/")
    design = SurveyDesign(name or path.stem, url=base, **settings)
    server.require_free(host, port)
    with closing(Store.open(address)) as opened:
        with naming_rows(table):
            survey = Questionnaire(design, items, opened, learner)
        say(
            f"Serving {design.name!r}: {survey.length} questions each on {len(items.labels):,} "
            f"options, with answers in {opened.database.name}."
        )
        say(f"Participants see: {', '.join(items.shown_columns)}.")
        if learner:
            tell_of_new_levels(learner.model, items.known)
        if learner and not learner.learns:
            say("This model has no personal tastes, so `serve` will rank alike for everyone.")
        if not (url or is_loopback(host)):
            say("These links are not encrypted. Give the address that others use with --url.")
        click.echo(f"Participants: {participants_link(survey)}")
        click.echo(f"Organiser (keep it secret): {organisers_link(survey)}")
        app = survey_app(survey)
        gc.freeze()  # or each full collection would walk all the imports, during a request
        server.run(app, host, port)
