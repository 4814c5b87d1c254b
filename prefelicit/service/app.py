"""The HTTP API of `prefelicit serve`."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI, HTTPException, Response
from pydantic_core import to_json

from prefelicit.routes import otp_preferences
from prefelicit.service import bodies
from prefelicit.service.answers import Answer
from prefelicit.service.database import StoreError
from prefelicit.service.fields import FieldError
from prefelicit.service.guard import Guard
from prefelicit.service.learning import Learner
from prefelicit.service.offers import read_offer
from prefelicit.service.ranking import Ranker
from prefelicit.service.replays import Replays
from prefelicit.service.store import UserRecord
from prefelicit.service.web import StoreCalls, new_app
from prefelicit.tables.errors import InputError
from prefelicit.tables.ids import id_text

_NO_LEARNING = "This model has no personal tastes, so choices are only stored, for training."
_LARGE_SLATE = 50  # options that would hold up other requests
_READ_SECONDS = 1.0


def create_app(learner: Learner, token: str | None = None) -> FastAPI:
    """Return the service. With a token it asks for that, and otherwise answers only on loopback."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        learner.store.close()  # the last to close a SQLite file folds its log into it

    app, api = new_app("prefelicit", lifespan=lifespan), _Api(learner)
    app.add_middleware(Guard, token=token, public=["/health"])
    app.post("/rank", response_model=bodies.RankResult)(api.rank)
    app.post("/choices")(api.choose)
    app.post("/otp-preferences")(api.router_settings)
    app.get("/health")(api.health)
    app.get("/users/{user:path}")(api.export)
    app.delete("/users/{user:path}")(api.erase)
    return app


class _Api:
    def __init__(self, learner: Learner) -> None:
        self.learner, self.store, self.reader = learner, learner.store, learner.reader
        self.ranker = Ranker(learner.model)
        # Writers that wait for a lock must not keep readers from a thread.
        self.read, self.write = StoreCalls(seconds=_READ_SECONDS), StoreCalls()
        self.slow, self.catch_up = StoreCalls(seconds=60), Replays(learner)
        self._silent_until = 0.0

    async def rank(self, body: bodies.RankBody) -> Response:
        """Rank options for a user, with probabilities and reasons."""
        offer = read_offer(body, self.reader)
        user = self.learner.name(body.user)
        record, warnings = await self._record(user)
        view = self.learner.view(user, record) if record else self.learner.stranger
        if len(offer.options) > _LARGE_SLATE:
            results = await asyncio.to_thread(self.ranker.rank, offer, view, body.reasons)
        else:
            results = self.ranker.rank(offer, view, body.reasons)
        warnings += offer.warnings
        content = {"known_user": view.is_known, "warnings": warnings, "options": results}
        return Response(to_json(content), media_type="application/json")

    async def choose(self, body: bodies.ChoiceBody) -> bodies.ChoiceResult:
        """Store a choice and learn from it. After a 503 or no answer, send it again."""
        user, id = self.learner.name(body.user), id_text(body.id)
        for name, text in (("user", user), ("id", id.strip())):
            if not text:
                raise FieldError("This may not be blank.", name)
        offer = read_offer(body, self.reader)
        options, context = offer.options, offer.context
        if len(options) < 2:
            field = "options" if body.routes is None else "routes"
            raise FieldError("A choice needs at least two options.", field)
        if body.chosen >= len(options):
            raise FieldError(f"The positions run from 0 to {len(options) - 1}.", "chosen")
        self.reader.offsets(options)
        is_new = await self.write(self.store.add, Answer(id, user, options, context, body.chosen))
        # The choice is safe. If learning is cut short here, the next request completes it.
        with suppress(StoreError):
            await self.catch_up(user)
        warnings = offer.warnings + [_NO_LEARNING] * (not self.learner.learns)
        return bodies.ChoiceResult(id=id, duplicate=not is_new, warnings=warnings)

    async def router_settings(self, body: bodies.SettingsBody) -> bodies.SettingsResult:
        """Return a user's tastes as OpenTripPlanner's request preferences."""
        context = self.reader.optional_context(body.context or {})
        unseen = self.reader.encode([{}], context).level_warnings
        learner, user = self.learner, self.learner.name(body.user)
        record, warnings = await self._record(user)
        is_known = record is not None and learner.view(user, record).is_known
        model, asked = (
            (learner.model_for(user, record), user) if is_known else (learner.model, None)
        )
        try:
            settings = otp_preferences(
                model,
                asked,
                context,
                api=body.api,
                door_to_door=body.door_to_door,
                features=body.features,
            )
        except InputError as error:
            message = error.worded(lambda setting: f'"{setting.name}"')
            raise FieldError(message, *(setting.name for setting in error.remedy)) from None
        warnings += unseen
        return bodies.SettingsResult(known_user=is_known, warnings=warnings, preferences=settings)

    async def export(self, user: str) -> bodies.UserExport:
        """Return all that is held of a user."""
        export = await self.slow(self._export, await self._reachable(user))
        if not (export.in_model or export.answers):
            raise HTTPException(404, "Nothing is held of this user.")
        return export

    async def erase(self, user: str) -> bodies.ErasureResult:
        """Erase a user's answers and tastes, those in any model trained until now included."""
        user = await self._reachable(user)
        count = await self.slow(self.store.erase, user)
        return bodies.ErasureResult(user=user, erased_answers=count)

    async def health(self) -> bodies.HealthResult:
        """Say whether the store works. The status code is 200 either way, as ranking goes on."""
        try:
            await self.write(self.store.check)
            status, warnings = "ok", []
        except StoreError:
            status, warnings = "degraded", ["The store is not available."]
        model = self.learner.version.hex()
        return bodies.HealthResult(status=status, model=model, warnings=warnings)

    async def _record(self, user: str) -> tuple[UserRecord | None, list[str]]:
        """Without the store, not even the model's own users are known, as they may be erased."""
        try:
            record = await self._current_record(user) if user and self.learner.learns else None
        except StoreError as error:
            return None, [f"{error} The population's tastes were used."]
        fault = self.store.database.write_fault
        return record, [f"{fault} New choices are not being stored."] if fault else []

    async def _current_record(self, user: str) -> UserRecord:
        if self.store.database.path:
            # SQLite's readers wait for no writer, and take less time than a change of thread.
            record = self.store.record(user)
        elif (start := time.monotonic()) < self._silent_until:
            raise StoreError("The store is not available: it did not answer in time.")
        else:
            try:
                record = await self.read(self.store.record, user)
            except StoreError:
                # Rest for as long as was waited, so that a silent server delays few rankings.
                self._silent_until = 2 * time.monotonic() - start
                raise
        if not self.learner.is_current(record):
            record = await self.catch_up(user)
        return record

    async def _reachable(self, user: str) -> str:
        """Return a user's name, or fail quickly if the store is silent."""
        if not (name := self.learner.name(user)):
            raise HTTPException(404, "Name a user.")
        await self.read(self.store.record, name)
        return name

    def _export(self, user: str) -> bodies.UserExport:
        learner, record = self.learner, self.learner.current(user)
        tastes = (
            learner.model_for(user, record).tastes()
            if learner.view(user, record).is_known
            else None
        )
        return bodies.UserExport(
            user=user,
            in_model=learner.view(user, record._replace(belief=b"")).is_known,
            tastes=None if tastes is None else tastes.iloc[0].to_dict(),
            answers=[vars(answer) for answer in self.store.answers_of(user)],
        )
