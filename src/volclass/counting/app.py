"""The counting page's server. Its tiles, keys and saving are the gallery's."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import cv2
import numpy as np
import pandas as pd
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from pydantic import Field
from starlette.exceptions import HTTPException

from volclass.ash.componentry import SAMPLE_KEYS
from volclass.ash.index import tidy_details
from volclass.ash.outline_edits import Tool
from volclass.ash.pictures import MAX_GRAIN_PIXELS, decode_picture, encode_picture
from volclass.ash.portraits import with_scale_bar
from volclass.ash.verdicts import advice, percent, watch_lines
from volclass.core.errors import InputError
from volclass.core.settings import Settings
from volclass.counting import store as stored
from volclass.counting.tally import ROUND, SUGGESTED_ROUND, Sample, Tally
from volclass.survey import web
from volclass.survey.answers import (
    LabelsChange,
    Line,
    Saved,
    check_offered,
    label_fields,
    revise,
    with_revisions,
)
from volclass.survey.database import store_id

_MAX_BODY_BYTES = 2**20
_SIDES_PX = {"thumbnail": 360, "main": 900}
_COUNTER = 0  # Revisions are kept by rater, and a count has one.
_Pixel = Annotated[float, Field(ge=-1e5, le=1e5)]


class _Stroke(Settings):
    tool: Tool | Literal["undo"]
    points: Annotated[list[tuple[_Pixel, _Pixel]], Field(min_length=1, max_length=20_000)]
    """In the preview's pixels."""


class _Details(Settings):
    sample: Line = ""
    date: Line = ""
    size_fraction: Line = ""
    volcano: Line = ""
    um_per_px: Annotated[float, Field(ge=1e-3, le=1e4)] | None = None


def counting_app(tally: Tally) -> FastAPI:
    views = _Views(tally)
    app = web.new_app(views.pages, _MAX_BODY_BYTES)
    refuse: Any = app.exception_handlers[HTTPException]

    @app.exception_handler(InputError)
    async def explain(request: Request, error: InputError) -> Any:
        return await refuse(request, HTTPException(422, str(error)))

    app.get("/")(views.start)
    for view in (views.scan, views.count, views.sort, views.shares, views.saved, views.page):
        app.get(f"/{view.__name__}")(view)
    for change in (views.labels, views.outlines, views.details):
        app.patch(f"/{change.__name__}")(change)
    app.get("/preview.jpg")(views.preview)
    app.get("/item-{grain}/{view}.png")(views.picture)
    return app


class _Views:
    """All run on the event loop, so that no two change the count at once.

    A sample is known by any of its pictures, since a person may rename it.
    """

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        synthetic = bool(tally.pictures["synthetic"].any())
        self.pages = web.Pages({"title": f"Ash count · {tally.folder.resolve().name}"}, synthetic)

    async def start(self, picture: int | None = None) -> Response:
        """The scan, until counting has begun. By default, the sample that most needs work."""
        if not picture:
            samples = self._tally.samples()[::-1]
            wanted = [one for one in samples if one.unfinished]
            wanted += [one for one in samples[::-1] if one.dealt.empty]
            picture = int([*wanted, *samples][0].pictures.index[-1])
        sample = self._sample(picture)
        fresh = sample.dealt.empty and sample.pictures["preview_scale"].notna().any()
        return _go("scan" if fresh else "count", picture=picture)

    async def scan(self, picture: int) -> Response:
        sample, store = self._sample(picture), self._tally.store
        row, drawn = sample.pictures.loc[picture], dict[str, Any]()
        if pd.notna(scale := row["preview_scale"]):
            size = decode_picture(stored.preview(store, picture), MAX_GRAIN_PIXELS).shape[1::-1]
            outlines = stored.outlines(store, picture)
            labels = sample.grains["label"][list(outlines)]
            shapes = [_simplified(outline, scale) for outline in outlines.values()]
            drawn = {"size": size, "outlines": list(zip(shapes, labels, strict=True))}
            drawn["edits"] = stored.last_edit(store, picture)
        scans = sample.pictures["stem"][sample.pictures["preview_scale"].notna()].to_dict()
        details = row.astype(object).where(row.notna(), "").to_dict()
        return self._render("scan", picture, details=details, drawn=drawn, scans=scans)

    async def count(self, picture: int, round: int = 0) -> Response:
        """Without a round, the first unfinished one, or else a new one."""
        if round in (sample := self._sample(picture)).rounds(suggested=False):
            return self._gallery("count", picture, round)
        if not sample.unfinished:
            self._tally.deal(sample)
        sample = self._sample(picture)
        if not (rounds := sample.unfinished[:1] or sample.rounds(suggested=False)):
            return self._gallery("count", picture, 0)
        return _go("count", picture=picture, round=rounds[-1])

    async def sort(self, picture: int, round: int = 0, after: int | None = None) -> Response:
        """Suggestions take grains out of the count, so they are dealt only when asked for."""
        rounds = (sample := self._sample(picture)).rounds(suggested=True)
        if after is None:
            return self._gallery("sort", picture, round if round in rounds else max([0, *rounds]))
        if after >= max([0, *rounds]):
            self._tally.suggest(sample)
        later = [n for n in self._sample(picture).rounds(suggested=True) if n > after]
        return _go("sort", picture=picture, round=min(later, default=0))

    async def shares(self, picture: int, view: str = "count", round: int = 0) -> Response:
        values = self._panel(self._sample(picture))
        return self.pages.render("count_shares", picture=picture, view=view, round=round, **values)

    async def saved(self, round: int) -> Response:
        grains = self._tally.grains
        fields = self._saved(grains[grains["round"] == round])
        return JSONResponse({"fields": fields, "newest": 0}, headers=web.HEADERS)

    async def page(self) -> Response:
        from volclass.counting.results import PAGE_FILE, write_results

        if not write_results(self._tally).samples:
            raise InputError(
                f"Finish a round first: there are no shares until {ROUND} are labelled."
            )
        policy = {"Content-Security-Policy": "frame-ancestors 'none'"}  # The page has its own.
        return HTMLResponse(
            (self._tally.folder / PAGE_FILE).read_bytes(), 200, web.HEADERS | policy
        )

    async def labels(self, request: Request) -> Response:
        change, tally = await web.read_body(request, LabelsChange), self._tally
        check_offered(filter(None, change.labels.values()), tally.choices)
        dealt = {
            str(grain): grain for grain in tally.grains.index[tally.grains["round"] > 0].tolist()
        }
        if not dealt.keys() >= change.labels.keys():
            raise HTTPException(404, "That grain's outline has changed. Please reload the page.")
        labels = {dealt[key]: label or "" for key, label in change.labels.items()}
        with tally.store:
            if stale := revise(tally.store, _COUNTER, label_fields(change.labels), change.edits):
                now = self._saved(tally.grains.loc[list(labels)])
                return web.save_response({name: now[name] for name in stale})
            tally.label(labels)
        tally.show_labels(labels)
        return web.save_response({})

    async def outlines(self, request: Request, picture: int) -> Response:
        stroke, scale = await web.read_body(request, _Stroke), self._scale(picture)
        if stroke.tool == "undo":
            self._tally.undo_edit(picture)
        else:
            self._tally.edit(picture, stroke.tool, np.rint(np.array(stroke.points) / scale))
        return web.save_response({})

    async def details(self, request: Request, picture: int) -> Response:
        given = (await web.read_body(request, _Details)).model_dump(exclude_unset=True)
        names = tidy_details({key: given[key] for key in SAMPLE_KEYS if key in given})
        before = self._sample(picture).pictures.loc[picture, SAMPLE_KEYS]
        self._tally.describe(picture, **dict(before) | given | names)
        return web.save_response({})

    async def preview(self, picture: int) -> Response:
        self._scale(picture)
        jpeg = stored.preview(self._tally.store, picture)
        return Response(jpeg, media_type="image/jpeg", headers=web.HEADERS)

    async def picture(self, grain: int, view: str) -> Response:
        tally, side_px = self._tally, web.found(_SIDES_PX.get(view))
        scale = tally.pictures["um_per_px"].fillna(0)[web.found(tally.grains["picture"].get(grain))]
        png = encode_picture(with_scale_bar(stored.pixels(tally.store, grain), side_px, scale))
        return Response(png, media_type="image/png", headers=web.HEADERS)

    def _sample(self, picture: int) -> Sample:
        web.found(self._tally.pictures["stem"].get(picture))
        return self._tally.sample(picture)

    def _scale(self, picture: int) -> float:
        return float(web.found(self._tally.pictures["preview_scale"].dropna().get(picture)))

    def _saved(self, grains: pd.DataFrame) -> Saved:
        labels = {str(grain): label or None for grain, label in grains["label"].items()}
        return with_revisions(self._tally.store, _COUNTER, label_fields(labels))

    def _gallery(self, view: str, picture: int, round: int) -> Response:
        sample = self._sample(picture)
        grains = sample.grains[(sample.grains["round"] == round) & bool(round)]
        grains = grains.join(sample.pictures["stem"], on="picture").sort_values(
            ["cluster", "place"]
        )
        values = {
            "clusters": [
                rows.reset_index().to_dict("records") for _, rows in grains.groupby("cluster")
            ],
            "rounds": sample.rounds(suggested=view == "sort"),
            "round": round,
            "scans": set(sample.pictures.dropna(subset="preview_scale").index),
        }
        if len(grains):
            values |= {"saved": self._saved(grains), "saved_url": f"saved?round={round}"}
        return self._render(view, picture, **values, **self._panel(sample))

    def _panel(self, sample: Sample) -> dict[str, Any]:
        tally = self._tally
        shares = tally.shares(sample, provisional=True)
        lines = watch_lines(shares, tally.settings) if shares.checked else []
        return {
            "shares": shares,
            "percent": percent,
            "colours": self._colours(),
            "verdict": lines[:1]
            + lines[1:2] * (not shares.shares["detected"].get(tally.settings.watch)),
            "doubts": sample.pictures[sample.pictures["doubt"] != ""].to_dict("records"),
            "outside": sample.seen_outside(tally.settings.watch),
            "advice": advice(shares, tally.settings),
            "unfinished": sample.unfinished,
            "open": int(sample.dealt["label"].eq("").sum()),
            "left": len(sample.left),
            "sizes": {"count": ROUND, "sort": SUGGESTED_ROUND},
            "unseen": sum(grain not in tally.looks.rows for grain in sample.grains.index),
            "failure": tally.looks.failure,
        }

    def _colours(self) -> dict[str, int]:
        ranks = {name: rank % 9 for rank, name in enumerate(sorted(self._tally.classes))}
        return {name: ranks.get(name, 9) for name in self._tally.choices}

    def _render(self, view: str, picture: int, **values: Any) -> Response:
        first = self._tally.pictures.drop_duplicates(SAMPLE_KEYS).sort_values(SAMPLE_KEYS)
        titles = {
            at: ", ".join(filter(None, keys)) for at, *keys in first[SAMPLE_KEYS].itertuples()
        }
        return self.pages.render(
            "count_scan" if view == "scan" else "count_grains",
            **values | {"colours": self._colours()},
            view=view,
            picture=picture,
            samples=titles,
            current=self._sample(picture).pictures.index[0],
            definitions=self._tally.definitions,
            tag=store_id(self._tally.store),
        )


def _go(view: str, **query: int) -> Response:
    return RedirectResponse(f"{view}?{urlencode(query)}", 303, web.HEADERS)


def _simplified(outline: np.ndarray, scale: float) -> str:
    """As the points of an SVG polygon on the preview."""
    points = cv2.approxPolyDP(outline, 0.4 / scale, True).reshape(-1, 2)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in (points + 0.5) * scale)
