"""Fetch the windows that the store lacks. The store is no output, so DVC never deletes it."""

import os
from pathlib import Path

import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.downloads import mark_unfinished, store_folder
from volclass.pipeline.project import Project
from volclass.seismic.download_store import DownloadStore
from volclass.seismic.fdsn import has_login
from volclass.seismic.fdsn_dataselect import Dataselect
from volclass.seismic.fdsn_waveforms import download_windows, plan_arrivals


def run(project: Project, name: str) -> None:
    asked, params = project.params.downloads.waveforms[name], project.params.catalogues[name]
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    stations = pd.read_parquet(project.set_dir(name, "catalogue") / "stations.parquet")
    kept_in = store_folder(project, asked)
    store = DownloadStore(kept_in, has_login(asked.service))
    dataselect = Dataselect(asked.service, asked.last_week, store, asked.windows_per_request)
    arrivals = plan_arrivals(
        events, stations, params.subset.centre, params.nearest, params.channels
    )
    fetched = download_windows(dataselect, arrivals, params.nearest.count, params.window)
    if dataselect.is_unfinished:
        mark_unfinished(project, asked)
    folder, spans = project.set_dir(name, "fdsn"), store.spans
    spans["file"] = [Path(os.path.relpath(file, folder)).as_posix() for file in spans["file"]]
    write_table(spans, folder / "waveforms.csv")
    where = kept_in.relative_to(project.root).as_posix()
    say(f"{name}: asked {asked.service} for {fetched:,} new windows, kept in {where}.")
    for note in dataselect.notes():
        say(f"{name}: {note}")
