"""A catalogue's results, in the formats that an observatory's own programs read."""

from pathlib import Path

import pandas as pd

from volclass.datasets.catalogued import CataloguedEvents
from volclass.datasets.event_views import usual_channels
from volclass.seismic.catalogues.swarm import write_tags
from volclass.seismic.catalogues.writing import write_quakeml
from volclass.seismic.inventory import codes_of


def export_quakeml(
    dataset: CataloguedEvents, results: pd.DataFrame, path: Path, synthetic: bool
) -> None:
    own = dataset.params.catalogue and dataset.project.input_path(dataset.params.catalogue)
    channels = dataset.cuts.attempts["channel"].unique()
    networks = {station: network for network, station, *_ in map(codes_of, channels)}
    events, results = dataset.catalogue.events, results.reset_index(names="event")
    write_quakeml(events, results, path, synthetic, own, networks)


def export_tags(dataset: CataloguedEvents, labels: pd.Series, path: Path) -> None:
    """Swarm shows a tag on one helicorder only, so all go on that of the usual station."""
    attempts = dataset.cuts.attempts.join(labels.rename("label"), "event", "inner")
    usual = usual_channels(dataset)[:1]
    attempts = attempts.assign(elsewhere=~attempts["channel"].isin(usual))
    best = attempts.sort_values(["elsewhere", "fault"], kind="stable").drop_duplicates("event")
    times = pd.to_datetime(best["onset_s"], unit="s", utc=True).dt.round("s")
    channels = usual * len(best) or list(best["channel"])
    write_tags(times, channels, best["label"], path)
