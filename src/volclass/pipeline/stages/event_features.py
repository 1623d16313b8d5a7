"""Measure a catalogue's windows, correct for the stations, and combine them by event."""

import pandas as pd

from volclass.core.files import content_hash
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.items.event_windows import stored_windows
from volclass.pipeline.project import Project
from volclass.seismic.features import FEATURE_NAMES, measure_windows
from volclass.seismic.station_terms import combine_stations, estimate_station_terms
from volclass.seismic.stations import station_of


def run(project: Project, name: str) -> None:
    windows, samples = stored_windows(project, name)
    by_channel = pd.DataFrame(
        measure_windows(samples, project.params.catalogues[name].window),
        index=pd.MultiIndex.from_frame(windows[["event", "channel"]]),
        columns=list(FEATURE_NAMES),
    )
    terms = estimate_station_terms(by_channel)
    features = combine_stations(by_channel, terms)
    nearest = windows.drop_duplicates("event")
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    items = nearest[["event"]].merge(events[["event", "label", "time"]])
    items = items.rename(columns={"event": "item"}).assign(
        content=[content_hash(samples[row].tobytes()) for row in nearest.index],
        station=[station_of(channel) for channel in nearest["channel"]],
    )
    folder = project.set_dir(name, "features")
    write_table(features.rename_axis("item").reset_index(), folder / "features.parquet")
    write_table(items.astype({"content": str, "station": str}), folder / "items.parquet")
    write_table(terms.reset_index(), folder / "station_terms.csv")
    write_table(by_channel.reset_index(), folder / "by_channel.parquet")
    say(
        f"{name}: {len(FEATURE_NAMES)} features of {len(items):,} events from {len(windows):,} "
        f"windows, with station terms for {len(terms)} of {windows['channel'].nunique()} channels."
    )
