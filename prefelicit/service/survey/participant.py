"""The participants' routes. A signed cookie says who is calling, and nothing else does."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field, StrictInt

from prefelicit.service.survey import limits
from prefelicit.service.survey.keys import is_key
from prefelicit.service.survey.pages import render
from prefelicit.service.survey.questionnaire import Questionnaire, Screen
from prefelicit.service.web import StoreCalls

COOKIE = "participant"
_COOKIE_SECONDS = 180 * 86_400
_PATIENCE = 10  # seconds that a request may wait for its turn
_MEDIA_HEADERS = {
    # An SVG file that is opened as a page must run no script.
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; "
    "img-src data:; media-src 'self'",
    "Cache-Control": "private, max-age=86400, immutable",
    "Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT",  # the true time could tell items apart
}


class JoinBody(BaseModel):
    invitation: str


class UndoBody(BaseModel):
    ticket: str


class ReplyBody(UndoBody):
    grade: StrictInt | None
    seconds: Annotated[float, Field(ge=0, le=1e9)] | None = None


def participant_routes(survey: Questionnaire) -> APIRouter:
    design, keys = survey.design, survey.keys
    in_turn = StoreCalls(threads=1, seconds=_PATIENCE)
    actions, arrivals = limits.RateLimit(*limits.ACTIONS), limits.RateLimit(*limits.ARRIVALS)
    # A question may be skipped only because a file would not play.
    grades = {reply.grade for reply in design.replies} | ({None} if survey.cards.files else set())

    async def require_link(key: str) -> None:
        if not is_key(key, keys.participants):
            raise HTTPException(404)

    def caller(request: Request) -> str | None:
        user = keys.read("participant", request.cookies.get(COOKIE, ""))
        if user:
            actions.spend(user)
        return user

    def known_caller(request: Request) -> str:
        if user := caller(request):
            return user
        raise HTTPException(
            403, "This page needs its one cookie. Allow it, and open your link again."
        )

    def draw(screen: Screen, template: str = "screen.html") -> Response:
        return render(template, survey=survey, design=design, screen=screen)

    def admit(screen: Screen) -> Response:
        response, token = draw(screen), keys.sign("participant", screen.user)
        # With no path the cookie keeps to this link, under whatever prefix a proxy adds.
        is_secure = design.url.startswith("https:")
        response.set_cookie(
            COOKIE, token, _COOKIE_SECONDS, path=None, secure=is_secure, httponly=True
        )
        return response

    router = APIRouter(prefix="/{key}", dependencies=[Depends(require_link)])

    @router.get("/")
    async def page(request: Request) -> Response:
        user = caller(request)
        return draw(await in_turn(survey.show, user) if user else Screen(), "participant.html")

    @router.post("/join")
    async def join(body: JoinBody) -> Response:
        if not (user := keys.read("invitation", body.invitation)):
            raise HTTPException(403, "This personal link is not valid. Was all of it copied?")
        actions.spend(user)
        return admit(await in_turn(survey.show, user))

    @router.post("/start")
    async def start(request: Request) -> Response:
        if not (user := caller(request)):
            if design.invited_only:
                raise HTTPException(403, "Open the personal link that you were sent.")
            arrivals.spend(request.client.host if request.client else "")
            user = survey.new_user()
        return admit(await in_turn(survey.show, user, True))

    @router.post("/answer")
    async def answer(request: Request, body: ReplyBody) -> Response:
        user = known_caller(request)
        if body.grade not in grades:
            raise HTTPException(422, "That answer is not allowed here. Reload the page.")
        seconds = None if body.seconds is None else round(body.seconds, 2)
        return draw(await in_turn(survey.answer, user, body.ticket, body.grade, seconds))

    @router.post("/undo")
    async def undo(request: Request, body: UndoBody) -> Response:
        return draw(await in_turn(survey.undo, known_caller(request), body.ticket))

    @router.get("/media/{alias}")
    def media(request: Request, alias: str) -> Response:
        if len(request.headers.get("range", "")) > limits.MAX_RANGE:
            raise HTTPException(416, "Ask for fewer ranges.")
        file = survey.cards.files.get(alias)
        if file is None or not file.is_in_place():
            raise HTTPException(404)
        return FileResponse(
            file.path, media_type=file.type, headers=_MEDIA_HEADERS | {"ETag": f'"{alias}"'}
        )

    return router
