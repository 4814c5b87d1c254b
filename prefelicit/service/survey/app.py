"""The questionnaire as one app."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from prefelicit.service.guard import Guard
from prefelicit.service.survey.limits import MAX_BODY
from prefelicit.service.survey.organiser import organiser_routes
from prefelicit.service.survey.pages import SafeHeaders, render
from prefelicit.service.survey.participant import participant_routes
from prefelicit.service.survey.questionnaire import Questionnaire
from prefelicit.service.web import new_app


def survey_app(survey: Questionnaire) -> FastAPI:
    app = new_app("prefelicit survey", openapi_url=None, redirect_slashes=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.include_router(organiser_routes(survey))
    app.include_router(participant_routes(survey))

    @app.get("/organiser")
    @app.get(f"/{survey.keys.participants}")
    async def add_slash(request: Request) -> Response:
        # Relative, since a proxy may have changed the scheme and the prefix.
        return RedirectResponse(f".{request.scope['path']}/")

    @app.exception_handler(404)
    async def missing(request: Request, _: Exception) -> Response:
        root = "../" * (request.scope["path"].count("/") - 1)
        return render("missing.html", status=404, root=root)

    # Every link holds a secret, so a page that rebinds its own name to us gains nothing.
    app.add_middleware(Guard, check_host=False, max_body=MAX_BODY)
    app.add_middleware(SafeHeaders)
    return app
