"""Cut each event at its nearest stations, and say why any was left out."""

import numpy as np
import pandas as pd

from volclass.core.output import write_table
from volclass.core.progress import say
from volclass.pipeline.project import Project
from volclass.seismic.archive import DAY_S, Archive
from volclass.seismic.catalogue_windows import EventCuts, cut_events
from volclass.seismic.quality import Reason
from volclass.seismic.sensors import epoch_seconds
from volclass.seismic.uptime import daily_uptime
from volclass.seismic.windows import Window

_UNREADABLE_SHOWN = 5


def run(project: Project, name: str) -> None:
    params = project.params.catalogues[name]
    events = pd.read_parquet(project.set_dir(name, "catalogue") / "events.parquet")
    stations = pd.read_parquet(project.set_dir(name, "catalogue") / "stations.parquet")
    archive = Archive(project.input_path(params.waveforms))
    cuts = cut_events(
        events, stations, archive, params.subset.centre, params.nearest, params.window
    )
    attempts = _attempts(cuts)
    left_out = pd.DataFrame(
        [
            (cut.event, *map(str, cut.why_left_out(params.nearest)))
            for cut in cuts
            if not cut.windows
        ],
        columns=["event", "reason", "detail"],
    )
    folder = project.set_dir(name, "windows")
    write_table(attempts, folder / "attempts.parquet")
    for suffix in ("csv", "parquet"):
        write_table(left_out.astype(str), folder / f"left_out.{suffix}")
    write_table(_uptime(archive, attempts, events), folder / "uptime.parquet")
    samples = np.array([window.samples for cut in cuts for window in cut.windows], np.float32)
    np.save(folder / "windows.npy", samples.reshape(-1, params.window.samples))
    say(f"{name}: windows for {len(events) - len(left_out):,} of {len(events):,} events.")
    if len(left_out):
        counts = ", ".join(f"{n:,} {why}" for why, n in left_out["reason"].value_counts().items())
        say(f"Left out: {counts}. See {(folder / 'left_out.csv').relative_to(project.root)}.")
    for file, problem in list(archive.unreadable.items())[:_UNREADABLE_SHOWN]:
        say(f"Passed over {file}: {problem}")
    if (more := len(archive.unreadable) - _UNREADABLE_SHOWN) > 0:
        say(f"{more} more files are not readable waveforms.")


def _attempts(cuts: list[EventCuts]) -> pd.DataFrame:
    """A row for each channel tried. Those with no `fault` are the rows of windows.npy, in order."""
    rows = [
        (cut.event, arrival.channel, arrival.distance_km)
        + (
            (result.start_s, result.onset_s, "")
            if isinstance(result, Window)
            else (np.nan, arrival.time_s, str(result.reason))
        )
        for cut in cuts
        for arrival, result in cut.attempts
    ]
    types = {"event": str, "channel": str, "distance_km": float, "start_s": float, "onset_s": float}
    return pd.DataFrame(rows, columns=[*types, "fault"]).astype(types | {"fault": str})


def _uptime(archive: Archive, attempts: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    days = (epoch_seconds(events["time"]) // DAY_S).astype(int)
    first, last = (days.min(), days.max()) if len(days) else (0, 0)
    spans = archive.recorded_spans(set(attempts["channel"]), first * DAY_S, (last + 1) * DAY_S)
    recorded = ~attempts["fault"].isin([Reason.NO_DATA, Reason.GAP, Reason.FLAT])
    return daily_uptime(spans, attempts.assign(recorded=recorded), range(first, last + 1))
