from dataclasses import replace

import pandas as pd
import pytest

from prefelicit.service.learning import Learner
from prefelicit.service.survey.app import survey_app
from prefelicit.service.survey.design import SurveyDesign
from prefelicit.service.survey.items import Presentation, SurveyItems
from prefelicit.service.survey.organiser import organisers_link, participants_link
from prefelicit.service.survey.questionnaire import Questionnaire
from prefelicit.tables.option_names import OptionColumns
from tests.survey.visitors import Organiser, Visitor


@pytest.fixture
def flats(request):
    return pd.read_csv(request.config.rootpath / "data/flats.csv")


@pytest.fixture
def launch(serve_app, open_store, tmp_path):
    """Return a function that serves a questionnaire. Each call is a new server on one store."""

    def launch(table, display=None, model=None, store=tmp_path / "answers.db", **settings):
        store, columns, learner = open_store(store), OptionColumns(), None
        if model:
            columns = OptionColumns(features=model.features_, context=model.context_)
            learner = Learner(model, b"demo", store)
        items = SurveyItems.of(table, columns, Presentation(tmp_path, **display or {}))
        design = SurveyDesign(**{"name": "trial", "questions": 4} | settings)
        survey = Questionnaire(design, items, store, learner)
        port = serve_app(survey_app(survey)).port
        survey.design = replace(design, url=f"http://127.0.0.1:{port}")
        survey.link, survey.secret_link = participants_link(survey), organisers_link(survey)
        survey.visitor = lambda: Visitor(survey.link)
        survey.organiser = Organiser(survey.secret_link)
        survey.stored = lambda: [
            (each.user, each.notes["a"], each.notes["b"], each.grade)
            for each in store.answers(design.name)
        ]
        return survey

    return launch
