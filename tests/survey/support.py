"""A measured data set with stand-in pictures, and the ways in which people meet its survey."""

import io
import multiprocessing
import os
import re
import sys
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from PIL import Image

from volclass.api import survey as api
from volclass.cli.main import main
from volclass.core.items import ItemViews
from volclass.learn.predictions import Predictions
from volclass.pipeline.folder import Project
from volclass.pipeline.records import Measurements
from volclass.survey.database import open_store
from volclass.survey.public_app import public_app
from volclass.survey.surveys import Survey

CLASSES = ["VT", "HYB", "LP", "OT"]


def measured_project(make_project, count=40, **sections):
    project = make_project(labelled_waveforms={"vent": {"path": "events"}}, **sections)
    (project.root / "events").mkdir(exist_ok=True)
    # The pipeline refuses an empty input folder.
    (project.root / "events/stand-in.mseed").write_bytes(b"never read")
    measure(project, range(count))
    return project


def measure(project, numbers, names=None, content="window"):
    """Event n happens n minutes into 2009, is named quake<n>, and has a frequency index of n."""
    numbers = np.array(numbers)
    names = [f"quake{number}" for number in (numbers if names is None else names)]
    items = pd.DataFrame({"item": names, "label": "", "station": "SECRET"}).assign(
        content=[f"{number}{content}" for number in numbers],
        time=pd.Timestamp("2009-01-01", tz="UTC") + pd.to_timedelta(numbers, unit="min"),
    )
    items = items.set_index("item")
    features = pd.DataFrame({"frequency_index": numbers}, items.index)
    Measurements.of(project, "vent").save(items=items, features=features)


def stand_in_views():
    return patch.multiple("volclass.datasets.events.EventFiles", views=_views, analyst_views=_views)


def _views(dataset, items, full=True):
    """The magnitude tells the tests which event a page shows."""
    numbers = dataset.features()["frequency_index"]
    views = ["thumbnail", "main", "longer", "stations"][: 4 if full else 1]
    return {
        item: ItemViews(
            dict.fromkeys(views, png(numbers[item])), {"Magnitude": f"M{numbers[item]}"}
        )
        for item in items
    }


def png(number):
    Image.new("RGB", (120, 80), (number % 256, number // 256, 0)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def add_round(project, **options):
    with stand_in_views():
        return api.add_round(project=project.root, **options)


def add_uncertain(project, hardest_first=range(40), **options):
    """The champion is least sure of the first of `hardest_first`, and nothing else counts."""
    lead = np.linspace(0, 0.5, len(hardest_first))
    items = [f"quake{number}" for number in hardest_first]
    probabilities = pd.DataFrame({"VT": 0.5 + lead, "LP": 0.5 - lead}, items).sort_index()
    predictions = Predictions(probabilities, probabilities[[]].assign(unfamiliar=False))
    with (
        patch("volclass.registry.champions.predict_items", return_value=predictions),
        patch("volclass.survey.rounds.doubt", lambda shares, _: shares.min(axis=1)),
        patch("volclass.learn.active._CANDIDATES_PER_ITEM", 1),
    ):
        return add_round(project, uncertain=True, **options)


def app_of(project):
    survey = Survey(Project(project.root), "vent")
    store = open_store(survey.store_path)
    return public_app(store, survey.questionnaire(store), synthetic=False)


def edit(project, old, new):
    path = project.root / "survey/vent/questionnaire.yaml"
    path.write_text(path.read_text().replace(old, new))


def begin(client):
    """Consent and take a batch; the addresses of its items."""
    client.post("consent", follow_redirects=True)
    return items_on(client.post("batch", follow_redirects=True))


def items_on(page):
    return list(dict.fromkeys(re.findall(r'href="(item-\w+)"', page.text)))


def shown_number(page):
    return int(re.search(r"<dd>M(\d+)</dd>", page.text)[1])


def rate_batch(app):
    """A new rater, who gives event n a VT score of n / 100."""
    client = TestClient(app)
    for item in begin(client):
        client.patch(item, json={"scores": {"VT": shown_number(client.get(item)) / 100}})
    return client


def exported(project, study="vent-survey"):
    api.export(project=project.root)
    return pd.read_csv(project.root / "data/ratings" / f"{study}.csv")


@contextmanager
def serving(project, *options, port=0):
    """The real command in a process of its own: its link, and the process.

    It is forked from one that has its libraries loaded, which takes most of a command's start.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, "volclass.survey.quick_app"])
    ours, its = context.Pipe(duplex=False)
    arguments = ["survey", "serve", "--port", str(port), *options]
    server = context.Process(target=_command, args=(arguments, project.root, its))
    server.start()
    its.close()
    try:
        with ours, open(ours.fileno(), closefd=False) as output:
            yield output.readline().split()[-1], server
    finally:
        server.kill()
        server.join()


def _command(arguments, folder, output):
    os.dup2(output.fileno(), 1)
    os.chdir(folder)
    sys.argv[1:] = arguments
    main()
