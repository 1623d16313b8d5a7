"""Quick mode: one analyst labels a gallery. It is a server of its own, with a store of its own."""

import asyncio
import time
from collections.abc import Callable
from itertools import groupby

from fastapi import FastAPI, Request, Response
from starlette.applications import Starlette
from starlette.routing import Mount

from volclass.core.settings import Settings
from volclass.survey.answers import find_answer, sitting_answers, update_answer
from volclass.survey.changes import check_offered
from volclass.survey.frozen import add_picture, batch_sizes, picture
from volclass.survey.questionnaire import Questionnaire
from volclass.survey.raters import add_rater, find_rater, rater_batches, start_sitting
from volclass.survey.store import Store
from volclass.survey.web import Pages, found, new_app, png_response, read_body

MAX_BODY_BYTES = 2**20

DrawMain = Callable[[int], bytes | None]
"""The full picture of a frozen item, if the data set still has that item."""


class _Labels(Settings):
    labels: dict[str, str | None]
    """A class for each answer's key; None takes a label back."""


def behind_secret(app: FastAPI, secret: str) -> Starlette:
    """Only someone who was told `secret` can reach it, even through a misdirected proxy."""
    return Starlette(routes=[Mount(f"/{secret}", app)])


def quick_app(
    store: Store, questionnaire: Questionnaire, synthetic: bool, analyst: str, draw: DrawMain
) -> FastAPI:
    pages = Pages(questionnaire, synthetic)
    app = new_app(pages, MAX_BODY_BYTES)
    with store:
        rater = find_rater(store, analyst) or add_rater(store, analyst)
    drawing = asyncio.Lock()

    @app.get("/")
    async def gallery(batch: int | None = None) -> Response:
        batches = list(batch_sizes(store))
        batch = batch if batch in batches else batches[-1]
        if batch not in rater_batches(store, rater):
            with store:
                start_sitting(store, rater, batch, time.time())
        answers = sorted(sitting_answers(store, rater, batch), key=lambda answer: answer.item)
        clusters = [list(alike) for _, alike in groupby(answers, lambda answer: answer.cluster)]
        return pages.render("quick", clusters=clusters, batches=batches, batch=batch)

    @app.patch("/labels", status_code=204)
    async def save_labels(request: Request) -> None:
        labels = (await read_body(request, _Labels)).labels
        check_offered(filter(None, labels.values()), questionnaire.classes)
        with store:
            for key, label in labels.items():
                answer = found(find_answer(store, rater, key))
                scores = dict.fromkeys(answer.scores) | ({label: 1.0} if label else {})
                update_answer(store, answer, time.time(), scores)

    @app.get("/item-{key}/thumbnail.png")
    async def thumbnail(key: str) -> Response:
        return png_response(picture(store, found(find_answer(store, rater, key)).item, "thumbnail"))

    @app.get("/item-{key}/main.png")
    async def main(key: str) -> Response:
        """Drawn when first asked for, since few of some hundreds ever are."""
        item = found(find_answer(store, rater, key)).item
        async with drawing:
            if not picture(store, item, "main") and (png := await asyncio.to_thread(draw, item)):
                with store:
                    add_picture(store, item, "main", png)
        return png_response(picture(store, item, "main") or picture(store, item, "thumbnail"))

    return app
