"""The organiser's routes.

The link holds the secret after a #, which browsers send to no server, and so to no log. The page's
script passes it on as a bearer token.
"""

import io
from typing import Annotated

import pandas as pd
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field, StrictInt, StringConstraints

from prefelicit.files import write_csv
from prefelicit.service.survey import limits
from prefelicit.service.survey.keys import is_key
from prefelicit.service.survey.pages import render
from prefelicit.service.survey.questionnaire import Questionnaire
from prefelicit.service.survey.results import answer_table, overview

_MOST_ROWS = 200  # of each table on the page
_UserText = Annotated[str, StringConstraints(pattern=r"\S", max_length=limits.MAX_ID)]


class InvitationsBody(BaseModel):
    users: list[_UserText | StrictInt] = Field(min_length=1, max_length=limits.MAX_INVITATIONS)


def participants_link(survey: Questionnaire) -> str:
    return f"{survey.design.url}/{survey.keys.participants}/"


def organisers_link(survey: Questionnaire) -> str:
    return f"{survey.design.url}/organiser/#{survey.keys.organiser}"


def organiser_routes(survey: Questionnaire) -> APIRouter:
    async def require_secret(request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not is_key(given, survey.keys.organiser):
            message = "Open the organiser's link, with the secret after its #."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def personal_links(body: InvitationsBody) -> dict[str, str]:
        link, sign = participants_link(survey), survey.keys.sign
        ids = map(str, body.users)
        return {id: f"{link}#{sign('invitation', survey.user_named(id))}" for id in ids}

    router, secret = APIRouter(prefix="/organiser"), [Depends(require_secret)]

    @router.get("/")
    async def page() -> Response:
        return render("organiser.html")

    @router.get("/overview", dependencies=secret)
    def live_overview() -> Response:
        found, link = overview(survey), participants_link(survey)
        return render("overview.html", survey=survey, found=found, link=link, most=_MOST_ROWS)

    @router.get("/answers.csv", dependencies=secret)
    def answers() -> Response:
        return _csv(answer_table(survey))

    @router.post("/invitations", dependencies=secret)
    def invitations(body: InvitationsBody) -> dict[str, dict[str, str]]:
        return {"links": personal_links(body)}

    @router.post("/invitations.csv", dependencies=secret)
    def invitations_file(body: InvitationsBody) -> Response:
        return _csv(pd.DataFrame(personal_links(body).items(), columns=["user", "link"]))

    return router


def _csv(table: pd.DataFrame) -> Response:
    file = io.BytesIO()
    write_csv(table, file)
    return Response(file.getvalue(), media_type="text/csv")
