"""Quick mode: one analyst labels a gallery. It is a server of its own, with a store of its own."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.applications import Starlette

from volclass.core.errors import InputError
from volclass.datasets.identity import current_names, identities
from volclass.survey import database, web
from volclass.survey.answers import (
    Answer,
    LabelsChange,
    Saved,
    check_offered,
    find_answer,
    label_fields,
    revise,
    sitting_answers,
    update_answer,
    with_revisions,
)
from volclass.survey.database import Store
from volclass.survey.progress import progress_of
from volclass.survey.questionnaire import Questionnaire
from volclass.survey.surveys import Survey

_MAX_BODY_BYTES = 2**20
_Draw = Callable[[int], bytes | None]
"""The full picture of a frozen item, if the data set still has that item."""


def private_gallery(
    survey: Survey, store: Store, questionnaire: Questionnaire, analyst: str
) -> tuple[Starlette, str]:
    """The app, and the secret folder that reaches it."""

    def draw(item: int) -> bytes | None:
        with survey.open() as own_store:
            frozen = database.frozen_items(own_store).loc[[item]]
        names = list(current_names(frozen, identities(survey.project, survey.name)).dropna())
        views = survey.dataset.analyst_views(names) if names else {}
        return next((view.pictures["main"] for view in views.values()), None)

    app = quick_app(store, questionnaire, survey.synthetic, analyst, draw)
    _add_progress(app, survey, web.Pages(questionnaire, survey.synthetic))
    return web.behind_secret(app, survey.key_path, analyst)


def _add_progress(app: FastAPI, survey: Survey, pages: web.Pages) -> None:
    drawn: dict[str, bytes] = {}

    @app.get("/progress")
    def progress() -> Response:
        from volclass.core.plotting import to_png

        try:
            # Opened afresh, since the pipeline may have run.
            found = progress_of(replace(survey))
        except InputError as error:
            return pages.render("progress", advice=[str(error)], classes={})
        drawn["curve"] = to_png(found.figure())
        command = f"volclass survey round {survey.name} --quick --uncertain" * bool(
            found.unlabelled
        )
        classes = found.classes.to_dict("index")
        return pages.render("progress", advice=found.advice, classes=classes, command=command)

    @app.get("/curve.png")
    async def curve() -> Response:
        return Response(web.found(drawn.get("curve")), media_type="image/png", headers=web.HEADERS)


def quick_app(
    store: Store, questionnaire: Questionnaire, synthetic: bool, analyst: str, draw: _Draw
) -> FastAPI:
    pages = web.Pages(questionnaire, synthetic)
    app = web.new_app(pages, _MAX_BODY_BYTES)
    with store:
        rater = database.find_rater(store, analyst) or database.add_rater(store, analyst)
    drawing = asyncio.Lock()

    def saved(answers: list[Answer]) -> Saved:
        labels = {answer.key: next(iter(answer.scores), None) for answer in answers}
        return with_revisions(store, rater, label_fields(labels))

    @app.get("/")
    async def gallery(batch: int | None = None) -> Response:
        sizes = database.batch_sizes(store)
        batch = batch if batch in sizes else max(sizes)
        if batch not in database.rater_batches(store, rater):
            with store:
                database.start_sitting(store, rater, batch, time.time())
        answers = sorted(sitting_answers(store, rater, batch), key=lambda answer: answer.item)
        clusters = [list(alike) for _, alike in groupby(answers, lambda answer: answer.cluster)]
        return pages.render(
            "quick",
            clusters=clusters,
            sizes=sizes,
            labelled=database.rater_batches(store, rater),
            batch=batch,
            saved=saved(answers),
            saved_url=f"saved?batch={batch}",
            tag=database.rater_tag(store, analyst),
        )

    @app.get("/saved")
    async def saved_now(batch: int) -> Response:
        sizes = database.batch_sizes(store)
        fields = saved(sitting_answers(store, rater, web.found(batch if batch in sizes else None)))
        return JSONResponse({"fields": fields, "newest": max(sizes)}, headers=web.HEADERS)

    @app.patch("/labels")
    async def save_labels(request: Request) -> Response:
        change = await web.read_body(request, LabelsChange)
        check_offered(filter(None, change.labels.values()), questionnaire.classes)
        answers = [web.found(find_answer(store, rater, key)) for key in change.labels]
        with store:
            if stale := revise(store, rater, label_fields(change.labels), change.edits):
                now = saved(answers)
                return web.save_response({name: now[name] for name in stale})
            for answer, label in zip(answers, change.labels.values(), strict=True):
                scores = dict.fromkeys(answer.scores) | ({label: 1.0} if label else {})
                update_answer(store, answer, time.time(), scores)
        return web.save_response({})

    @app.get("/item-{key}/{view}.png")
    async def picture(key: str, view: str) -> Response:
        """The main view is drawn when first asked for, since few of some hundreds ever are."""
        item = web.found(find_answer(store, rater, key)).item
        if view == "main":
            async with drawing:
                drawn = database.picture(store, item, view)
                if not drawn and (png := await asyncio.to_thread(draw, item)):
                    with store:
                        database.add_picture(store, item, view, png)
        stand_in = database.picture(store, item, "thumbnail") if view == "main" else None
        return web.png_response(database.picture(store, item, view) or stand_in)

    return app
