"""Quick mode: one analyst labels a gallery. It is a server of its own, with a store of its own."""

import asyncio
import hmac
import secrets
import time
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.applications import Starlette
from starlette.routing import Mount

from volclass.core.files import replacing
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
from volclass.survey.frozen import (
    add_picture,
    add_rater,
    batch_sizes,
    find_rater,
    picture,
    rater_batches,
    rater_tag,
    start_sitting,
)
from volclass.survey.questionnaire import Questionnaire
from volclass.survey.store import Store
from volclass.survey.web import (
    HEADERS,
    Pages,
    found,
    new_app,
    png_response,
    read_body,
    save_response,
)

MAX_BODY_BYTES = 2**20
_KEY_BYTES = 32

DrawMain = Callable[[int], bytes | None]
"""The full picture of a frozen item, if the data set still has that item."""


def link_secret(key_path: Path, analyst: str) -> str:
    """The same at each start, so that an open tab goes on saving, and another for each analyst.

    The key is a file of its own, since the store is shared and backed up.
    """
    if not key_path.is_file() or key_path.stat().st_size < _KEY_BYTES:
        with replacing(key_path) as draft:
            draft.touch(0o600)
            draft.write_bytes(secrets.token_bytes(_KEY_BYTES))
    name = analyst.encode(errors="replace")
    return hmac.digest(key_path.read_bytes(), name, "sha256").hex()[:32]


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

    def saved(answers: list[Answer]) -> Saved:
        labels = {answer.key: next(iter(answer.scores), None) for answer in answers}
        return with_revisions(store, rater, label_fields(labels))

    @app.get("/")
    async def gallery(batch: int | None = None) -> Response:
        sizes = batch_sizes(store)
        batch = batch if batch in sizes else max(sizes)
        if batch not in rater_batches(store, rater):
            with store:
                start_sitting(store, rater, batch, time.time())
        answers = sorted(sitting_answers(store, rater, batch), key=lambda answer: answer.item)
        clusters = [list(alike) for _, alike in groupby(answers, lambda answer: answer.cluster)]
        return pages.render(
            "quick",
            clusters=clusters,
            sizes=sizes,
            labelled=rater_batches(store, rater),
            batch=batch,
            saved=saved(answers),
            saved_url=f"saved?batch={batch}",
            tag=rater_tag(store, analyst),
        )

    @app.get("/saved")
    async def saved_now(batch: int) -> Response:
        sizes = batch_sizes(store)
        fields = saved(sitting_answers(store, rater, found(batch if batch in sizes else None)))
        return JSONResponse({"fields": fields, "newest": max(sizes)}, headers=HEADERS)

    @app.patch("/labels")
    async def save_labels(request: Request) -> Response:
        change = await read_body(request, LabelsChange)
        check_offered(filter(None, change.labels.values()), questionnaire.classes)
        answers = [found(find_answer(store, rater, key)) for key in change.labels]
        with store:
            if stale := revise(store, rater, label_fields(change.labels), change.edits):
                now = saved(answers)
                return save_response({name: now[name] for name in stale})
            for answer, label in zip(answers, change.labels.values(), strict=True):
                scores = dict.fromkeys(answer.scores) | ({label: 1.0} if label else {})
                update_answer(store, answer, time.time(), scores)
        return save_response({})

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
