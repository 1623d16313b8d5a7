"""The questionnaire: consent, background, the items of a batch, and the plots' usefulness."""

import time
from collections.abc import Callable, Collection
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from volclass.survey import database, web
from volclass.survey.answers import (
    MAX_COMMENT,
    MAX_LINE,
    Answer,
    AnswerChange,
    Change,
    ProfileChange,
    Saved,
    answer_fields,
    check_offered,
    find_answer,
    profile_fields,
    revise,
    sitting_answers,
    update_answer,
    with_blanks,
    with_revisions,
)
from volclass.survey.database import Store
from volclass.survey.questionnaire import Questionnaire

_MAX_BODY_BYTES = 2**14


def public_app(store: Store, questionnaire: Questionnaire, synthetic: bool) -> FastAPI:
    pages = web.Pages(questionnaire, synthetic)
    routes = _Routes(store, questionnaire, pages)
    app = web.new_app(pages, _MAX_BODY_BYTES)
    for method, path, endpoint in [
        ("PATCH", "/item-{key}", routes.save_answer),
        ("GET", "/item-{key}", routes.item),
        ("GET", "/item-{key}/{view}.png", routes.picture),
        ("GET", "/saved", routes.saved),
        ("GET", "/", routes.welcome),
        ("POST", "/consent", routes.consent),
        ("GET", "/background", routes.background),
        ("PATCH", "/profile", routes.save_profile),
        ("POST", "/batch", routes.take_batch),
        ("GET", "/usefulness", routes.usefulness),
        ("GET", "/thanks", routes.thanks),
        ("GET", "/resume", routes.resume),
        ("POST", "/resume", routes.resume),
        ("GET", "/leave", routes.leave),
        ("POST", "/leave", routes.leave),
    ]:
        app.add_route(path, endpoint, [method])
    return app


class _Routes:
    """All run on the event loop, so one thread alone touches the store."""

    def __init__(self, store: Store, questionnaire: Questionnaire, pages: web.Pages) -> None:
        self._store = store
        self._questionnaire = questionnaire
        self._pages = pages
        self._visitors = web.Visitors(store, questionnaire.limits)
        self._commits = web.GroupCommit(store)

    async def welcome(self, request: Request) -> Response:
        if (rater := self._visitors.identify(request)) is not None:
            return _go_to(self._place_of(rater))
        # Which batch they get is decided later, by who else has come by then.
        return self._pages.render("welcome", sizes=set(database.batch_sizes(self._store).values()))

    async def consent(self, request: Request) -> Response:
        response = _go_to("background")
        if self._visitors.identify(request) is None:
            self._visitors.enrol(request, response)
        return response

    async def background(self, request: Request) -> Response:
        rater = self._visitors.rater(request)
        return self._page(request, "background", rater, self._latest(rater))

    async def take_batch(self, request: Request) -> Response:
        """A first batch, or a further one for a rater who has finished theirs."""
        rater, now_s = self._visitors.rater(request), time.time()
        free = all(answer.scores for answer in self._latest(rater))
        if free and (batch := database.neediest_batch(self._store, rater, now_s)):
            with self._store:
                database.start_sitting(self._store, rater, batch, now_s)
        return _go_to(self._place_of(rater))

    async def item(self, request: Request) -> Response:
        answer = self._answer(request)
        answers = sitting_answers(self._store, answer.rater, answer.batch)
        views = database.views_of(self._store, answer.item)
        return self._page(request, "item", answer.rater, answers, answer, views=views)

    async def picture(self, request: Request) -> Response:
        item = self._answer(request).item
        return web.png_response(database.picture(self._store, item, request.path_params["view"]))

    async def save_answer(self, request: Request) -> Response:
        answer = self._answer(request)
        change = await web.read_body(request, AnswerChange)
        rated = (name for name, score in change.scores.items() if score is not None)
        check_offered(rated, self._questionnaire.classes)
        given = change.model_dump(exclude={"edits"})
        update = partial(update_answer, self._store, answer, time.time(), **given)
        fields = answer_fields(answer.key, change)
        return await self._save(answer.rater, answer.key, fields, change, update)

    async def save_profile(self, request: Request) -> Response:
        rater = self._visitors.rater(request)
        change = await web.read_body(request, ProfileChange)
        check_offered(change.regions, self._questionnaire.regions)
        check_offered(change.usefulness, self._questionnaire.plots)
        given = change.model_dump(exclude_unset=True, exclude={"edits"})
        update = partial(database.update_profile, self._store, rater, given)
        return await self._save(rater, "", profile_fields(given), change, update)

    async def saved(self, request: Request) -> Response:
        """What an open page should show by now."""
        fields = self._saved(self._visitors.rater(request), request.query_params.get("item", ""))
        return JSONResponse({"fields": fields}, headers=web.HEADERS)

    async def usefulness(self, request: Request) -> Response:
        rater = self._visitors.rater(request)
        return self._page(request, "usefulness", rater, self._latest(rater))

    async def thanks(self, request: Request) -> Response:
        rater = self._visitors.rater(request)
        more = len(database.batch_sizes(self._store)) > len(
            database.rater_batches(self._store, rater)
        )
        return self._page(request, "thanks", rater, self._latest(rater), more=more)

    async def resume(self, request: Request) -> Response:
        """A personal link, for another device or after the cookie is gone."""
        present = self._visitors.identify(request)
        code = request.query_params.get("code", "")
        rater = web.found(database.find_rater(self._store, code))
        if present is not None and present != rater and not self._is_confirmed(request):
            return self._page(request, "leave", present, [], successor=code)
        response = _go_to(self._place_of(rater))
        self._visitors.remember(request, response, code)
        return response

    async def leave(self, request: Request) -> Response:
        rater, response = self._visitors.identify(request), _go_to("./")
        if rater is not None and not self._is_confirmed(request):
            return self._page(request, "leave", rater, [], successor=None)
        if rater is not None:
            self._visitors.remember(request, response, "")
        return response

    def _is_confirmed(self, request: Request) -> bool:
        """Whether they have agreed to drop the very rater that this browser holds."""
        agreed = request.query_params.get("forget")
        return request.method == "POST" and agreed == self._visitors.tag(request)

    async def _save(
        self, rater: int, key: str, fields: Collection[str], change: Change, update: Callable
    ) -> Response:
        def update_unless_stale() -> Saved:
            if stale := revise(self._store, rater, fields, change.edits):
                saved = self._saved(rater, key)
                return {name: saved[name] for name in stale}
            update()
            return {}

        return web.save_response(await self._commits.write(update_unless_stale))

    def _saved(self, rater: int, key: str) -> Saved:
        """The fields of the answer at `key`, or without one those of the profile."""
        if key:
            fields = answer_fields(key, web.found(find_answer(self._store, rater, key)))
        else:
            profile = database.read_profile(self._store, rater)
            fields = profile_fields(with_blanks(profile, self._questionnaire.plots))
        return with_revisions(self._store, rater, fields)

    def _answer(self, request: Request) -> Answer:
        rater = self._visitors.rater(request)
        return web.found(find_answer(self._store, rater, request.path_params["key"]))

    def _latest(self, rater: int) -> list[Answer]:
        batches = list(database.rater_batches(self._store, rater))
        return sitting_answers(self._store, rater, batches[-1]) if batches else []

    def _place_of(self, rater: int) -> str:
        """The page at which `rater` should go on."""
        if not (answers := self._latest(rater)):
            return "background"
        for answer in answers:
            whole = answer.scores.keys() >= self._questionnaire.classes.keys()
            if not (whole or (answer.scores and answer.moved_on)):
                return f"item-{answer.key}"
        rated = database.read_profile(self._store, rater).get("usefulness")
        return "thanks" if rated else "usefulness"

    def _page(
        self,
        request: Request,
        name: str,
        rater: int,
        answers: list[Answer],
        answer: Answer | None = None,
        **values: object,
    ) -> Response:
        key = answer.key if answer else ""
        return self._pages.render(
            name,
            answers=answers,
            answer=answer,
            saved=self._saved(rater, key),
            saved_url=f"saved?item={key}",
            code=self._visitors.code(request),
            tag=self._visitors.tag(request),
            most={"MAX_LINE": MAX_LINE, "MAX_COMMENT": MAX_COMMENT},
            **values,
        )


def _go_to(page: str) -> Response:
    return RedirectResponse(page, 303, web.HEADERS)
