"""With a model: questions about one person, from which `serve` ranks at once."""

from copy import deepcopy

import pandas as pd
import pytest

from prefelicit.service.app import create_app
from prefelicit.service.learning import Learner
from prefelicit.service.survey.findings import describe_tastes
from tests.service import travellers
from tests.survey.visitors import Visitor


@pytest.fixture
def routes():
    table = pd.DataFrame(travellers.options(0, 60)).assign(**travellers.CONTEXT)
    return table.assign(name=[f"route {number}" for number in table.index])


def test_serve_ranks_for_an_invited_person_at_once(launch, routes, serve_app):
    model = travellers.demo_model()
    survey = launch(routes, model=model, questions=12)
    service = serve_app(create_app(Learner(model, b"demo", survey.store), None))
    walker, by_name, choices = (
        Visitor(survey.organiser.invite("new")).start(),
        routes.set_index("name"),
        [],
    )
    walker.answer().undo()
    while walker.names:
        pair = by_name.loc[list(walker.names), travellers.FEATURES]
        chosen = int(pair["walk"].argmin())
        choices.append(
            travellers.slate("new") | {"options": pair.to_dict("records"), "chosen": chosen}
        )
        walker.answer(1 - 2 * chosen)
    expected = travellers.replay(deepcopy(model), choices)
    assert travellers.assert_ranks_as(expected, service, travellers.slate("new"))["known_user"]
    first = walker.html.split("<li>")[1]
    assert "Walk" in first and "You prefer less. It matters more to you than" in first
    assert "Reliability" not in survey.organiser.go("overview").html
    header = survey.organiser.call("answers.csv").body.decode().partition("\n")[0]
    assert header.endswith("changes_a,changes_b,purpose,weather,answered_at,seconds_to_answer")


def test_a_study_teaches_the_service_nothing(launch, routes):
    survey = launch(routes)
    Visitor(survey.organiser.invite("new")).start().answer()
    assert not Learner(travellers.demo_model(), b"demo", survey.store).current("new").belief


def test_options_that_the_model_cannot_read_are_refused(launch, routes):
    with pytest.raises(ValueError, match="'weather' is context, and takes one value"):
        launch(routes.assign(weather=["rain", "dry"] * 30), model=travellers.demo_model())


def test_findings_tell_ideal_points_categories_and_indifference():
    rooms = pd.DataFrame(
        {"heat": range(10, 31), "view": ["sea", "yard", "road"] * 7, "floor": range(21)}
    )

    def utility(rows):
        return -((rows["heat"] - 20) ** 2) / 20 + rows["view"].map(
            {"sea": 1, "yard": 0, "road": -1}
        )

    assert [
        (each.name, each.words) for each in describe_tastes(rooms, [*rooms], utility, utility)
    ] == [
        ("Heat", "You prefer about 20."),
        ("View", "You prefer “sea” to “road”."),
        ("Floor", "It makes little difference to you."),
    ]
