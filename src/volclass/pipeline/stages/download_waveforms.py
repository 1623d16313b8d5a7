"""Fetch the windows that the store lacks. The store is no output, so DVC never deletes it."""

import os
import re
from pathlib import Path

import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.project import Project
from volclass.seismic.download_store import DownloadStore
from volclass.seismic.fdsn_waveforms import download_windows, plan_arrivals


def run(project: Project, name: str) -> None:
    asked, params = project.params.downloads.waveforms[name], project.params.catalogues[name]
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    stations = pd.read_parquet(project.set_dir(name, "catalogue") / "stations.parquet")
    host = re.sub(r"[^\w.-]+", "_", asked.service.partition("://")[2].rstrip("/"))
    store = DownloadStore(project.root / "data/downloads" / host)
    arrivals = plan_arrivals(events, stations, params.subset.centre, params.nearest)
    fetched = download_windows(
        asked.service,
        store,
        arrivals,
        params.nearest.count,
        params.window,
        asked.windows_per_request,
    )
    folder, spans = project.set_dir(name, "fdsn"), store.spans
    spans["file"] = [Path(os.path.relpath(file, folder)).as_posix() for file in spans["file"]]
    write_table(spans, folder / "waveforms.csv")
    say(
        f"{name}: asked {asked.service} for {fetched:,} new windows, kept in data/downloads/{host}."
    )
