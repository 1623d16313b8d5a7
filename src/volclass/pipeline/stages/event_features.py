"""Measure a catalogue's windows, correct for the stations, and combine them by event."""

import pandas as pd

from volclass.core.files import content_hash
from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.items.event_windows import catalogue_windows
from volclass.pipeline.project import Project
from volclass.seismic.channels import station_of
from volclass.seismic.event_features import measure_by_channel
from volclass.seismic.features import FEATURE_NAMES
from volclass.seismic.station_terms import combine_stations, estimate_station_terms


def run(project: Project, name: str) -> None:
    windows = catalogue_windows(project, name)
    by_channel = measure_by_channel(windows, project.params.catalogues[name].window)
    terms = estimate_station_terms(by_channel)
    features = combine_stations(by_channel, terms)
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    items = events.loc[events["event"].isin(windows), ["event", "label", "time"]]
    nearest = [windows[event][0] for event in items["event"]]
    items = items.rename(columns={"event": "item"}).assign(
        content=[content_hash(cut.samples.tobytes()) for cut in nearest],
        station=[station_of(cut.channel) for cut in nearest],
    )
    folder = project.set_dir(name, "features")
    write_table(features.rename_axis("item").reset_index(), folder / "features.parquet")
    write_table(items.astype({"content": str, "station": str}), folder / "items.parquet")
    write_table(terms.reset_index(), folder / "station_terms.csv")
    write_table(by_channel.reset_index(), folder / "by_channel.parquet")
    heard = by_channel[by_channel["weight"] > 0].index.get_level_values("channel")
    say(
        f"{name}: {len(FEATURE_NAMES)} features of {len(items):,} events from {len(heard):,} "
        f"windows, with station terms for {len(terms)} of {heard.nunique()} sensors."
    )
    if quiet := len(by_channel) - len(heard):
        say(f"{quiet:,} more windows have no say, since their event hardly shows in them.")
