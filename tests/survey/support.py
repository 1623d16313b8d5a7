"""A measured data set with stand-in pictures, and the ways in which people meet its survey."""

import io
import re
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient
from PIL import Image

from volclass.core.items import ItemViews
from volclass.core.output import write_table
from volclass.pipeline.folder import Project
from volclass.survey.public_app import public_app
from volclass.survey.store import open_store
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
    folder = project.set_dir("vent", "features")
    write_table(items, folder / "items.parquet")
    write_table(items[["item"]].assign(frequency_index=numbers), folder / "features.parquet")


def stand_in_views(project, name, items, full=True):
    """The magnitude tells the tests which event a page shows."""
    features = pd.read_parquet(project.set_dir(name, "features") / "features.parquet")
    numbers = features.set_index("item")["frequency_index"]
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
    from volclass.api import survey

    with patch("volclass.survey.rounds.item_views", stand_in_views):
        return survey.add_round(project=project.root, **options)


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
    from volclass.api import survey

    survey.export(project=project.root)
    return pd.read_csv(project.root / "data/ratings" / f"{study}.csv")


@contextmanager
def serving(project, *options, port=0):
    """The real command in a process of its own: its link, and the process."""
    command = [sys.executable, "-m", "volclass", "survey", "serve", "--port", str(port), *options]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1], server
        finally:
            server.kill()
